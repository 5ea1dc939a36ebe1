"""Comparisons, and choices between two values."""

from epsformer.program.curve import Curve
from epsformer.program.form import Form
from epsformer.program.rewrite import Inapplicable, Site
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
    """(p·[t > 0] + q) · c·t = pc·max(t, 0) + qc·t, which is continuous though [t > 0] is not."""
    site.expect("product")
    algebra = site.algebra
    for switch, factor in (site.args, site.args[::-1]):
        found = algebra.single(switch.linear)
        if found and found[1].op == "positive" and factor.terms:
            [t] = found[1].args
            (scale_t, unit_t), (scale, unit) = algebra.normalise(t), algebra.normalise(factor)
            if unit == unit_t:
                kink = algebra.maximum(t, Form()).scaled(found[0] * scale / scale_t)
                return kink + factor.scaled(switch.constant)
    raise Inapplicable("one factor compares the other with 0")


def as_sign(site: Site) -> Form:
    """[t > 0] = max(sign(t), 0)."""
    site.expect("positive")
    return site.algebra.maximum(site.algebra.curve(Curve("sign"), site.args[0]), Form())
