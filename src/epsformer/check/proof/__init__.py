"""Re-derives a `proof` model's certificate from its exact weights.

The stages' boundaries, the mesh and the precision are hints. Each stage must have a shape for
which one rule holds, whatever its numbers, and the rules follow every cell through the network:

=============  ==========================================================================
`network`      the weights, and the rounding error of a sublayer
`rows`         blocks that act on each row alone: the image of an interval
`quantiser`    each cell's core goes to its grid point, and the exterior to a sentinel
`exterior`     the filter keeps grid points, and makes a state with a sentinel exactly 0
`context`      the code of each token of each cell after the sweeps and the global head
`lookup`       duplicate columns become exactly 0; every other code gets one table value
`clamp`        every output is in a range, and table values are kept
`overflow`     no value leaves the range of float64, if that is the arithmetic
=============  ==========================================================================

The result is the table that the network computes. `epsformer.check.mesh` compares that with f.
"""

from epsformer.check.proof.certify import derive

__all__ = ["derive"]
