"""A jump times a factor that is 0 at the jump is a kink: (t > 0)·t = max(t, 0).

So ``where(x > 0, x, 0.1*x)`` is continuous, though its comparison is not.
"""

from epsformer.numeric.rational import ONE
from epsformer.program.algebra import Algebra
from epsformer.program.curve import Curve
from epsformer.program.form import Form


def multiply(algebra: Algebra, a: Form, b: Form) -> Form:
    """a · b. If one is p·(t > 0) + q and the other c·t, that is pc·max(t, 0) + qc·t."""
    for switch, factor in ((a, b), (b, a)):
        if factor.terms and (t := _tested(algebra, switch)) is not None:
            (scale_t, unit_t), (scale, unit) = algebra.normalise(t), algebra.normalise(factor)
            if unit == unit_t:
                [p] = switch.terms.values()
                kink = algebra.maximum(t, Form()).scaled(p * scale / scale_t)
                return kink + factor.scaled(switch.constant)
    return algebra.multiply(a, b)


def _tested(algebra: Algebra, switch: Form) -> Form | None:
    """t, if the one step of ``switch`` is t > 0, which `Algebra.less` spells max(sign(t), 0)."""
    outer = algebra.single(switch.linear)
    if outer is None or outer[1].op != "max" or outer[1].args[1] != Form():
        return None
    inner = algebra.single(outer[1].args[0])
    if inner is None or inner[0] != ONE or inner[1].detail != Curve("sign"):
        return None
    return inner[1].args[0] if inner[1].args[0].terms else None
