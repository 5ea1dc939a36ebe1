"""From codes to the function's values: look up integers, clamp them, and scale them back."""

import numpy as np

from epsformer.constructions import gates
from epsformer.constructions.blocks import Block
from epsformer.constructions.compact.draft import Array, Draft
from epsformer.constructions.compact.exact import ceil_log2, rescale
from epsformer.constructions.compact.lookup import lookup

_FEWEST_BITS, _MOST_BITS = 24, 45  # of a value. With more, a lookup's sums would pass 2^53
_LEAST_EXPONENT = -1000


def precision(largest: Array, tolerance: float) -> Array:
    """For each output, of at most that size, an e: its values become even multiples of 2^e.

    That moves them by at most 2^e, which is within ``tolerance`` if float64 allows.
    """
    top = ceil_log2(largest) - 1
    wanted = ceil_log2(min(max(tolerance, 2.0**_LEAST_EXPONENT), 1e300)) - 1
    exponents = np.clip(wanted, top - _MOST_BITS, top - _FEWEST_BITS)
    return np.where(largest > 0, np.maximum(exponents, _LEAST_EXPONENT), 0)


def to_integers(values: Array, exponents: Array) -> Array:
    """(entries, k): the even integers nearest to values / 2^e."""
    return 2 * np.rint(np.ldexp(values, -1 - exponents)).astype(np.int64)


def read_out(draft: Draft, codes: Array, integers: Array, exponents: Array) -> None:
    """Give the token with each of the ascending ``codes`` its row of ``integers`` · 2^e."""
    with draft.stage("lookup", "Replace each code by its value, from the highest code down."):
        offset = lookup(draft, codes, integers)
    low, high = integers.min(axis=0).tolist(), integers.max(axis=0).tolist()
    outputs = range(len(low))
    for row in outputs:
        draft.label(row, f"output {row} as an integer, less an offset")
    ranges = {r: (low[r], high[r]) for r in outputs} | {0: (low[0] - offset, high[0] - offset)}
    with draft.stage("clamp", "Keep every output in the table's range, whatever the input."):
        draft.add(*gates.guard(ranges))
    for row in outputs:
        draft.label(row, f"output {row} as an integer, clamped and shifted")
    with draft.stage("scale back", "Turn the integers into values, by exact powers of two."):
        draft.add(*rescale(dict(enumerate(exponents.tolist()))))
        draft.add(Block(bias=dict(enumerate(np.ldexp(high, exponents).tolist()))))
    for row in outputs:
        draft.label(row, f"output {row}")


def readout_blocks(exponents: Array) -> int:
    """The depth of `read_out` after its lookup."""
    guard = gates.guard(dict.fromkeys(range(len(exponents)), (0, 0)))
    return len(guard) + len(rescale(dict(enumerate(exponents.tolist())))) + 1
