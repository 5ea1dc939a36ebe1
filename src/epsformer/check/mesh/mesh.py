"""Equal cells on a box, with exact edges."""

import math
import sys
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from epsformer.check.mesh.cells import Ints
from epsformer.check.mesh.norms import Floats
from epsformer.errors import CheckError, EpsformerError
from epsformer.numeric.interval import Interval

_LARGEST = Fraction(sys.float_info.max)
_TOO_LARGE = "a length is past the largest float; scale down f or the domain"


def exact(value: Any) -> Fraction:
    """A finite float, an integer or a rational of any library, as a Fraction."""
    if isinstance(value, Fraction):
        return value
    if isinstance(value, float | np.floating):
        if not math.isfinite(value):
            raise CheckError(f"a mesh needs finite numbers, not {value}")
        return Fraction(float(value))
    return Fraction(int(value.numerator), int(value.denominator))


def ceil_float(value: Fraction) -> float:
    """The least float that is no smaller than ``value``."""
    if abs(value) > _LARGEST:
        raise EpsformerError(_TOO_LARGE)
    nearest = float(value)
    return nearest if nearest >= value else math.nextafter(nearest, math.inf)


def _enclose(values: NDArray[Any]) -> Interval:
    up = np.vectorize(ceil_float, otypes=[np.float64])
    return Interval(-up(-values), up(values))


@dataclass(frozen=True, eq=False)
class Mesh:
    """``size`` cells a side on the box [``lo``, ``hi``], each (n, d).

    In units of a cell's width from ``lo``, cell i is [i, i + 1], and its core is
    [i + below, i + 1 - above] with (below, above) = ``strips``. The strips are everything else
    within ``margin`` of the box. All numbers are kept as Fractions.
    """

    lo: NDArray[Any]
    hi: NDArray[Any]
    size: int
    strips: tuple[Any, Any] = (0, 0)
    margin: Any = 0

    def __post_init__(self) -> None:
        to_exact = np.frompyfunc(exact, 1, 1)
        lo, hi = np.broadcast_arrays(to_exact(self.lo), to_exact(self.hi))
        below, above, margin = (exact(value) for value in (*self.strips, self.margin))
        if lo.ndim != 2 or (lo > hi).any():
            raise CheckError("a mesh needs corners of shape (tokens, features), with lo <= hi")
        if self.size < 1 or min(below, above, margin) < 0 or below + above > 1:
            raise CheckError("a mesh needs at least one cell, and strips that fit inside a cell")
        fields = {"lo": lo, "hi": hi, "strips": (below, above), "margin": margin}
        for name, value in {**fields, "size": int(self.size)}.items():
            object.__setattr__(self, name, value)

    @cached_property
    def step(self) -> NDArray[Any]:
        """(n, d): the width of a cell."""
        return (self.hi - self.lo) / self.size

    def digits(self, codes: Ints) -> Ints:
        """Token codes (batch, n) -> the cell's number along each entry, (batch, n, d)."""
        return codes[..., None] // self._places % self.size

    def codes(self, digits: Ints) -> Ints:
        """The inverse of `digits`."""
        return digits @ self._places

    def boxes(self, first: Ints, last: Ints | None = None) -> Interval:
        """Float boxes (batch, n, d) that hold the cells with digits from ``first`` to ``last``."""
        stop = (first if last is None else last) + 1
        if self.size < len(first):
            edges = self._edges(np.arange(self.size + 1)[:, None, None])
            token, feature = np.arange(len(self.lo))[:, None], np.arange(self.lo.shape[1])
            return Interval(edges.lo[first, token, feature], edges.hi[stop, token, feature])
        return Interval(self._edges(first).lo, self._edges(stop).hi)

    def locate(self, points: Floats) -> Ints:
        """The digits of the cell that holds each point (batch, n, d), up to rounding."""
        lo, step = (part.lo for part in self._floats)
        place = np.floor((points - lo) / np.where(step > 0, step, 1.0))
        return np.clip(place, 0, self.size - 1).astype(np.int64)

    def _edges(self, digits: Ints) -> Interval:
        lo, step = self._floats
        edges = lo + step * digits.astype(np.float64)
        if not edges.defined.all():
            raise EpsformerError(_TOO_LARGE)
        return edges

    @cached_property
    def _floats(self) -> tuple[Interval, Interval]:
        return _enclose(self.lo), _enclose(self.step)

    @cached_property
    def _places(self) -> Ints:
        return np.array([self.size**power for power in range(self.lo.shape[1])], np.int64)
