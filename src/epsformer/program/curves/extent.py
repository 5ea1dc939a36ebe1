"""Intervals whose ends are exact Arb numbers: they may be infinite, and they never overflow."""

from typing import NamedTuple

from flint import arb

INFINITY = arb.pos_inf()
_ZERO, _ONE = arb(0), arb(1)


def _below(ball: arb) -> arb:
    """An exact number that is not above ``ball``."""
    return ball.lower() if ball.is_finite() else -INFINITY


def _above(ball: arb) -> arb:
    return ball.upper() if ball.is_finite() else INFINITY


class Extent(NamedTuple):
    """The reals from ``lo`` to ``hi``. Only ``lo`` can be -∞, and only ``hi`` can be +∞."""

    lo: arb
    hi: arb

    @staticmethod
    def of(ball: arb) -> "Extent":
        return Extent(ball.lower(), ball.upper()) if ball.is_finite() else EVERYTHING

    @property
    def finite(self) -> bool:
        return bool(self.lo.is_finite() and self.hi.is_finite())

    @property
    def ball(self) -> arb:
        return self.lo.union(self.hi)

    @property
    def nonzero(self) -> bool:
        return bool(self.lo > 0 or self.hi < 0)

    def plus(self, other: "Extent") -> "Extent":
        return Extent(_below(self.lo + other.lo), _above(self.hi + other.hi))

    def negated(self) -> "Extent":
        return Extent(self.hi.neg(exact=True), self.lo.neg(exact=True))

    def times(self, other: "Extent") -> "Extent":
        """An infinite end is never reached, so its product with 0 is 0."""
        lows, highs = [], []
        for a in self:
            for b in other:
                if a.is_zero() or b.is_zero():
                    low = high = _ZERO
                elif (product := a * b).is_finite():
                    low, high = product.lower(), product.upper()
                else:
                    low = high = INFINITY if (a > 0) == (b > 0) else -INFINITY
                lows.append(low)
                highs.append(high)
        return Extent(min(lows), max(highs))

    def abs(self) -> "Extent":
        opposite = self.negated()
        return Extent(max(self.lo, opposite.lo, _ZERO), max(self.hi, opposite.hi))

    def hull(self, other: "Extent") -> "Extent":
        return Extent(min(self.lo, other.lo), max(self.hi, other.hi))

    def meet(self, other: "Extent") -> "Extent":
        """What two enclosures of one value agree on. If nothing, there is no such value."""
        lo, hi = max(self.lo, other.lo), min(self.hi, other.hi)
        return Extent(lo, hi) if lo <= hi else self


EVERYTHING = Extent(-INFINITY, INFINITY)
UNIT = Extent(_ZERO, _ONE)
