"""A function of one variable is one curve, however it is written."""

from collections.abc import Container, Mapping, Sequence
from dataclasses import replace
from functools import reduce
from typing import Any

from epsformer.numeric.rational import ONE, ZERO, Q
from epsformer.program.curves import Expression, Line, Sketch
from epsformer.program.curves.primitives import LOGARITHMS
from epsformer.program.form import Form
from epsformer.program.pairs import Pairs
from epsformer.program.rewrite import Inapplicable, Site
from epsformer.program.rules.parameters import read_form, read_index, read_list, read_names
from epsformer.program.steps import Step

MAX_STEPS = 512  # that one curve absorbs
MAX_FACTORS = 32

Steps = Mapping[Any, Step]
_OPEN = ("sum", "abs", "max", "min", "square", "product", "curve", "positive", "where")


def is_open(step: Step) -> bool:
    """Whether a rule may look into the step. One that the user named must stay a value."""
    return step.op in _OPEN and not (step.op == "sum" and step.detail is not None)


def behind(steps: Steps, form: Form, leaves: Container[Any]) -> list[Any]:
    """The open steps behind ``form``, short of ``leaves``, each after its operands."""
    found: dict[Any, None] = {}
    waiting = [(name, False) for name in sorted(form.terms)]
    while waiting:
        name, ready = waiting.pop()
        if ready:
            found[name] = None
        elif name not in found and name not in leaves and is_open(step := steps[name]):
            waiting += [(name, True), *((operand, False) for operand in sorted(step.operands))]
        if len(found) + len(waiting) > 4 * MAX_STEPS or len(found) > MAX_STEPS:
            raise Inapplicable(f"the expression has at most {MAX_STEPS} steps")
    return list(found)


def fuse(site: Site, *groups: Sequence[Any]) -> Form:
    """Σ c·step = F(u), if the steps depend on x only through the linear form u.

    F is the same expression, so it has the same value wherever that is defined. Each group is the
    number of an argument, the names of some of its terms, and u.
    """
    algebra, args = site.algebra, list(site.args)
    for index, terms, form in (read_list(site, group, 3) for group in groups):
        number, names = read_index(site, index, len(args)), read_names(site, terms)
        variable = read_form(site, form)
        site.require(variable.constant == 0, "the variable is linear")
        site.require(names and set(names) <= args[number].terms.keys(), "it has those terms")
        part = Form({name: args[number].terms[name] for name in names})
        scale, unit = algebra.normalise(part)
        absorbed = behind(algebra.steps, unit, variable.terms)
        curve = as_expression(algebra.steps, unit, variable)
        for name in absorbed:  # the curve must be defined in their place
            algebra.guarded.pop(name, None)
        source = algebra.source  # a sum is named after the step that reads it
        algebra.source = algebra.steps[names[0]].source if len(names) == 1 else source
        algebra.equal.append((part, fused := algebra.curve(curve, variable).scaled(scale)))
        args[number] += fused - part
        algebra.source = source
    return replace(site, args=tuple(args)).unchanged()


def as_expression(steps: Steps, form: Form, variable: Form) -> Expression:
    """``form`` as a function of ``variable``."""
    sketch, lines, pivot = Sketch(), dict[Any, Line](), min(variable.terms)

    def line(a: Form) -> Line:
        share = a.terms.get(pivot, ZERO) / variable.terms[pivot]
        rest = a - variable.scaled(share)
        if not rest.terms.keys() <= lines.keys():
            raise Inapplicable("the terms depend on the variable alone")
        parts = ((c, lines[name]) for name, c in rest.terms.items())
        return Line.combine((share, Line.of(0)), *parts, constant=rest.constant)

    for name in behind(steps, form, variable.terms):
        step = steps[name]
        args = list(map(line, step.args))
        if step.op == "curve":
            lines[name] = sketch.curve(step.detail, args[0])
        elif step.op == "product":
            lines[name] = sketch.product(*args)
        else:
            lines[name] = sketch.add(step.op, *args)
    try:
        return sketch.finish(line(form))
    except ValueError as limit:
        raise Inapplicable(str(limit)) from None


def factors(algebra: Pairs, forms: Sequence[Form], whole: Container[str]) -> tuple[Q, list[Form]]:
    """The product of ``forms`` as a constant and factors. Only products named ``whole`` remain."""
    scale, found, waiting = ONE, [], list(forms)
    while waiting:
        form = waiting.pop()
        inner = algebra.single(form)
        if inner and inner[1].op == "product" and min(form.terms) not in whole:
            scale, waiting = scale * inner[0], waiting + list(inner[1].args)
        else:
            found.append(form)
        if len(found) + len(waiting) > MAX_FACTORS:
            raise Inapplicable(f"the product has at most {MAX_FACTORS} factors")
    return scale, found


def regroup(site: Site, whole: Sequence[str], *groups: Sequence[int]) -> Form:
    """a·b·c·d = (a·c)·(b·d), and so on. The groups hold the number of each of `factors` once."""
    site.expect("product")
    algebra = site.algebra
    scale, found = factors(algebra, site.args, read_names(site, whole))
    numbers = sorted(read_index(site, k, len(found)) for g in groups for k in read_list(site, g))
    site.require(all(groups) and numbers == list(range(len(found))), "each factor is used once")
    products = (reduce(algebra.multiply, (found[k] for k in group)) for group in groups)
    return reduce(algebra.multiply, products).scaled(scale)


def distribute(site: Site, number: int, names: Sequence[str]) -> Form:
    """a·(b + c) = a·b + a·c, where b is the terms ``names`` of the argument ``number``."""
    site.expect("product")
    a, whole = site.args[1 - read_index(site, number, 2)], site.args[number]
    names = read_names(site, names)
    b = Form({v: c for v, c in whole.terms.items() if v in names})
    return site.algebra.multiply(a, b) + site.algebra.multiply(a, whole - b)


def split_logarithm(site: Site, number: int) -> Form:
    """log(a·b) = log(a) + log(b), if b > 0 throughout. ``number`` says which factor is b."""
    algebra, found = site.algebra, site.algebra.single(site.args[0]) if site.args else None
    site.require(site.op == "curve" and site.detail.name in LOGARITHMS, "the step is a logarithm")
    if found is None or found[1].op != "product":
        raise Inapplicable("its argument is a product")
    a, b = found[1].args[1 - read_index(site, number, 2)].scaled(found[0]), found[1].args[number]
    site.require(site.spans(b)[0].lo > 0, "one factor is positive")
    return algebra.curve(site.detail, a) + algebra.curve(site.detail, b)
