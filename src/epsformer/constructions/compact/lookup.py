"""From integer codes to integer values, in descending order of code.

The unit relu(z - c + 1) is 1 on the code c and 0 on every lower one. It moves its token to its
value minus an offset, below all the codes. So tokens that wait and tokens that are finished both
see exact zeros, and all the arithmetic is on integers.

Codes at most 2 apart share a block, four at a time: each further unit bends the line at one code
so that it passes through the next. Above its top code that line runs on unchecked, so a code with
a wider gap above it gets a block of its own, where the line only falls.
"""

import numpy as np

from epsformer.constructions.compact.draft import Array, Draft
from epsformer.model.weights import UNITS

_CLOSE = 2
_ROOM = 64  # between the lowest code and any finished token: it covers rounding off the codes


def lookup(draft: Draft, codes: Array, values: Array) -> int:
    """Send row 0 from ascending ``codes`` to ``values`` (codes, k) on the first k rows.

    The other rows must hold 0, and values at codes 2 apart must differ by even numbers. Row 0
    comes out too low by the offset that is returned.
    """
    top, spread = int(values[:, 0].max()), int(np.ptp(values[:, 0]))
    offset = top + spread + _ROOM - int(codes[0])
    first = _opens_block(codes)
    block = np.cumsum(first) - 1
    unit = np.arange(len(codes)) - np.flatnonzero(first)[block]
    bends = np.where(first, codes - 1, np.roll(codes, 1))
    knots = np.full((block[-1] + 1, UNITS), -np.inf)
    knots[block, unit] = bends
    w_2 = np.zeros((len(knots), draft.width, UNITS))
    for row, column in enumerate(values.T):
        target = column - offset if row == 0 else column
        start, identity = (bends, 1) if row == 0 else (0, 0)
        slope = (target - np.where(first, start, np.roll(target, 1))) / (codes - bends)
        w_2[block, row, unit] = slope - np.where(first, identity, np.roll(slope, 1))
    draft.descend("lookups", 0, np.maximum.accumulate(knots, axis=1), w_2)
    return offset


def lookup_blocks(codes: Array) -> int:
    """The depth of `lookup`.

    >>> lookup_blocks(np.arange(9)), lookup_blocks(np.arange(9) * 3)
    (3, 9)
    """
    return int(_opens_block(codes).sum())


def _opens_block(codes: Array) -> Array:
    """Whether each code is the lowest of its block. Blocks are filled from the top down."""
    index = np.arange(len(codes))
    alone = np.append(np.diff(codes) > _CLOSE, True)
    below_alone = np.minimum.accumulate(np.where(alone, index, len(codes))[::-1])[::-1] - index
    return (below_alone % UNITS == 0) | np.roll(alone, 1)
