"""Branches that meet where their test changes, in any number of variables."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from epsformer.numeric.rational import ONE, ZERO, Q
from epsformer.program.algebra import constant
from epsformer.program.cells import interval_of
from epsformer.program.curve import Curve
from epsformer.program.curves import Expression, dag_of
from epsformer.program.curves.cover import cell
from epsformer.program.form import Form
from epsformer.program.pairs import Pairs
from epsformer.program.rewrite import Inapplicable, Site
from epsformer.program.rules.fusion import behind
from epsformer.program.steps import Step

MAX_TERMS = 256  # of a polynomial that is multiplied out
SIGN = Curve("sign")


def is_sign(step: Step) -> bool:
    return step.op == "positive" or (step.op == "curve" and step.detail == SIGN)


def join_branches(site: Site, *joins: Sequence[Any]) -> Form:
    """`joined`, in turn for each number of an argument, switch and pivot."""
    args = list(site.args)
    for number, switch, pivot in joins:
        site.require(number in range(len(args)), "the step has that argument")
        args[number] = joined(site, args[number], switch, pivot)
    return replace(site, args=tuple(args)).unchanged()


def joined(site: Site, whole: Form, switch: str, pivot: str) -> Form:
    """F = f(max(d, 0)) + g(min(d, 0)) - f(0) + [d > 0]·(f(0) - g(0)), with no jump if f(0) = g(0).

    F is ``whole``, and ``switch`` is [d > 0] or sign(d). F is f where d > 0, and g where d < 0.
    Both are read as functions of d, by solving for the term ``pivot`` of d.
    """
    algebra = site.algebra
    site.require(switch in algebra.steps and is_sign(algebra.steps[switch]), "there is a switch")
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
    normal = _Polynomials(algebra)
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
            source, algebra.source = algebra.source, step.source
            forms[name], algebra.source = algebra.make(step.op, args, step.detail), source
        return _substituted(part, forms)

    meeting, _ = branch(1, Form()), branch(low, Form())
    for name in changed - {pivot}:
        algebra.guarded.pop(name, None)
    excess = algebra.maximum(d, Form())
    sides = branch(1, excess) + branch(low, d - excess) - meeting
    return whole - part + sides + algebra.positive(d).scaled(gap.terms.get((), ZERO))


def _readers(algebra: Pairs, steps: Sequence[str], names: set[str]) -> set[str]:
    """``names``, and those of ``steps`` that depend on one of them."""
    for name in steps:
        if not names.isdisjoint(algebra.steps[name].operands):
            names.add(name)
    return names


def _substituted(form: Form, forms: Mapping[str, Form]) -> Form:
    return form.substituted({v: forms.get(v, Form.of(v)) for v in form.terms})


class _Polynomials:
    """Forms multiplied out. The result's variables are monomials: ascending tuples of atoms.

    Equal results have equal values wherever both are defined.
    """

    def __init__(self, algebra: Pairs) -> None:
        self.algebra = algebra
        self._atoms: dict[Hashable, int] = {}
        self._squares: dict[int, Form] = {}  # |a| -> a²

    def of(self, form: Form, given: Mapping[str, Form]) -> Form:
        """``form``, with some steps replaced."""
        known = {name: self.of(value, {}) for name, value in given.items()}

        def expanded(a: Form) -> Form:
            parts = ((c, known[v] if v in known else self._atom(v)) for v, c in a.terms.items())
            return Form.combine([*parts, (a.constant, Form.of(()))])

        for name in behind(self.algebra.steps, form, given):
            step = self.algebra.steps[name]
            known[name] = self._step(step, list(map(expanded, step.args)))
        return expanded(form)

    def _atom(self, key: Hashable) -> Form:
        return Form.of((self._atoms.setdefault(key, len(self._atoms)),))

    def _step(self, step: Step, args: list[Form]) -> Form:
        if step.op in ("square", "product"):
            return self._product(args[0], args[-1])
        if step.op == "where":
            return args[2] + self._product(args[0], args[1] - args[2])
        if step.op == "sum" or (step.op in ("max", "min") and args[0] == args[1]):
            return args[0]
        if all(set(a.terms) <= {()} for a in args):
            value = _constant(step, [a.terms.get((), ZERO) for a in args])
            if value is not None:
                return Form.of(()).scaled(value)
        atom = self._atom((step.op, step.detail, *(frozenset(a.terms.items()) for a in args)))
        if step.op == "abs":
            self._squares[next(iter(atom.terms))[0]] = self._product(args[0], args[0])
        return atom

    def _product(self, a: Form, b: Form) -> Form:
        if len(a.terms) * len(b.terms) > MAX_TERMS:
            raise Inapplicable("the branches are short when multiplied out")
        parts = []
        for left, c in a.terms.items():
            for right, k in b.terms.items():
                twice = [atom for atom in left if atom in right and atom in self._squares]
                term = Form.of(tuple(sorted(v for v in left + right if v not in twice)))
                if len(left + right) > MAX_TERMS:
                    raise Inapplicable("the branches are short when multiplied out")
                for atom in twice:
                    term = self._product(term, self._squares[atom])
                parts.append((c * k, term))
        return Form.combine(parts)


def _constant(step: Step, args: list[Q]) -> Q | None:
    """The step's value on constants, if that is known exactly."""
    if step.op != "curve":
        a, b = args[0], args[-1]
        values = {"abs": abs(a), "max": max(a, b), "min": min(a, b)}
        return values.get(step.op, ONE if a > 0 else ZERO)
    found = cell(dag_of(step.detail), args[0], args[0], args[0])
    exact = found.error == 0 and not found.doubt
    value = found.polynomial[0]
    return value.fmpq() if exact and (value == 0 or 2.0**-1000 < abs(value) < 2.0**1000) else None
