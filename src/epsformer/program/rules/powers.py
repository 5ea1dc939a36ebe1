"""Powers, roots and cusps."""

from itertools import pairwise

from epsformer.program.algebra import RECIPROCAL, Algebra, constant, total
from epsformer.program.curve import Curve
from epsformer.program.curves import dag_of
from epsformer.program.curves.cover import cell
from epsformer.program.form import Form
from epsformer.program.rewrite import Inapplicable, Site
from epsformer.program.rules.parameters import read_rational


def flip_power(site: Site) -> Form:
    """1/a^p = a^-p, for p > 0."""
    site.require(site.op == "curve" and site.detail == RECIPROCAL, "the step is a reciprocal")
    if (result := flipped(site.algebra, site.args[0])) is None:
        raise Inapplicable("the argument is a positive power")
    return result


def split_cube_root(site: Site) -> Form:
    """cbrt(a) = cbrt(max(a, 0)) - cbrt(max(-a, 0)). Each half is steep at an end of its range."""
    site.require(site.op == "curve" and site.detail == Curve("cbrt"), "the step is a cube root")
    return cube_root(site.algebra, site.args[0])


def flipped(algebra: Algebra, a: Form) -> Form | None:
    """1/a as one curve, if a is a multiple of a positive power."""
    if inner := algebra.single(a):
        factor, step = inner
        if step.op == "curve" and step.detail.name == "power" and step.detail.parameter > 0:
            inverse = Curve("power", -step.detail.parameter)
            return algebra.curve(inverse, step.args[0]).scaled(1 / factor)
    return None


def cube_root(algebra: Algebra, a: Form) -> Form:
    halves = [algebra.curve(Curve("cbrt"), algebra.maximum(half, Form())) for half in (a, -a)]
    return halves[0] - halves[1]


def split_curve(site: Site, *places: str) -> Form:
    """F(a) = F(min(a, c)) + F(max(a, c)) - F(c), for each of the ascending ``places`` c in turn."""
    site.expect("curve")
    algebra, curve, [a] = site.algebra, site.detail, site.args
    cuts = [read_rational(site, place) for place in places]
    site.require(cuts and all(b < c for b, c in pairwise(cuts)), "the places ascend")
    site.require(not any(cell(dag_of(curve), c, c, c).doubt for c in cuts), "F has a value at each")
    result = -total(algebra.curve(curve, constant(c)) for c in cuts)
    for low, high in pairwise([None, *cuts, None]):
        part = a if low is None else constant(low) + algebra.maximum(a.shifted(-low), Form())
        if high is not None:
            part = constant(high) - algebra.maximum(constant(high) - part, Form())
        result += algebra.curve(curve, part)
    return result
