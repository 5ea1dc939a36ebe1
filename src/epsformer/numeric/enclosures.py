"""The range of a function over an interval, from its values at floats and its shape."""

import math
from collections.abc import Callable

import numpy as np
from flint import arb_series
from numpy.typing import NDArray

from epsformer.numeric import series
from epsformer.numeric.interval import Interval
from epsformer.numeric.pointwise import at
from epsformer.numeric.rounding import Array, sqrt_bounds

PI = Interval(math.pi, math.nextafter(math.pi, 4))
ROOT_HALF = Interval(*sqrt_bounds(np.array(0.5)))
_PER_PI = 1 / PI
_GELU_TURN, _GELU_LEAST = (-0.75179153, -0.75179152), -0.169971207479904  # around, below
_GAMMA_TURN, _GAMMALN_LEAST = (1.46163214, 1.46163215), -0.121486290535850
_ENTR_TURN, _ENTR_MOST = (0.36787944, 0.36787945), 0.367879441171443  # around, above


def between_ends(function: Callable[[Array], Interval], x: Interval) -> Interval:
    """The range of a monotone function whose domain is an interval."""
    if x.lo is x.hi:
        return function(x.lo)
    ends = function(np.stack([x.lo, x.hi]))
    return Interval(ends.lo.min(axis=0), ends.hi.max(axis=0))


def ends(name: str, function: series.Series | None, x: Interval) -> Interval:
    """The hull of the values of MPFR's function ``name`` at the two ends."""
    return between_ends(lambda t: at(name, function, t), x)


def with_turns(name: str, x: Interval) -> Interval:
    """cos(kπ) and sin((k + 1/2)π) are (-1)^k, and the latter points are the poles of tan."""
    values = ends(name, getattr(arb_series, name), x)
    turns = x * _PER_PI if name == "cos" else x * _PER_PI - 0.5
    first, wide = np.ceil(turns.lo), x.lo < x.hi
    one, two = wide & (first <= turns.hi), wide & (first + 1 <= turns.hi)
    if name == "tan":
        return values.only(~one)
    even = np.floor(first / 2) * 2 == first
    return Interval(
        np.where(two | (one & ~even), -1.0, values.lo),
        np.where(two | (one & even), 1.0, values.hi),
    )


def sqrt(x: Interval) -> Interval:
    return between_ends(lambda t: Interval(*sqrt_bounds(t)), x)


def normal_cdf(x: Interval) -> Interval:
    """Φ(x) = erfc(-x/√2)/2."""
    return (ends("erfc", arb_series.erfc, -x * ROOT_HALF) * 0.5).minimum(1.0)


def sigmoid(x: Interval) -> Interval:
    def value(t: Array) -> Interval:
        small = at("exp", arb_series.exp, -np.abs(t))
        return Interval.where(t < 0, small, 1.0) / (1 + small)

    return between_ends(value, x)


def log1p_series(t: arb_series) -> arb_series:
    return (1 + t).log()


def softplus(x: Interval) -> Interval:
    def value(t: Array) -> Interval:
        small = at("exp", arb_series.exp, -np.abs(t))
        return ends("log1p", log1p_series, small) + np.maximum(t, 0.0)

    return between_ends(value, x)


def gelu(x: Interval) -> Interval:
    """It falls to one minimum, then rises."""
    values = between_ends(lambda t: normal_cdf(Interval.point(t)) * t, x)
    return Interval(np.where(_meets(x, _GELU_TURN), _GELU_LEAST, values.lo), values.hi)


def entr(x: Interval) -> Interval:
    """-x·log x rises from 0 at 0 to one maximum, then falls."""
    values = between_ends(lambda t: at("log", arb_series.log, np.where(t == 0, 1.0, t)) * -t, x)
    return Interval(values.lo, np.where(_meets(x, _ENTR_TURN), _ENTR_MOST, values.hi))


def sinc(x: Interval) -> Interval:
    """It is even, and falls from 1 to 0 on [0, 1], where it is at least 1 - 2x²."""

    def quotient(t: Interval) -> Interval:
        return with_turns("sin", PI * t) / (PI * t)

    def value(t: Array) -> Interval:
        point = Interval.point(t)
        return Interval.where(t < 2.0**-30, (1 - 2 * point.square()).hull(1.0), quotient(point))

    size = x.abs()
    near, far = between_ends(value, size.minimum(1.0)), quotient(size.maximum(1.0))
    return Interval.where(size.hi <= 1, near, Interval.where(size.lo >= 1, far, near.hull(far)))


def sinc_slope(x: Interval, y: Interval) -> Interval:
    """(cos πx - y)/x. Near 0: the second derivative is -π² times the integral of u² cos πxu."""
    near = x * with_turns("cos", PI * x.hull(0.0)) * (PI.square() / -3)
    far = (with_turns("cos", PI * x) - y) / x
    return Interval(np.fmax(near.lo, far.lo), np.fmin(near.hi, far.hi))


def digamma(x: Interval) -> Interval:
    """It rises between the poles."""
    return ends("digamma", None, x).only(_between_poles(x))


def gammaln(x: Interval) -> Interval:
    """log |Γ| is convex between the poles, so it lies above its tangents at the ends."""
    values = ends("lgamma", series.gammaln, x).only(_between_poles(x))
    least = np.where(_meets(x, _GAMMA_TURN), _GAMMALN_LEAST, values.lo)
    if (negative := (x.hi < 0) & (x.lo < x.hi)).any():
        left, right = (Interval.point(end) for end in (x.lo, x.hi))
        falls, rises = digamma(left), digamma(right)
        tangents = np.fmax(
            (gammaln(left) + falls * (right - left)).lo,
            (gammaln(right) - rises * (right - left)).lo,
        )
        turns = negative & ~(falls.lo >= 0) & ~(rises.hi <= 0)  # next to 0, a slope overflows
        least = np.where(turns, np.minimum(tangents, least), least)
    return Interval(least, values.hi)


def gamma(x: Interval) -> Interval:
    """Its size is greatest at an end. It is least there too, unless `gammaln` turns."""
    values = ends("gamma", arb_series.gamma, x).only(_between_poles(x))
    turns = _meets(x, _GAMMA_TURN) | ((x.hi < 0) & (x.lo < x.hi))
    if not turns.any():
        return values
    least = np.maximum(at("exp", arb_series.exp, gammaln(x).lo).lo, 0.0)
    negative = (x.hi < 0) & (np.floor(x.lo) % 2 == 1)
    return Interval.where(turns, values.hull(np.where(negative, -least, least)), values)


def _between_poles(x: Interval) -> NDArray[np.bool_]:
    return (x.lo > 0) | (np.ceil(x.lo) > x.hi)


def _meets(x: Interval, turn: tuple[float, float]) -> NDArray[np.bool_]:
    return (x.lo <= turn[1]) & (x.hi >= turn[0]) & (x.lo < x.hi)
