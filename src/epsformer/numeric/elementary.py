"""The range of each of the graph's functions over an interval, rounded outward."""

import math

import numpy as np

from epsformer.numeric import series
from epsformer.numeric.enclosures import between_ends
from epsformer.numeric.functions import FUNCTIONS
from epsformer.numeric.interval import Interval, Operand, quietly
from epsformer.numeric.pointwise import at

_FEW_EXPONENTS = 16


def apply(name: str, x: Interval) -> Interval:
    """Encloses the function ``name`` of the table. Undefined if it is anywhere on the interval.

    >>> apply("cos", Interval(0, 4)), apply("log", Interval(0, 1))
    (Interval(-1.0, 1.0), Interval(nan, nan))
    """
    return FUNCTIONS[name].enclose(x)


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
        return between_ends(lambda x: at("pow", series.power, x, p), b)
    if p % 2 == 0:
        b = b.abs()
    if abs(p) > 8:
        return between_ends(lambda x: at("pow", series.power, x, p), b)
    return between_ends(lambda x: _small_power(Interval.point(x), int(p)), b)


def _small_power(x: Interval, p: int) -> Interval:
    if p < 0:
        return _small_power(1 / x, -p)
    if p == 1:
        return x
    half = _small_power(x, p // 2).square()
    return half * x if p % 2 else half
