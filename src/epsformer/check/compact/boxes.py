"""Sets of tokens, as boxes, and what rounding can do to a sum."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from epsformer.errors import CheckError

Array = NDArray[Any]

UNIT = 2.0**-53  # the relative error of one rounding
TINY = 2.0**-1060  # covers the absolute errors of roundings that underflow
EXACT = 2.0**53  # integer terms whose sizes add up to less have an exact sum, in any order
LARGEST_WEIGHT = 2.0**960  # added to any finite float, it gives a finite float
LARGEST_STATE = 2.0**1000


@dataclass
class Boxes:
    """Box c holds the tokens with lo[r, c] <= z_r <= hi[r, c] in every residual row r.

    An infinite end means any finite float. The first ``strict`` boxes are cells or table rows,
    which must stay narrow. ``rounded`` says whether the model runs in float64 or in the reals.
    ``served`` is the block of the latest run that acted on each box.
    """

    lo: Array
    hi: Array
    strict: int
    rounded: bool
    served: Array

    def require_bounded(self, rows: Any, block: int) -> None:
        """Refuse unless these rows are far from overflow."""
        for row in np.atleast_1d(rows):
            if not (self.lo[row].min() >= -LARGEST_STATE and self.hi[row].max() <= LARGEST_STATE):
                raise CheckError(f"row {row} may overflow for some finite input", block)

    def is_integer(self, row: int, which: Any = slice(None)) -> Array:
        """Whether the row holds one known integer, for each of the boxes ``which``."""
        lo = self.lo[row, which]
        return (lo == self.hi[row, which]) & whole(lo)


def whole(values: Array) -> Array:
    """Whether each value is an integer."""
    return values == np.rint(values)


def add(a: Array, b: Any, toward: float) -> Array:
    """a + b, rounded toward +inf or -inf. The error of the nearest sum is Knuth's two-sum."""
    total = a + b
    part = total - a
    error = (a - (total - part)) + (b - part)
    return np.nextafter(total, toward, out=total, where=error > 0 if toward > 0 else error < 0)


def slack(size: Array, roundings: int | Array) -> Array:
    """The most that a sum can be off, if its terms' sizes add up to ``size``.

    No term passes through more than ``roundings`` roundings, in whatever order they are added.
    """
    return size * (roundings * UNIT * (1 + 2.0**-20)) + TINY
