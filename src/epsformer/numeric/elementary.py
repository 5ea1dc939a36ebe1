"""The range of each of the graph's functions over an interval, rounded outward."""

import functools
import math
from collections.abc import Callable

import numpy as np

from epsformer.numeric.functions import FUNCTIONS, JUMPS, Array
from epsformer.numeric.interval import Interval, Operand, quietly
from epsformer.numeric.pointwise import at
from epsformer.numeric.rounding import sqrt_bounds

PI = Interval(math.pi, math.nextafter(math.pi, 4))
_PER_PI = 1 / PI
_ROOT_HALF = Interval(*sqrt_bounds(np.array(0.5)))
_GELU_TURN, _GELU_LEAST = (-0.75179153, -0.75179152), -0.169971207479904  # around, below
_RANGES = {
    **dict.fromkeys(("sin", "cos", "tanh", "erf"), (-1.0, 1.0)),
    **dict.fromkeys(("exp", "softplus", "arccos", "arccosh"), (0.0, math.inf)),
    **{"expm1": (-1.0, math.inf), "cosh": (1.0, math.inf), "sigmoid": (0.0, 1.0)},
}
_FEW_EXPONENTS = 16


@quietly
def apply(name: str, x: Interval) -> Interval:
    """Encloses the function ``name`` of graph.UNARY. Undefined if it is anywhere on the interval.

    >>> apply("cos", Interval(0, 4)), apply("log", Interval(0, 1))
    (Interval(-1.0, 1.0), Interval(nan, nan))
    """
    if name in ("neg", "abs"):
        return -x if name == "neg" else x.abs()
    if name in JUMPS:
        return x.map(FUNCTIONS[name].numpy)
    result = _between_ends(
        _AT.get(name) or functools.partial(at, name), x.abs() if name == "cosh" else x
    )
    if name in ("sin", "cos", "tan"):
        result = _with_turns(name, x, result)
    elif name == "gelu":  # it falls to one minimum, then rises
        turns = (x.lo <= _GELU_TURN[1]) & (x.hi >= _GELU_TURN[0]) & (x.lo < x.hi)
        result = Interval(np.where(turns, _GELU_LEAST, result.lo), result.hi)
    if name in _RANGES:
        least, most = _RANGES[name]
        result = Interval(np.maximum(result.lo, least), np.minimum(result.hi, most))
    return result


def normal_cdf(x: Interval) -> Interval:
    """Φ(x) = erfc(-x/√2)/2."""
    return (_between_ends(functools.partial(at, "erfc"), -x * _ROOT_HALF) * 0.5).minimum(1.0)


def _between_ends(function: Callable[[Array], Interval], x: Interval) -> Interval:
    """The range of a monotone function whose domain is an interval."""
    if x.lo is x.hi:
        return function(x.lo)
    ends = function(np.stack([x.lo, x.hi]))
    return Interval(ends.lo.min(axis=0), ends.hi.max(axis=0))


def _with_turns(name: str, x: Interval, ends: Interval) -> Interval:
    """cos(kπ) and sin((k + 1/2)π) are (-1)^k, and the latter points are the poles of tan."""
    turns = x * _PER_PI if name == "cos" else x * _PER_PI - 0.5
    first, wide = np.ceil(turns.lo), x.lo < x.hi
    one, two = wide & (first <= turns.hi), wide & (first + 1 <= turns.hi)
    if name == "tan":
        return ends.only(~one)
    even = np.floor(first / 2) * 2 == first
    return Interval(
        np.where(two | (one & ~even), -1.0, ends.lo), np.where(two | (one & even), 1.0, ends.hi)
    )


def _sigmoid(x: Array) -> Interval:
    small = at("exp", -np.abs(x))
    return Interval.where(x < 0, small, 1.0) / (1 + small)


_AT: dict[str, Callable[[Array], Interval]] = {
    "sqrt": lambda x: Interval(*sqrt_bounds(x)),
    "sigmoid": _sigmoid,
    "softplus": lambda x: apply("log1p", at("exp", -np.abs(x))) + np.maximum(x, 0.0),
    "gelu": lambda x: normal_cdf(Interval.point(x)) * x,
}


@quietly
def power(base: Operand, exponent: Operand) -> Interval:
    """Encloses base**exponent. A negative base needs an integer exponent, and 0**0 = 1.

    >>> power(Interval(-2, 1), 3), power(Interval(0, 4), 1.5)
    (Interval(-8.0, 1.0), Interval(0.0, 8.0))
    """
    b, e = Interval.point(base), Interval.point(exponent)
    shape = np.broadcast_shapes(b.shape, e.shape)
    b = b if b.shape == shape else b.map(lambda end: np.broadcast_to(end, shape))
    fixed = e.lo == e.hi
    values = np.unique(e.lo[fixed])
    if len(values) == 1 and fixed.all():
        return _fixed_power(b, float(values[0]))
    if len(values) > _FEW_EXPONENTS:  # then only those that the general rule cannot do
        needed = fixed & (e.lo == np.floor(e.lo)) & (b.lo < 0)
        values = np.unique(np.broadcast_to(e.lo, shape)[needed])
    result = _general_power(b, e)
    lo, hi = result.lo.copy(), result.hi.copy()
    for value in values.tolist():
        chosen = np.broadcast_to(fixed & (e.lo == value), shape)
        part = _fixed_power(b[chosen], value)
        lo[chosen], hi[chosen] = part.lo, part.hi
    return Interval(lo, hi)


def _general_power(b: Interval, e: Interval) -> Interval:
    """exp(e·log b). For b from 0 and e >= 0, the greatest power is one of the greatest b."""
    from_zero = (b.lo == 0) & (e.lo >= 0)
    top = np.where(b.hi > 0, b.hi, 1.0)
    result = apply("exp", e * apply("log", Interval.where(from_zero, top, b)))
    most = np.where((b.hi == 0) & (e.lo > 0), 0.0, result.hi)
    return Interval.where(from_zero, Interval(0.0, most), result)


def _fixed_power(b: Interval, p: float) -> Interval:
    if p == 0:
        return Interval.point(np.ones(b.shape)).only(b.defined)
    if p == 0.5:
        return apply("sqrt", b)
    if p < 0:
        b = b.only((b.lo > 0) | (b.hi < 0))
    if p != math.floor(p):
        return _between_ends(lambda x: at("pow", x, p), b)
    if p % 2 == 0:
        b = b.abs()
    if abs(p) > 8:
        return _between_ends(lambda x: at("pow", x, p), b)
    return _between_ends(lambda x: _small_power(Interval.point(x), int(p)), b)


def _small_power(x: Interval, p: int) -> Interval:
    if p < 0:
        return _small_power(1 / x, -p)
    if p == 1:
        return x
    half = _small_power(x, p // 2).square()
    return half * x if p % 2 else half
