"""What is known of one value on a cell, where the variable is t = c + r·s.

On a *centred* cell s runs over [-1, 1]. On an *anchored* one it runs over (0, 1], so that c itself
may be a singularity, and a value is s^power · g(s). If g(0) = 0 exactly, then the k-th Taylor
coefficient of g(s)/s, anywhere on the cell, is an average of g's (k + 1)-th. That cancels zeros.
"""

from collections.abc import Sequence
from typing import NamedTuple

from flint import arb, arb_poly, arb_series

from epsformer.numeric.rational import ZERO, Q
from epsformer.program.curves.extent import EVERYTHING, INFINITY, UNIT, Extent

TERMS = 15  # of each series. The last is Lagrange's remainder.

Pair = tuple[arb_series, arb_series]
"""g's Taylor coefficients at s = 0, and enclosures of them at every s of the closed cell."""


class Jet(NamedTuple):
    values: Extent
    power: Q
    factor: Extent  # holds g
    series: Pair | None  # None if g may not be smooth


def spread(power: Q) -> Extent:
    """The values of s^power on (0, 1], for a power other than 0."""
    return UNIT if power > 0 else Extent(arb(1), INFINITY)


class Calculus:
    """Arithmetic on the jets of one cell."""

    def __init__(self, anchored: bool) -> None:
        self.anchored = anchored
        self.reach = arb(0.5, 0.5) if anchored else arb(0, 1)  # holds s

    def jet(
        self,
        values: Extent,
        series: Pair | None = None,
        power: Q = ZERO,
        factor: Extent = EVERYTHING,
    ) -> Jet:
        """Each of the descriptions narrows the others."""
        if power == 0:
            factor = factor.meet(values)
        if series is not None:
            at, over = series
            last = min(at.prec, over.prec) - 1
            model = arb_poly([*(at.coeffs() + [0] * last)[:last], over[last]])
            factor = factor.meet(Extent.of(model(self.reach))).meet(Extent.of(over[0]))
            if factor.finite:
                series = at, arb_series([factor.ball, *over.coeffs()[1:]], prec=last + 1)
            else:
                series = None
        values = factor if power == 0 else values.meet(factor.times(spread(power)))
        return Jet(values, power, factor, series)

    def constant(self, value: arb) -> Jet:
        series, values = arb_series([value], prec=TERMS), Extent.of(value)
        return Jet(values, ZERO, values, (series, series))

    def polynomial(self, p: arb_poly) -> Jet:
        """A polynomial in s."""
        if p.degree() < 1:
            return self.constant(p[0])
        at = arb_series(p.coeffs()[:TERMS], prec=TERMS)
        over = arb_series(p(arb_poly([self.reach, 1])).coeffs()[:TERMS], prec=TERMS)
        if over[1] > 0 or over[1] < 0:  # monotone
            ends = (Extent.of(p(arb(s))) for s in (0 if self.anchored else -1, 1))
            return self.jet(Extent.hull(*ends), (at, over))
        return self.jet(EVERYTHING, (at, over))

    def reduced(self, a: Jet, most: Q | None = None) -> Jet:
        """``a``, with g's exact zeros at s = 0 moved into the power, until that is ``most``."""
        if not self.anchored or a.series is None:
            return a
        (at, over), count = a.series, 0
        length = min(at.prec, over.prec)
        while count < length - 1 and at[count].is_zero():
            if most is not None and a.power + count >= most:
                break
            count += 1
        if not count:
            return a
        at, over = (arb_series(g.coeffs()[count:], prec=length - count) for g in (at, over))
        return self.jet(a.values, (at, over), a.power + count)

    def lowered(self, a: Jet, power: Q) -> Jet:
        """``a`` as s^power times something. That is smooth if a's power is more by an integer."""
        if a.power < power:
            a = self.reduced(a, power)
        if (gap := a.power - power) == 0:
            return a
        series = None
        if a.series is not None and gap.q == 1 and 0 < gap <= 64:
            at, over = (arb_series([s, 1], prec=TERMS) ** int(gap.p) for s in (0, self.reach))
            series = a.series[0] * at, a.series[1] * over
        return self.jet(a.values, series, power, a.factor.times(spread(gap)))

    def plain(self, a: Jet) -> Jet:
        return self.lowered(a, ZERO)

    def signs(self, a: Jet) -> list[int]:
        """The signs that ``a`` may take."""
        values = a.values
        if not values.nonzero and (factor := self.reduced(a).factor).nonzero:
            values = factor
        possible = values.lo < 0, not values.nonzero, values.hi > 0
        return [sign for sign, may in zip((-1, 0, 1), possible, strict=True) if may]

    def combine(self, parts: Sequence[tuple[arb, Jet]], divisor: arb) -> Jet:
        """Σ coefficient · jet / ``divisor``. With whole coefficients, a cancellation is exact."""
        if any(a.power != 0 for _, a in parts) and any(a.series is None for _, a in parts):
            parts = [(c, self.reduced(a)) for c, a in parts]  # the sum keeps only its power
        power = min(a.power for _, a in parts)
        lowered = [(c, self.lowered(a, power)) for c, a in parts]

        def total(extents: list[Extent]) -> Extent:
            terms = [e.times(Extent.of(c)) for (c, _), e in zip(parts, extents, strict=True)]
            result = terms[0]
            for term in terms[1:]:
                result = result.plus(term)
            return result if divisor == 1 else result.times(Extent.of(1 / divisor))

        series = None
        if len(smooth := [(c, a.series) for c, a in lowered if a.series]) == len(parts):
            nothing = arb_series([], prec=TERMS)
            at, over = (sum((g[k] * c for c, g in smooth), nothing) / divisor for k in (0, 1))
            series = at, over
        factor = EVERYTHING if power == 0 else total([a.factor for _, a in lowered])
        return self.jet(total([a.values for _, a in parts]), series, power, factor)

    def product(self, a: Jet, b: Jet) -> Jet:
        same = a is b
        if a.series is None or b.series is None:
            a, b = self.reduced(a), self.reduced(b)
        series = None
        if a.series is not None and b.series is not None:
            series = a.series[0] * b.series[0], a.series[1] * b.series[1]

        def times(x: Extent, y: Extent) -> Extent:
            return x.abs().times(x.abs()) if same else x.times(y)

        factor = EVERYTHING if a.power == b.power == 0 else times(a.factor, b.factor)
        result = self.jet(times(a.values, b.values), series, a.power + b.power, factor)
        return self.reduced(result, ZERO) if result.power < 0 else result
