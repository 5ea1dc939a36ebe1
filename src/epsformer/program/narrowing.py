"""What else is small at a token where one form lies in a given interval.

In a layer norm the reciprocal root is steep only where the variance is tiny, and there each centred
value is tiny too. Intervals here have one entry for each case. A case that no input meets may get
any interval.
"""

from collections.abc import Hashable, Sequence

import numpy as np

from epsformer.numeric import elementary
from epsformer.numeric.interval import Interval
from epsformer.numeric.rational import ORIGIN, Q, Span, down, up
from epsformer.program.cells import enclose_step
from epsformer.program.curve import ROOT
from epsformer.program.form import Form
from epsformer.program.ranges import Ranges
from epsformer.program.steps import Program

BACK, FORWARD = 5, 3  # levels of operations that are followed, besides partial sums
MAX_VISITS = 4_096
_ENCLOSED = ("sum", "abs", "max", "min", "select", "square", "product")


def _floats(spans: Sequence[Span]) -> Interval:
    return Interval([down(span.lo) for span in spans], [up(span.hi) for span in spans])


def _number(value: Q) -> Interval:
    return _floats([Span(value, value)])


def _meet(found: Interval, known: Interval) -> Interval:
    """``known``, cut to ``found`` wherever that is defined."""
    lo = np.minimum(np.fmax(found.lo, known.lo), known.hi)
    return Interval(lo, np.maximum(np.fmin(found.hi, known.hi), lo))


def _direction(form: Form) -> tuple[Hashable, Q]:
    """A key for the multiples of ``form``'s terms, and which multiple this is."""
    lead = form.terms[min(form.terms)]
    return tuple(sorted((v, (c / lead).str()) for v, c in form.terms.items())), lead


class Narrowing:
    """The values at a token where the argument of step ``index`` lies in each of ``cases``."""

    def __init__(self, program: Program, ranges: Ranges, index: int, cases: Sequence[Span]) -> None:
        self._program, self._ranges, self._count = program, ranges, len(cases)
        self._known: dict[Hashable, Interval] = {}
        self._visits = 0
        self._constrain(program.steps[index].args[0], _floats(cases), BACK)

    def sizes(self, index: int, argument: int) -> list[float]:
        """For each case, a bound on the size of that argument of step ``index``."""
        values = self._argument(index, argument, FORWARD)
        return np.broadcast_to(values.mag, self._count).tolist()

    def _constrain(self, form: Form, values: Interval, levels: int) -> None:
        self._visits += 1
        if not form.terms or not values.defined.all() or self._visits > MAX_VISITS:
            return
        key, lead = _direction(form)
        unit = (values - _number(form.constant)) / _number(lead)
        if not unit.defined.all():
            return
        self._known[key] = unit = _meet(unit, self._known.get(key, unit))
        if len(form.terms) == 1:
            return self._behind(min(form.terms), unit, levels) if levels else None
        spans = {v: self._ranges.results[v].scaled(c) for v, c in form.terms.items()}
        whole = sum(spans.values(), ORIGIN).shifted(form.constant)
        for v, own in spans.items():
            if self._program.steps[v].args:
                rest = _floats([Span(whole.lo - own.lo, whole.hi - own.hi)])
                self._constrain(Form({v: form.terms[v]}), values - rest, levels)

    def _behind(self, index: int, values: Interval, levels: int) -> None:
        """From a step's values to its arguments'."""
        step, most = self._program.steps[index], Interval.point(values.maximum(0.0).hi)
        for form, span in zip(step.args, self._ranges.arguments[index], strict=True):
            known = _floats([span])
            if step.op == "sum":
                found = values
            elif step.op in ("abs", "square"):
                size = (most if step.op == "abs" else elementary.apply("sqrt", most)).hi
                found = Interval(-size, size)
            elif step.op == "mean":  # on fewer tokens the limits are only closer
                n = float(self._program.tokens)
                found = values * n - known * (n - 1)
            elif step.op in ("top", "max"):
                found = Interval(np.minimum(known.lo, values.hi), values.hi)
            elif step.op == "min":
                found = Interval(values.lo, np.maximum(known.hi, values.lo))
            elif step.op == "curve" and step.detail == ROOT:
                found = Interval(np.minimum(known.lo, 0), most.square().hi)
            else:
                return
            self._constrain(form, _meet(found, known), levels - (step.op != "sum"))

    def _argument(self, index: int, argument: int, levels: int) -> Interval:
        form = self._program.steps[index].args[argument]
        values = _floats([self._ranges.arguments[index][argument]])
        if not form.terms:
            return values
        key, lead = _direction(form)
        if key in self._known:
            return _meet(self._known[key] * _number(lead) + _number(form.constant), values)
        if len(form.terms) > 8:
            return values
        terms = (self._step(v, levels) * _number(c) for v, c in form.terms.items())
        return _meet(sum(terms, _number(form.constant)), values)

    def _step(self, index: int, levels: int) -> Interval:
        step, values = self._program.steps[index], _floats([self._ranges.results[index]])
        values = _meet(self._known.get(_direction(Form.of(index))[0], values), values)
        if not levels or step.op not in _ENCLOSED:
            return values
        args = [self._argument(index, k, levels - 1) for k in range(len(step.args))]
        return _meet(enclose_step(step, args, values, False), values)
