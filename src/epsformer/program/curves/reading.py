"""One pass through an expression on a cell, with one choice at each test that is undecided."""

import math
from collections.abc import Sequence

from flint import arb, arb_poly, arb_series, fmpq_poly

from epsformer.numeric.rational import ONE, ZERO, Q, exact
from epsformer.program.curve import Curve
from epsformer.program.curves import primitives
from epsformer.program.curves.dag import Dag, Line, Node, polynomial
from epsformer.program.curves.extent import EVERYTHING, INFINITY, UNIT, Extent
from epsformer.program.curves.jets import TERMS, Calculus, Jet

MAX_STAIRS = 4  # of floor or ceil, to be taken one by one
_FAST = 32  # the power of s that an exponential counts as
_SLOW = 64  # s^(1/_SLOW) · |log s| <= _SLOW on (0, 1], for a logarithm to any base from 2


class Nowhere(Exception):
    """A value that is needed is undefined on the whole cell."""


class Reading:
    """Every jet holds at the cell's points where its value is defined and the ``choices`` apply.

    ``choices`` start the list of options taken, which continues with first options.
    """

    def __init__(self, dag: Dag, t: fmpq_poly, anchored: bool, choices: Sequence[int]) -> None:
        self.dag, self.t, self.calculus = dag, t, Calculus(anchored)
        self.choices = list(choices)
        self.counts: list[int] = []  # of options, at each undecided test
        self.doubt = False  # whether some value may be undefined somewhere
        self.work = 0
        self._jets: dict[int, Jet] = {}

    def value(self, index: int) -> Jet:
        if index not in self._jets:
            if index in self.dag.polynomials:
                jet = self.line(Line.of(index))
            else:
                jet = self._node(self.dag.nodes[index - 1])
            if self.doubt:  # a series needs bounds that hold on the whole cell
                jet = jet._replace(series=None)
            self._jets[index] = jet
        return self._jets[index]

    def line(self, line: Line) -> Jet:
        """Its polynomial terms are added exactly."""
        known, calculus = self.dag.polynomials, self.calculus
        self.work += 1 + len(line.terms)
        others = [(c, self.value(v)) for v, c in line.terms if v not in known]
        p = polynomial(Line(tuple(t for t in line.terms if t[0] in known), line.constant), known)
        assert p is not None
        p = p(self.t)
        if not others:
            return calculus.polynomial(arb_poly(p))
        if len(others) == 1 and others[0][0] == 1 and p.is_zero():
            return others[0][1]
        divisor = math.lcm(int(p[0].q), *(int(c.q) for c, _ in others))
        divisor //= divisor & -divisor
        parts = [(arb(c * divisor), jet) for c, jet in others]
        if not p.is_zero():
            parts.append((arb(1), calculus.polynomial(arb_poly(p * divisor))))
        return calculus.combine(parts, arb(divisor))

    def _choose(self, options: Sequence[int]) -> int:
        if len(options) == 1:
            return options[0]
        self.counts.append(len(options))
        if len(self.choices) < len(self.counts):
            self.choices.append(0)
        return options[self.choices[len(self.counts) - 1]]

    def _node(self, node: Node) -> Jet:
        calculus, a = self.calculus, self.line(node.args[0])
        match node.op:
            case "square":
                return calculus.product(a, a)
            case "product":
                return calculus.product(a, self.line(node.args[1]))
            case "abs":
                signs = calculus.signs(a)
                if -1 in signs and 1 in signs:
                    a = calculus.reduced(a)
                    return calculus.jet(a.values.abs(), None, a.power, a.factor.abs())
                a = calculus.combine([(arb(-1), a)], arb(1)) if -1 in signs else a
                return calculus.jet(a.values.abs(), a.series, a.power, a.factor)
            case "max" | "min":
                b, pick = self.line(node.args[1]), max if node.op == "max" else min
                values = Extent(pick(a.values.lo, b.values.lo), pick(a.values.hi, b.values.hi))
                signs = calculus.signs(self.line(node.args[0].minus(node.args[1])))
                if -1 in signs and 1 in signs:
                    return calculus.jet(values)
                chosen = a if (1 in signs) == (node.op == "max") else b
                return calculus.jet(values, chosen.series, chosen.power, chosen.factor)
            case "positive":
                options = sorted({int(sign > 0) for sign in calculus.signs(a)})
                return calculus.constant(arb(self._choose(options)))
            case "where":
                options = sorted({1 if sign else 2 for sign in calculus.signs(a)})
                return self.line(node.args[self._choose(options)])
            case "curve" if node.detail.name == "sign":
                return calculus.constant(arb(self._choose(calculus.signs(a))))
            case "curve" if node.detail.name in ("floor", "ceil"):
                return self._stairs(node.args[0], 1 if node.detail.name == "floor" else -1)
            case "curve":
                return self._curve(node.detail, a)
        return a

    def _stairs(self, line: Line, sign: int) -> Jet:
        """sign · floor(sign · line)."""
        calculus, line = self.calculus, Line.combine((Q(sign), line))
        values = self.line(line).values
        steps = Extent(*(end.floor() if abs(end) < 2**200 else end for end in values))
        if not (values.abs().hi < 2**200 and steps.hi - steps.lo < MAX_STAIRS):
            steps = values.plus(UNIT.negated())
            return calculus.jet(steps if sign > 0 else steps.negated())
        first, last = (int(end.fmpq().p) for end in steps)

        def signs(level: int) -> list[int]:
            return calculus.signs(self.line(Line(line.terms, line.constant - level)))

        first += first < last and -1 not in signs(first + 1)
        last -= first < last and signs(last) == [-1]
        return calculus.constant(arb(sign * self._choose(range(first, last + 1))))

    def _curve(self, curve: Curve, a: Jet) -> Jet:
        calculus, plain = self.calculus, self.calculus.plain(a)
        exponent = {"power": exact(curve.parameter), "cbrt": Q(1, 3)}.get(curve.name)
        whole = exponent is not None and exponent.q == 1 and exponent >= 0 and a.power == 0
        if (exponent is not None and not whole) or curve.name in primitives.LOGARITHMS:
            a = calculus.reduced(a)
            if a.power != 0 and a.factor.nonzero:
                g = self._smooth(curve, Jet(a.factor, ZERO, a.factor, a.series))
                values = primitives.image(curve, a.values)[0] or EVERYTHING
                if exponent is not None:  # (s^p g)^e = s^(pe) g^e
                    return calculus.jet(values, g.series, a.power * exponent, g.values)
                tail = Extent.of(arb(-_SLOW * a.power)).hull(Extent.of(arb(0)))  # of p log s
                return calculus.jet(values, None, -ONE / _SLOW, g.values.times(UNIT).plus(tail))
        result = self._smooth(curve, plain)
        if curve.name in ("exp", "expm1") and a.power < 0 and result.series is None:
            return self._outrunning(curve, a, result)
        if result.series is None and a.power > 0 and a.values.finite:
            ends = arb(0), a.values.ball.union(arb(0))
            at, over = (primitives.series(curve, arb_series([e, 1], prec=TERMS)) for e in ends)
            if at is not None and over is not None and at[0].is_zero():  # f(a) = a f'(ξ)
                factor = a.factor.times(Extent.of(over[1]))
                return calculus.jet(result.values, None, a.power, factor)
        return result

    def _outrunning(self, curve: Curve, a: Jet, result: Jet) -> Jet:
        """exp(±G·y) outruns s^∓K, where y = s^-q >= 1: y^(K/q)·exp(-G·y) falls, if G >= K/q."""
        least = min(a.factor.abs().lo, arb(2**30))  # G
        if not least >= arb(_FAST / -a.power) or (curve.name == "expm1" and a.factor.hi < 0):
            return result
        if a.factor.hi < 0:
            factor = Extent(arb(0), (-least).exp().upper())
            return self.calculus.jet(result.values, None, Q(_FAST), factor)
        factor = Extent((least.exp() - 1).lower(), INFINITY)
        return self.calculus.jet(result.values, None, Q(-_FAST), factor)

    def _smooth(self, curve: Curve, a: Jet) -> Jet:
        """The curve of a jet whose power is 0."""
        series = None
        if (
            a.series is not None
            and (over := primitives.series(curve, a.series[1], a.values)) is not None
        ):
            at = primitives.series(curve, a.series[0], a.values)
            series = None if at is None else (at, over)
        values, total = primitives.image(curve, a.values, None if series is None else series[1][0])
        if values is None:
            raise Nowhere
        self.doubt |= not total
        return self.calculus.jet(values, series if total else None)
