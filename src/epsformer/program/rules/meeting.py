"""Branches that meet where their test changes, in any number of variables."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from itertools import product
from operator import mul
from typing import Any

from epsformer.numeric.rational import ONE, ZERO, Q
from epsformer.program.algebra import constant
from epsformer.program.cells import interval_of
from epsformer.program.curve import Curve
from epsformer.program.curves import Expression
from epsformer.program.form import Form
from epsformer.program.pairs import Pairs
from epsformer.program.rewrite import Inapplicable, Site
from epsformer.program.rules.fusion import behind
from epsformer.program.rules.parameters import read_index, read_list, read_names
from epsformer.program.rules.polynomials import Polynomials
from epsformer.program.steps import Step

SIGN = Curve("sign")
MAX_OUTCOMES = 8

_LOGIC: dict[str, Callable[[Q, Q], Q]] = {
    **{"max": max, "min": min},
    **dict.fromkeys(("product", "select", "square"), mul),
}


def is_sign(step: Step) -> bool:
    return step.op == "positive" or (step.op == "curve" and step.detail == SIGN)


def join_branches(site: Site, *joins: Sequence[Any]) -> Form:
    """`joined`, in turn for each number of an argument, switch and pivot."""
    args = list(site.args)
    for index, *names in (read_list(site, join, 3) for join in joins):
        number = read_index(site, index, len(args))
        args[number] = joined(site, args[number], *read_names(site, names))
    return replace(site, args=tuple(args)).unchanged()


def joined(site: Site, whole: Form, switch: str, pivot: str) -> Form:
    """F = f(max(d, 0)) + g(min(d, 0)) - f(0) + [d > 0]·(f(0) - g(0)), with no jump if f(0) = g(0).

    F is ``whole``, and ``switch`` is [d > 0] or sign(d). F is f where d > 0, and g where d < 0.
    Both are read as functions of d, by solving for the term ``pivot`` of d.
    """
    algebra = site.algebra
    site.require(is_sign(algebra.steps[switch]), "there is a switch")
    [d] = algebra.steps[switch].args
    site.require(pivot in d.terms, "the pivot is a term of the test")
    steps = behind(algebra.steps, whole, {switch: None, pivot: None})
    switched = _readers(algebra, steps, {switch})
    part = Form({v: c for v, c in whole.terms.items() if v in switched})
    site.require(part.terms.keys() - {switch}, "some term is a function of the switch")
    steps = behind(algebra.steps, part, {switch: None, pivot: None})
    changed = _readers(algebra, steps, {switch, pivot})

    def given(state: int, value: Form) -> dict[str, Form]:
        """The switch's state, and the pivot that makes d equal to ``value``."""
        moved = Form.of(pivot) + (value - d).scaled(1 / d.terms[pivot])
        return {switch: constant(Q(state)), pivot: moved}

    low = 0 if algebra.steps[switch].op == "positive" else -1
    normal = Polynomials(algebra)
    above, at, below = (normal.of(part, given(state, Form())) for state in (1, 0, low))
    gap = above - below
    site.require(at == below and set(gap.terms) <= {()}, "the branches meet, but for a constant")

    def branch(state: int, value: Form) -> Form:
        forms = given(state, value)
        for name in (name for name in steps if name in changed):
            step = algebra.steps[name]
            args = [_substituted(arg, forms) for arg in step.args]
            if step.op == "curve" and step.detail.partial and not value.terms:
                values = step.detail.enclose(interval_of(site.spans(*args)[0]))
                plain = not isinstance(step.detail, Expression)  # whose limits count as values
                site.require(plain and values.defined.all(), "both branches are defined at d = 0")
            if step.op == "where" and args[0] != step.args[0]:
                site.require(_outcomes(algebra, args[0]) <= {ZERO, ONE}, "each test stays 0 or 1")
            source, algebra.source = algebra.source, step.source
            forms[name], algebra.source = algebra.make(step.op, args, step.detail), source
        return _substituted(part, forms)

    meeting, _ = branch(1, Form()), branch(low, Form())
    for name in changed - {pivot}:
        algebra.guarded.pop(name, None)
    excess = algebra.maximum(d, Form())
    sides = branch(1, excess) + branch(low, d - excess) - meeting
    return whole - part + sides + algebra.positive(d).scaled(gap.terms.get((), ZERO))


def _outcomes(algebra: Pairs, form: Form) -> set[Q]:
    """Holds every value of a form that is made of comparisons and positions."""
    known: dict[str, set[Q]] = {}

    def of(a: Form) -> set[Q]:
        values = {a.constant}
        for name, c in a.terms.items():
            values = {value + c * term for value in values for term in known[name]}
            if len(values) > MAX_OUTCOMES:
                raise Inapplicable("each test has few values")
        return values

    for name in algebra.cone([form], [*_LOGIC, "where"]):
        step = algebra.steps[name]
        if step.op in _LOGIC:
            pairs = product(of(step.args[0]), of(step.args[-1]))
            known[name] = {_LOGIC[step.op](a, b) for a, b in pairs}
        elif step.op == "where":
            known[name] = of(step.args[1]) | of(step.args[2])
        elif step.op in ("positive", "position"):
            known[name] = set(step.detail or (ZERO, ONE))
        else:
            raise Inapplicable("each test is made of comparisons")
    return of(form)


def _readers(algebra: Pairs, steps: Sequence[str], names: set[str]) -> set[str]:
    """``names``, and those of ``steps`` that depend on one of them."""
    for name in steps:
        if not names.isdisjoint(algebra.steps[name].operands):
            names.add(name)
    return names


def _substituted(form: Form, forms: Mapping[str, Form]) -> Form:
    return form.substituted({v: forms.get(v, Form.of(v)) for v in form.terms})
