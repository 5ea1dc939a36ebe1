"""Gadgets that float64 computes exactly: scaling by powers of two, and snapping to integers."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import ArrayLike

from epsformer.constructions.blocks import Block, Unit
from epsformer.constructions.compact.draft import Array
from epsformer.constructions.gates import pack

_SNAP = 3 << 51


def ceil_log2(values: ArrayLike) -> Array:
    """The least e with value <= 2^e.

    >>> ceil_log2([0.3, 1.0, 5.0]).tolist()
    [-1, 0, 3]
    """
    mantissa, exponent = np.frexp(np.asarray(values, np.float64))
    return exponent.astype(np.int64) - (mantissa == 0.5)


def rescale(exponents: Mapping[int, int]) -> list[Block]:
    """z_r -> 2^e · z_r for each r: e, where z_r <= 0.

    A residual block can only add, and z + (s - 1)·z loses log2(1/s) bits to cancellation. But
    z - z/2 and z + z are exact, so this halves or doubles, one step a block.
    """
    blocks = []
    for step in range(max(map(abs, exponents.values()))):
        units = [
            Unit({row: -1}, 0, {row: -1 if exponent > 0 else 0.5})
            for row, exponent in exponents.items()
            if abs(exponent) > step
        ]
        blocks += pack(units)
    return blocks


def snap(offsets: Mapping[int, int]) -> list[Block]:
    """z_r += offset for each r: offset. In float64, z_r is first rounded to an integer.

    Floats near 1.5·2^52 are one apart, so adding that number removes any error below 1/2.
    """
    back = {row: offset - _SNAP for row, offset in offsets.items()}
    return [Block(bias=dict.fromkeys(offsets, _SNAP)), Block(bias=back)]
