"""Continuous piecewise polynomials in the Chebyshev basis: values, enclosures and series.

Row i of the table is (t_i, v_i, c_2, c_3, ...). With s running from -1 at t_i to 1 at t_(i+1),

    f = v_i (1 - s)/2 + v_(i+1) (1 + s)/2 + Σ c_k (T_k(s) - T_(k mod 2)(s)).

Each term of the sum vanishes at both ends, so any table gives a continuous function. It is constant
beyond the first and the last knot.
"""

import math
from bisect import bisect_right
from functools import cached_property

import numpy as np
from flint import arb, arb_poly, arb_series, fmpq_poly, fmpz_poly
from numpy.polynomial.chebyshev import chebval

from epsformer.errors import EpsformerError
from epsformer.numeric.balls import ball_arithmetic
from epsformer.numeric.functions import Array
from epsformer.numeric.interval import Interval
from epsformer.numeric.rational import Q, exact

MAX_DEGREE, MAX_PIECES = 64, 1024
LARGEST = 1e150  # of any entry of a table

_BITS = 256  # powers of s cancel by up to 2.5 bits for each degree
_PARTS = 4  # of a piece that is enclosed, for each degree


class Chebyshev:
    """The function that ``table``, of shape (pieces + 1, degree + 1), defines.

    >>> parabola = Chebyshev(np.array([[-1.0, 1.0, 0.5], [1.0, 1.0, 0.0]]))
    >>> parabola.evaluate(np.array([0.0, 0.5, 3.0])).tolist()
    [0.0, 0.25, 1.0]
    """

    def __init__(self, table: Array) -> None:
        self.table = table = np.array(table, np.float64) + 0.0
        rows, columns = table.shape if table.ndim == 2 else (0, 0)
        if not (2 <= rows <= MAX_PIECES + 1 and 2 <= columns <= MAX_DEGREE + 1):
            raise EpsformerError(
                f"a Chebyshev table has 2 to {MAX_PIECES + 1:,} rows and 2 to {MAX_DEGREE + 1} "
                f"columns, not the shape {table.shape}"
            )
        if not (np.abs(table) <= LARGEST).all() or (np.diff(table[:, 0]) <= 0).any():
            raise EpsformerError(
                f"a Chebyshev table needs ascending knots, and entries within ±{LARGEST:g}"
            )
        table.flags.writeable = False
        self.knots: Array = table[:, 0]
        self._key = (table.shape, table.tobytes())
        self._exact: dict[int, fmpq_poly] = {}

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Chebyshev) and self._key == other._key

    def __hash__(self) -> int:
        return hash(self._key)

    def __reduce__(self) -> tuple[type, tuple[Array]]:
        return Chebyshev, (self.table,)

    def evaluate(self, t: Array) -> Array:
        """f at each entry, in float64, with no promise of accuracy."""
        t = np.clip(t, self.knots[0], self.knots[-1])
        piece = np.minimum(np.searchsorted(self.knots, t, "right"), len(self.knots) - 1) - 1
        start, stop = self.knots[piece], self.knots[piece + 1]
        s = ((t - start) - (stop - t)) / (stop - start)
        return np.asarray(chebval(s, self._coefficients[:, piece], tensor=False))

    def piece_of(self, lo: Q, hi: Q) -> int | None:
        """The piece that holds [lo, hi], if one does. -1 and the last knot's lie outside."""
        piece = bisect_right(self._knots, lo) - 1
        return piece if piece + 1 == len(self._knots) or hi <= self._knots[piece + 1] else None

    def series(self, t: arb_series, piece: int) -> arb_series:
        """The polynomial of ``piece``, composed with t, to as many terms as t has.

        It is expanded about the middle of t first, which keeps it tight where t is a wide ball.
        """
        if not 0 <= piece < len(self.knots) - 1:
            return arb_series([arb(self.table[max(piece, 0), 1])], prec=t.prec)
        start, stop = self._knots[piece : piece + 2]
        scale, centre = arb(2 / (stop - start)), t[0].mid()
        with ball_arithmetic(_BITS, t.prec):
            shift = arb_poly([(centre - arb((start + stop) / 2)) * scale, scale])
            terms = arb_poly(self._polynomial(piece))(shift).coeffs()
        step, total = t - centre, arb_series([], prec=t.prec)
        for term in reversed(terms):
            total = total * step + term
        return total

    def enclose(self, t: Interval) -> Interval:
        """The range of f over each interval."""
        return self._range(t, 0)

    def slopes(self, t: Interval) -> Interval:
        """The range of f's difference quotients within each interval."""
        beyond = (t.lo < self.knots[0]) | (t.hi > self.knots[-1])
        inside = self._range(t, 1)
        return Interval.where(beyond, inside.hull(0), inside)

    def _range(self, t: Interval, order: int) -> Interval:
        """The hull of f's derivative of that order over the parts that each interval meets."""
        ends = np.clip([t.lo.ravel(), t.hi.ravel()], self.knots[0], self.knots[-1])
        found = np.full(ends.shape, np.nan)
        edges, whole = self._edges, self._whole[order]
        with ball_arithmetic(_BITS, 1):
            for index in np.flatnonzero(t.defined.ravel()):
                lo, hi = ends[:, index].tolist()
                first = min(bisect_right(edges, lo), len(edges) - 1) - 1
                last = max(first, int(np.searchsorted(edges, hi)) - 1)
                ranges = []
                for part in range(first, last + 1):
                    start, stop = max(lo, edges[part]), min(hi, edges[part + 1])
                    if (start, stop) != (edges[part], edges[part + 1]):
                        ranges.append(self._part_range(start, stop, part, order))
                        continue
                    if part not in whole:
                        whole[part] = self._part_range(start, stop, part, order)
                    ranges.append(whole[part])
                found[:, index] = min(r[0] for r in ranges), max(r[1] for r in ranges)
        return Interval(*found.reshape(2, *t.shape))

    def _part_range(self, lo: float, hi: float, part: int, order: int) -> tuple[float, float]:
        """The constant term on [lo, hi] mapped to [-1, 1], give or take the sizes of the others."""
        piece = int(np.searchsorted(self.knots, self._edges[part], "right")) - 1
        start, stop = self._knots[piece : piece + 2]
        polynomial, a, b = self._polynomial(piece), exact(lo), exact(hi)
        if order:
            polynomial = polynomial.derivative() * (2 / (stop - start))
        line = [arb((a + b - start - stop) / (stop - start)), arb((b - a) / (stop - start))]
        middle, *others = arb_poly(polynomial)(arb_poly(line)).coeffs() or [arb(0)]
        play = sum(map(abs, others), arb(0))
        least, most = float((middle - play).lower()), float((middle + play).upper())
        return math.nextafter(least, -math.inf), math.nextafter(most, math.inf)

    def _polynomial(self, piece: int) -> fmpq_poly:
        """The piece in powers of s, exactly."""
        if piece not in self._exact:
            left, right = (exact(value) for value in self.table[piece : piece + 2, 1])
            total = fmpq_poly([(right + left) / 2, (right - left) / 2])
            for k, c in enumerate(self.table[piece, 2:].tolist(), 2):
                if c:
                    term = fmpz_poly.chebyshev_t(k) - fmpz_poly.chebyshev_t(k % 2)
                    total += fmpq_poly(term) * exact(c)
            self._exact[piece] = total
        return self._exact[piece]

    @cached_property
    def _knots(self) -> list[Q]:
        return [exact(knot) for knot in self.knots]

    @cached_property
    def _coefficients(self) -> Array:
        """(degree + 1, pieces): the plain Chebyshev coefficients, rounded."""
        values, higher = self.table[:, 1], self.table[:-1, 2:].T
        mean = (values[1:] + values[:-1]) / 2 - higher[0::2].sum(axis=0)
        slope = (values[1:] - values[:-1]) / 2 - higher[1::2].sum(axis=0)
        return np.vstack([mean, slope, higher])

    @cached_property
    def _edges(self) -> list[float]:
        """The knots, and points between them that lie as the piece's own oscillations do."""
        edges = [self.knots]
        for row, stop in zip(self.table, self.knots[1:], strict=False):
            degree = len(np.trim_zeros(row[2:], "b")) + 1
            shares = (1 - np.cos(np.linspace(0, np.pi, _PARTS * degree + 1))) / 2
            edges.append(np.clip(row[0] + (stop - row[0]) * shares, row[0], stop))
        return list(np.unique(np.concatenate(edges)).tolist())

    @cached_property
    def _whole(self) -> list[dict[int, tuple[float, float]]]:
        """For f and for its slope: the range on each part between two edges, once it is known."""
        return [{}, {}]
