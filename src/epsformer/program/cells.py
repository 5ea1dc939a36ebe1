"""Interval evaluation of a program's steps, on arrays of shape (boxes, tokens, cells).

In each box, each token lies in one of its cells. An axis of length 1 stands for all its indices.
"""

import math
from collections.abc import Mapping, Sequence

import numpy as np

from epsformer.numeric.interval import Interval
from epsformer.numeric.rational import Q, Span, down, exact, up
from epsformer.program.form import Form
from epsformer.program.steps import Limits, Step


def interval_of(span: Span) -> Interval:
    return Interval(np.full((1, 1, 1), down(span.lo)), np.full((1, 1, 1), up(span.hi)))


def span_of(values: Interval) -> Span:
    """The hull of all entries, which must be finite."""
    return Span(exact(values.lo.min()), exact(values.hi.max()))


def within(values: Interval, limits: Limits) -> Interval:
    """``values`` cut to ``limits``. An entry wholly outside them is of no point of K."""
    if limits == (None, None):
        return values
    lo = -np.inf if limits[0] is None else down(limits[0])
    hi = np.inf if limits[1] is None else up(limits[1])
    return Interval(np.clip(values.lo, lo, hi), np.clip(values.hi, lo, hi))


def enclose_form(form: Form, values: Mapping[int, Interval]) -> Interval:
    """Divides last, so that x/3 on [0, 3] is exactly [0, 1]."""
    common = math.lcm(*(int(c.q) for c in (form.constant, *form.terms.values())))
    odd = common // (common & -common)
    divisor = Q(odd if odd < 2**53 else 1)

    def number(value: Q) -> Interval:
        return interval_of(Span(value, value))

    result = None if form.terms and form.constant == 0 else number(form.constant * divisor)
    for variable, coefficient in form.terms.items():
        factor, term = coefficient * divisor, values[variable]
        if factor != 1:
            term = -term if factor == -1 else term * number(factor)
        result = term if result is None else result + term
    assert result is not None
    return result if divisor == 1 else result / number(divisor)


def enclose_arguments(
    step: Step, steps: Sequence[Step], values: Mapping[int, Interval]
) -> list[Interval]:
    """The step's arguments, given the earlier steps' ``values``."""
    args = [enclose_form(form, values) for form in step.args]
    if step.op == "curve" and (other := _complete_squares(step.args[0], steps, values)):
        args = [Interval(np.fmax(args[0].lo, other.lo), np.fmin(args[0].hi, other.hi))]
    return list(map(within, args, step.arg_limits))


def _complete_squares(
    form: Form, steps: Sequence[Step], values: Mapping[int, Interval]
) -> Interval | None:
    """c(u + s)² + ku = c(u + s + h)² - ks - ch², where h = k/2c. So x - x² >= 0 on [0, 1]."""
    completed = {}
    for variable, c in list(form.terms.items()):
        inner = steps[variable].args[0] if steps[variable].op == "square" else Form()
        if list(inner.terms.values()) == [1] and inner.terms.keys() <= form.terms.keys():
            [u] = inner.terms
            if u not in completed and variable in form.terms:
                half = form.terms[u] / (2 * c)
                completed[variable] = enclose_form(inner.shifted(half), values).square()
                form = form - inner.scaled(form.terms[u]).shifted(c * half * half)
    return (
        enclose_form(form, {v: completed.get(v) or values[v] for v in form.terms})
        if completed
        else None
    )


def enclose_step(step: Step, args: list[Interval], x: Interval, varying: bool) -> Interval:
    """The step's values, given its arguments' and x (boxes, tokens, cells, features).

    With ``varying`` they hold for the first few tokens alone, too.
    """
    match step.op:
        case "input":
            return x[..., step.detail]
        case "position":
            ends = (np.array([bound(value) for value in step.detail]) for bound in (down, up))
            return Interval(*(end[None, :, None] for end in ends))
        case "unknown":
            return interval_of(Span(-step.detail[0], step.detail[0]))
        case "sum":
            return args[0]
        case "abs":
            return args[0].abs()
        case "max":
            return args[0].maximum(args[1])
        case "min":
            return args[0].minimum(args[1])
        case "square":
            return args[0].square()
        case "product" | "select":
            return args[0] * args[1]
        case "curve":
            return step.detail.enclose(args[0])
    return _across_tokens(step, args[0], varying)


def _across_tokens(step: Step, a: Interval, varying: bool) -> Interval:
    each = Interval(a.lo.min(axis=2, keepdims=True), a.hi.max(axis=2, keepdims=True))
    tokens = each.lo.shape[1]
    if tokens == 1:
        return each
    lowest, highest = each.lo.min(axis=1, keepdims=True), each.hi.max(axis=1, keepdims=True)
    if varying or step.op in ("attend", "ranked"):
        return Interval(lowest, highest)
    if step.op == "pick":
        return each[:, step.detail : step.detail + 1]
    if step.op == "top":
        return Interval(each.lo.max(axis=1, keepdims=True), highest)
    assert step.op == "mean", f"a step of kind {step.op} has no enclosure"
    mean = each.sum(1, keepdims=True) / float(tokens)
    return Interval(np.maximum(mean.lo, lowest), np.minimum(mean.hi, highest))
