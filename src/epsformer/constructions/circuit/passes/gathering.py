"""Brings together the factors of one variable, so that a zero can cancel a pole or a jump."""

from collections.abc import Iterator
from contextlib import suppress

from epsformer.constructions.circuit.passes.rewriter import Option, Rewriter
from epsformer.constructions.circuit.passes.variables import (
    Key,
    Variables,
    has_pole,
    is_switch,
    key,
)
from epsformer.errors import EpsformerError
from epsformer.program.curve import EXP
from epsformer.program.curves.primitives import LOGARITHMS
from epsformer.program.form import Form
from epsformer.program.rewrite import Inapplicable, Site
from epsformer.program.rules.fusion import behind, factors
from epsformer.program.rules.parameters import form_parameter
from epsformer.program.steps import Step


def gather(rewriter: Rewriter) -> None:
    steps = rewriter.program.steps
    if not any(map(_is_singular, steps)):
        return
    if any(step.op == "curve" and step.detail.name in LOGARITHMS for step in steps):
        _split_logarithms(rewriter)
    known: list[Variables] = []

    def options(site: Site) -> Iterator[Option]:
        known[:] = known or [Variables(site.algebra.steps)]
        known[0].update()
        with suppress(Inapplicable):
            for find in (_factorings,) if site.op == "where" else (_regroupings, _distributions):
                yield from find(site, known[0])

    rewriter.apply(["product", "where"], options)


def _is_singular(step: Step) -> bool:
    return has_pole(step) or is_switch(step)


def _singular(variables: Variables, form: Form, variable: Key) -> bool:
    inside = behind(variables.steps, form, dict(variable))
    return any(_is_singular(variables.steps[name]) for name in inside)


def _regroupings(site: Site, variables: Variables) -> Iterator[Option]:
    """y·sin(x)/x is y times a curve. A product with no such factor stays whole, as in a softmax."""
    algebra = site.algebra
    every = factors(algebra, site.args, variables.of)[1]
    for variable in dict.fromkeys(variables.common([form]) for form in every):
        if not variable or variables.common(site.args) is not None:
            continue
        closed = {*variables.of, *dict(variable)}

        def belongs(form: Form, variable: Key = variable) -> bool:
            exponential = (found := algebra.single(form)) and found[1].detail == EXP
            return variables.common([form]) == variable and not exponential

        members = list(filter(belongs, factors(algebra, site.args, closed)[1]))
        if len(members) > 1 and any(_singular(variables, form, variable) for form in members):
            names = algebra.cone(site.args, ["product"])
            whole = [
                name
                for name in names
                if algebra.steps[name].op == "product"
                and (
                    name in closed
                    or not any(map(belongs, factors(algebra, [Form.of(name)], closed)[1]))
                )
            ]
            found = factors(algebra, site.args, whole)[1]
            rest = [[k] for k, form in enumerate(found) if not belongs(form)]
            yield ["regroup", whole, *rest, [k for k, form in enumerate(found) if belongs(form)]]


def _distributions(site: Site, variables: Variables) -> Iterator[Option]:
    """p·(log(p) - log(q)) is a curve of p, less a product."""
    for number in (0, 1):
        variable, whole = variables.common([site.args[1 - number]]), site.args[number]
        part = variables.groups(whole).get(variable or ())
        if variable and part and variables.common([whole]) != variable:
            inside = behind(variables.steps, part, dict(variable))
            if any(has_pole(variables.steps[name]) for name in inside):
                yield ["distribute", number, sorted(part.terms)]


def _factorings(site: Site, variables: Variables) -> Iterator[Option]:
    """where(p > 0, y·p·log(p), 0) is y times a curve, and needs no logarithm of 0."""
    steps, variable, found = site.algebra.steps, variables.common(site.args[:1]), []
    if not variable or variables.common(site.args) is not None:
        return
    for name in sorted({*site.args[1].terms, *site.args[2].terms}):
        if variables.common([Form.of(name)]) != variable:
            parts = steps[name].args if steps[name].op == "product" else ()
            others = [part for part in parts if variables.common([part]) != variable]
            found.append(others[0] if len(others) == 1 else Form.of(name))
    inside = behind(steps, site.args[1] - site.args[2], dict(variable))
    if any(has_pole(steps[name]) and variables.of.get(name) == variable for name in inside):
        distinct = [form for k, form in enumerate(found) if form not in found[:k]]
        yield ["factor_branches", *map(form_parameter, distinct)]


def _split_logarithms(rewriter: Rewriter) -> None:
    """In p·log(p/q), if p reaches 0."""
    steps, wanted = rewriter.program.steps, set()
    for step in (step for step in steps if step.op == "product"):
        for a, b in (step.args, step.args[::-1]):
            for index in (k for k in b.terms if steps[k].op == "curve"):
                inner = [steps[k] for k in steps[index].operands]
                if (
                    len(inner) == 1
                    and inner[0].op == "product"
                    and key(a) in map(key, inner[0].args)
                ):
                    wanted.add(index)

    def options(site: Site) -> Iterator[Option]:
        if site.index in wanted and (found := site.algebra.single(site.args[0])):
            with suppress(EpsformerError, Inapplicable):
                spans = site.spans(*found[1].args)
                yield from (["split_logarithm", k] for k in (0, 1) if spans[1 - k].lo <= 0)

    if wanted:
        rewriter.apply(["curve"], options)
