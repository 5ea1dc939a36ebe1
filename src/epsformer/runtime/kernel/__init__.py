"""The fast forward pass. Importing this package loads no Numba; the first call does.

`lower` turns weights into a `program` of operations on the rows in use, with `narrow` and `wide`
for sublayers of each size. `lookups` finds the runs of blocks that a token can jump through. The
`native` package executes a program on tiles of tokens, and `threads` shares the tiles out.
"""

from epsformer.runtime.kernel.kernel import Kernel

__all__ = ["Kernel"]
