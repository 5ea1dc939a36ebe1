"""Functions of each entry, spelled in the graph's operations."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from epsformer.formula.expression import Expr, constant, make
from epsformer.formula.library.arguments import condition, lift, members
from epsformer.numeric.functions import UNARY

ZERO, ONE = constant(0.0), constant(1.0)


def _unary(op: str) -> Callable[[Any], Expr]:
    return lambda x: make(op, [lift(x)])


def _binary(op: str) -> Callable[[Any, Any], Expr]:
    return lambda x1, x2: make(op, [lift(x1), lift(x2)])


_F = {name: _unary(name) for name in UNARY}
minimum, maximum, power = _binary("minimum"), _binary("maximum"), _binary("pow")
less, less_equal = _binary("less"), _binary("less_equal")


def add(x1: Any, x2: Any) -> Expr:
    """As in NumPy, the sum of two truth values is their "or"."""
    a, b = lift(x1), lift(x2)
    return maximum(a, b) if a.boolean and b.boolean else a + b


def square(x: Any) -> Expr:
    a = lift(x)
    return (a * a).typed(False)


def clip(a: Any, a_min: Any = None, a_max: Any = None, *, min: Any = None, max: Any = None) -> Expr:
    result = lift(a)
    for bound, unbounded, limit in (
        (min if a_min is None else a_min, -math.inf, maximum),
        (max if a_max is None else a_max, math.inf, minimum),
    ):
        if bound is not None and not (isinstance(bound, float) and bound == unbounded):
            result = limit(result, bound)
    return result


def logical_not(x: Any) -> Expr:
    return (ONE - condition(x)).typed(True)


def equal(x1: Any, x2: Any) -> Expr:
    return minimum(less_equal(x1, x2), less_equal(x2, x1))


def logaddexp(x1: Any, x2: Any) -> Expr:
    """One operand, plus a softplus. A constant goes outside, unless it is large enough to swamp
    the other operand there."""
    a, b = lift(x1), lift(x2)
    if a.value is not None:
        a, b = b, a
    if b.value is not None and not (np.abs(b.value) <= 64).all():
        a, b = b, a
    return b + _F["softplus"](a - b)


def arctan2(x1: Any, x2: Any) -> Expr:
    """By the half angle, so it is undefined on the cut: x1 = 0 with x2 <= 0."""
    y, x = lift(x1), lift(x2)
    return constant(2.0) * _F["arctan"](y / (_F["sqrt"](x * x + y * y) + x))


def polyval(p: Any, x: Any) -> Expr:
    first, *rest = members(p)
    point = lift(x)
    total = first if rest else first + ZERO * point
    for coefficient in rest:
        total = total * point + coefficient
    return total.typed(False)


def floor_divide(x1: Any, x2: Any) -> Expr:
    """Infinities are refused: NumPy's -1 // inf is -1, and not the floor of -1/inf."""
    a, b = lift(x1), lift(x2)
    if a.value is None or b.value is None:
        a, b = a.finite(), b.finite()
    return _F["floor"](a / b)


NAMES: dict[str, Callable[..., Any]] = {
    **{name: function for name, function in _F.items() if name != "neg"},
    **{f"a{name[3:]}": _F[name] for name in UNARY if name.startswith("arc")},
    "ln": _F["log"],
    "expit": _F["sigmoid"],
    "absolute": _F["abs"],
    "fabs": _F["abs"],
    "negative": _F["neg"],
    **dict.fromkeys(("positive", "conj", "conjugate"), lambda x: lift(x)),
    "add": add,
    "subtract": _binary("sub"),
    "multiply": _binary("mul"),
    "divide": _binary("div"),
    "true_divide": _binary("div"),
    "floor_divide": floor_divide,
    "remainder": lambda x1, x2: lift(x1) - floor_divide(x1, x2) * lift(x2),
    "mod": lambda x1, x2: lift(x1) - floor_divide(x1, x2) * lift(x2),
    **dict.fromkeys(("power", "pow", "float_power"), power),
    **dict.fromkeys(("minimum", "fmin"), minimum),
    **dict.fromkeys(("maximum", "fmax"), maximum),
    **dict.fromkeys(("arctan2", "atan2"), arctan2),
    **dict.fromkeys(("deg2rad", "radians"), lambda x: lift(x) * constant(math.pi / 180)),
    **dict.fromkeys(("rad2deg", "degrees"), lambda x: lift(x) * constant(180 / math.pi)),
    "square": square,
    "reciprocal": lambda x: ONE / lift(x),
    "exp2": lambda x: power(2.0, x),
    "hypot": lambda x1, x2: _F["sqrt"](square(x1) + square(x2)),
    "logaddexp": logaddexp,
    "ndtr": lambda x: _F["erfc"](lift(x) * constant(-math.sqrt(0.5))) * constant(0.5),
    "logit": lambda x: _F["log"](x) - _F["log"](ONE - lift(x)),
    "log_expit": lambda x: _F["neg"](_F["softplus"](_F["neg"](x))),
    "relu": lambda x: maximum(x, ZERO),
    "silu": lambda x: lift(x) * _F["sigmoid"](x),
    "clip": clip,
    "polyval": polyval,
    "less": less,
    "less_equal": less_equal,
    "greater": lambda x1, x2: less(x2, x1),
    "greater_equal": lambda x1, x2: less_equal(x2, x1),
    "equal": equal,
    "not_equal": lambda x1, x2: logical_not(equal(x1, x2)),
    **dict.fromkeys(("logical_not", "invert"), logical_not),
    **dict.fromkeys(
        ("logical_and", "bitwise_and"), lambda x1, x2: minimum(condition(x1), condition(x2))
    ),
    **dict.fromkeys(
        ("logical_or", "bitwise_or"), lambda x1, x2: maximum(condition(x1), condition(x2))
    ),
}
