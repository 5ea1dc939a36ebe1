"""Chebyshev points on the pieces of an interval, and the polynomials through values there."""

from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np
from numpy.polynomial.chebyshev import chebvander

from epsformer.numeric.chebyshev import MAX_DEGREE, Chebyshev
from epsformer.numeric.functions import Array

_SHARES = (1 + np.sin(np.pi * (np.arange(MAX_DEGREE + 1) / MAX_DEGREE - 0.5))) / 2


def nodes(lo: float, hi: float, degree: int) -> Array:
    """``degree`` + 1 points from ``lo`` to ``hi``. Those of twice the degree include them."""
    shares = _SHARES[:: MAX_DEGREE // degree]
    return np.clip(lo * (1 - shares) + hi * shares, lo, hi)


@cache
def _transform(degree: int) -> Array:
    weights = np.ones(degree + 1)
    weights[[0, -1]] = 0.5
    angles = np.pi * np.outer(np.arange(degree + 1), np.arange(degree, -1, -1)) / degree
    return np.asarray(np.cos(angles) * np.outer(weights, weights) * (2 / degree))


def coefficients(values: Array) -> Array:
    """(degree + 1, columns): from the values at `nodes` to Chebyshev coefficients."""
    return _transform(len(values) - 1) @ values


def polynomial(lo: float, hi: float, values: Array, t: Array) -> Array:
    """(len(t), columns): at t, the polynomials that take ``values`` at the piece's `nodes`."""
    return chebvander(((t - lo) - (hi - t)) / (hi - lo), len(values) - 1) @ coefficients(values)


def tail(values: Array) -> Array:
    """(columns,): how far the values are from a polynomial of three quarters of the degree."""
    degree = len(values) - 1
    kept = 3 * degree // 4 + 1
    last = chebvander(nodes(-1, 1, degree), degree)[:, kept:] @ coefficients(values)[kept:]
    return np.asarray(np.abs(last).max(axis=0))


@dataclass(frozen=True)
class Grid:
    """Piece i runs from ``knots[i]`` to the next. Neighbours share the node between them."""

    knots: tuple[float, ...]
    degrees: tuple[int, ...]

    @cached_property
    def nodes(self) -> Array:
        pieces = zip(self.knots, self.knots[1:], self.degrees, strict=False)
        return np.concatenate([self.knots[:1], *(nodes(*piece)[1:] for piece in pieces)])

    def evaluate(self, values: Array, t: Array) -> Array:
        """(len(t), columns): the functions that take ``values`` (nodes, columns), at t."""
        found = np.empty((len(t), values.shape[1]))
        piece = np.searchsorted(self.knots[1:-1], t)
        for i, part in enumerate(self._split(values)):
            found[piece == i] = polynomial(self.knots[i], self.knots[i + 1], part, t[piece == i])
        return found

    def curve(self, values: Array, tolerance: float) -> Chebyshev:
        """The function that takes ``values`` (nodes,), less last terms within ``tolerance``."""
        parts = self._split(values)
        table = np.zeros((len(self.knots), MAX_DEGREE + 1))
        table[:, 0], table[:, 1] = self.knots, [*(part[0] for part in parts), values[-1]]
        width = 2
        for row, part in zip(table, parts, strict=False):
            higher = coefficients(part)[2:]
            kept = np.count_nonzero(2 * np.abs(higher[::-1]).cumsum() > tolerance)
            row[2 : 2 + kept], width = higher[:kept], max(width, 2 + int(kept))
        return Chebyshev(table[:, :width])

    def _split(self, values: Array) -> list[Array]:
        stops = np.cumsum(self.degrees)
        return [values[stop - n : stop + 1] for stop, n in zip(stops, self.degrees, strict=True)]
