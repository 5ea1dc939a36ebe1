"""Fast enclosures of a function at many floats, from Taylor polynomials that Arb bounds.

The floats with 2^-24 <= |x| < 1024 lie in short pieces. A piece with centre c and radius r gets,
when first used, the coefficients a_k of f at c and a bound E. For h = x - c, which is exact since
x is within a factor 2 of c, Horner's rule in float64 is within E of f(x). E is the sum of

- Lagrange's remainder, sup |f^(N)/N!| r^N over the piece;
- |a_k - float(a_k)| r^k, for each k;
- (2k + 2) u |float(a_k)| r^k, as term k meets at most 2k + 1 roundings, each of u = 2^-53;
- 2^-1000, for underflow.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from flint import arb, arb_series

from epsformer.numeric.balls import ball_arithmetic
from epsformer.numeric.rounding import Array

TERMS = 9
_SHORT = np.ldexp(1 + np.arange(32) / 32, np.arange(-24, 1)[:, None]).ravel()  # 32 to a binade
_EDGES = np.concatenate([_SHORT, np.arange(32, 16 * 1024 + 1) / 16])  # from 2 on, 16 to a unit
_PIECES = len(_EDGES) - 1
_CENTRES = np.concatenate([sign * (_EDGES[:-1] + _EDGES[1:]) / 2 for sign in (1, -1)])
_RADII = np.tile(np.diff(_EDGES) / 2, 2)


class TaylorTable:
    """``series`` is f on Arb's power series."""

    def __init__(self, series: Callable[[Any], Any]) -> None:
        self._series = series
        self._columns = np.zeros((TERMS + 1, len(_CENTRES)))  # a_0, ..., a_(N-1), E
        self._ready = np.zeros(len(_CENTRES), bool)

    def bounds(self, x: Array) -> tuple[Array, Array]:
        """Floats around f(x), for x of rank 1. They are NaN unless they agree to 46 bits, and
        at the ends of pieces: those are the round numbers at which f may be exact."""
        size = np.fmin(np.fmax(np.abs(x), _EDGES[0]), _EDGES[-2])
        short = (size.view(np.int64) - _EDGES[:1].view(np.int64)) >> 47
        piece = np.where(size < 2, short, (size * 16).astype(np.int64) + (len(_SHORT) - 32))
        piece += _PIECES * (x < 0)
        for missing in np.unique(piece[~self._ready.take(piece)]).tolist():
            self._columns[:, missing] = self._piece(_CENTRES[missing], _RADII[missing])
            self._ready[missing] = True
        h = x - _CENTRES.take(piece)
        value = self._columns[TERMS - 1].take(piece)
        for column in self._columns[TERMS - 2 :: -1]:
            value *= h
            value += column.take(piece)
        error, size = self._columns[TERMS].take(piece), np.abs(value)
        value[~((np.abs(h) < _RADII.take(piece)) & (error < size * 2.0**-47))] = np.nan
        error += size * 2.0**-52  # for the rounding of this line and the next
        return value - error, value + error

    def _piece(self, centre: float, radius: float) -> list[float]:
        with ball_arithmetic(128, TERMS + 1):
            try:
                near, around = (
                    self._series(arb_series([ball, 1], prec=TERMS + 1))
                    for ball in (arb(centre), arb(centre, radius))
                )
            except (ValueError, ZeroDivisionError):  # a singularity on or near the piece
                return [np.nan] * (TERMS + 1)
            floats = [float(near[k]) for k in range(TERMS)]
            error = abs(around[TERMS]) if min(near.prec, around.prec) > TERMS else arb("nan")
            for k in reversed(range(TERMS)):
                rounding = abs(arb(floats[k])) * ((2 * k + 2) * 2.0**-53)
                error = error * radius + abs(near[k] - floats[k]) + rounding
            return [*floats, float(error.upper()) * (1 + 2.0**-50) + 2.0**-1000]
