"""Comparisons, and choices between two values."""

from typing import Any

from epsformer.numeric.rational import ONE
from epsformer.program.algebra import constant
from epsformer.program.curve import Curve
from epsformer.program.form import Form
from epsformer.program.pairs import Pairs
from epsformer.program.rewrite import Inapplicable, Site
from epsformer.program.rules.parameters import read_form
from epsformer.program.steps import POINTWISE


def blend(site: Site) -> Form:
    """where(t, a, b) = b + t·(a - b), for t in {0, 1}. Both branches must then be defined.

    One with a partial curve gets a step of its own, which no fusion looks into. Otherwise a point
    where only the other branch has a value could pass for a removable singularity.
    """
    site.expect("where")
    algebra, test = site.algebra, site.args[0]

    def sealed(branch: Form) -> Form:
        steps = (algebra.steps[name] for name in algebra.cone([branch], POINTWISE))
        partial = any(step.op == "curve" and step.detail.partial for step in steps)
        return algebra.record("sum", branch, detail="") if partial else branch

    a, b = map(sealed, site.args[1:])
    return b + algebra.multiply(test, a - b)


def as_kink(site: Site) -> Form:
    """(p·[t > 0] + q) · c·t = pc·max(t, 0) + qc·t, which is continuous though [t > 0] is not.

    A `where` is its last branch plus such a product, if its branches differ by c·t.
    """
    site.expect("product", "where")
    algebra, (first, second, *rest) = site.algebra, site.args
    base = rest[0] if rest else Form()
    for switch, factor in [(first, second - base), *[(second, first)] * (not rest)]:
        found = algebra.single(switch.linear)
        if found and found[1].op == "positive" and factor.terms:
            [t] = found[1].args
            (scale_t, unit_t), (scale, unit) = algebra.normalise(t), algebra.normalise(factor)
            if unit == unit_t:
                kink = algebra.maximum(t, Form()).scaled(found[0] * scale / scale_t)
                return base + kink + factor.scaled(switch.constant)
    raise Inapplicable("one factor compares the other with 0")


def as_sign(site: Site) -> Form:
    """[t > 0] = max(sign(t), 0)."""
    site.expect("positive")
    return site.algebra.maximum(site.algebra.curve(Curve("sign"), site.args[0]), Form())


def factor_branches(site: Site, *factors: Any) -> Form:
    """where(t, m·f + a, m·g + b) = m·where(t, f, g) + where(t, a, b), for each factor m in turn."""
    site.expect("where")
    algebra, (test, *rest), result = site.algebra, site.args, Form()
    for factor in (read_form(site, factor) for factor in factors):
        inner = []
        for k, branch in enumerate(rest):
            quotients = {name: cofactor(algebra, name, factor) for name in branch.terms}
            parts = [(branch.terms[v], q) for v, q in quotients.items() if q is not None]
            inner.append(Form.combine(parts))
            kept = {v: c for v, c in branch.terms.items() if quotients[v] is None}
            rest[k] = Form(kept, branch.constant)
        result += algebra.multiply(factor, algebra.where(test, *inner))
    return result + (algebra.where(test, *rest) if rest != [Form(), Form()] else Form())


def cofactor(algebra: Pairs, name: str, factor: Form) -> Form | None:
    """The step over ``factor``, if it is that factor, or a product with it."""
    step = algebra.steps[name]
    if factor == Form.of(name):
        return constant(ONE)
    if step.op == "product" and factor in step.args:
        return step.args[1 - step.args.index(factor)]
    return None
