"""Equal cells on a box, with exact edges."""

import sys
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from epsformer.check.mesh.cells import Ints
from epsformer.check.mesh.norms import Floats
from epsformer.errors import CheckError, EpsformerError
from epsformer.numeric.interval import Interval
from epsformer.numeric.rational import Q, exact, rational, rationals, up

_LARGEST = exact(sys.float_info.max)
_TOO_LARGE = "a length is past the largest float; scale down f or the domain"


def rounded_length(value: Q) -> float:
    """``value`` rounded up to a float, or a refusal if there is none."""
    if abs(value) > _LARGEST:
        raise EpsformerError(_TOO_LARGE)
    return up(value)


def _enclose(values: NDArray[Any]) -> Interval:
    above = np.vectorize(rounded_length, otypes=[np.float64])
    return Interval(-above(-values), above(values))


@dataclass(frozen=True, eq=False)
class Mesh:
    """``size`` cells a side on the box [``lo``, ``hi``], each (n, d).

    In units of a cell's width from ``lo``, cell i is [i, i + 1], and its core is
    [i + below, i + 1 - above] with (below, above) = ``strips``. The strips are everything else
    within ``margin`` of the box. All numbers are kept as rationals.
    """

    lo: NDArray[Any]
    hi: NDArray[Any]
    size: int
    strips: tuple[Any, Any] = (0, 0)
    margin: Any = 0

    def __post_init__(self) -> None:
        try:
            lo, hi = np.broadcast_arrays(rationals(self.lo), rationals(self.hi))
            below, above, margin = map(rational, (*self.strips, self.margin))
        except (OverflowError, ValueError):
            raise CheckError("a mesh needs finite numbers, and corners of one shape") from None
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
