"""The one table of the graph's functions of one operand."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
from flint import arb, arb_series

from epsformer.numeric import enclosures, floats, series
from epsformer.numeric.enclosures import PI, ends, sqrt, with_turns
from epsformer.numeric.interval import Interval, quietly
from epsformer.numeric.rounding import Array
from epsformer.numeric.series import Series, odd

__all__ = ["FUNCTIONS", "JUMPS", "UNARY", "Array", "Function"]

Slope = Callable[[Interval, Interval], Interval]
_UNIT, _POSITIVE = (-1.0, 1.0), (0.0, math.inf)


@dataclass(frozen=True)
class Function:
    """A function f of one real variable.

    Attributes:
        numpy: f at each entry of an array, with no promise of accuracy.
        bounds: encloses f over intervals, before `within` narrows that. Call `enclose`.
        slope: from x and f(x), encloses f's difference quotients within x; None if f jumps.
        series: f on Arb's power series, as in `numeric.series`; None at a kink or a jump.
        partial: whether f is undefined somewhere on the real line.
        within: limits on all of f's values.
    """

    numpy: Callable[[Array], Array]
    bounds: Callable[[Interval], Interval]
    slope: Slope | None = None
    series: Series | None = None
    partial: bool = False
    within: tuple[float, float] | None = None

    @quietly
    def enclose(self, x: Interval) -> Interval:
        """The range over each interval, rounded outward. Undefined if f is anywhere on it."""
        y = self.bounds(x)
        if self.within is None:
            return y
        return Interval(np.maximum(y.lo, self.within[0]), np.minimum(y.hi, self.within[1]))


def _monotone(
    name: str,
    slope: Slope,
    series: Series,
    is_partial: bool = False,
    within: tuple[float, float] | None = None,
) -> Function:
    """A function that MPFR has. NumPy has it too, or else `floats` does."""
    bounds = partial(ends, name.replace("arc", "a"), series)
    numpy = getattr(floats, name, None) or getattr(np, name)
    return Function(numpy, bounds, slope, series, is_partial, within)


def _range(name: str, x: Interval | float) -> Interval:
    return FUNCTIONS[name].enclose(Interval.point(x))


def _bell(x: Interval) -> Interval:
    """The slope of erf."""
    return _range("exp", -x.square()) * (2 / sqrt(PI))


def _cosh(t: arb_series) -> arb_series:
    return (t.exp() + (-t).exp()) / 2


def _sides(x: Interval, y: Interval) -> Interval:
    return Interval(np.where(x.lo < 0, -1, 1), np.where((x.hi > 0) | (x.lo >= 0), 1, -1))


# fmt: off
FUNCTIONS: dict[str, Function] = {
    "neg": Function(np.negative, Interval.__neg__, lambda x, y: Interval(-1, -1), lambda t: -t),
    "abs": Function(np.abs, Interval.abs, _sides),
    "sqrt": Function(np.sqrt, sqrt, lambda x, y: 0.5 / y, arb_series.sqrt, True),
    "cbrt": _monotone(
        "cbrt", lambda x, y: 1 / (3 * y.square()), odd(lambda t: (t.log() / 3).exp())),
    "exp": _monotone("exp", lambda x, y: y, arb_series.exp, within=_POSITIVE),
    "expm1": _monotone("expm1", lambda x, y: y + 1, lambda t: t.exp() - 1, within=(-1.0, math.inf)),
    "log": _monotone("log", lambda x, y: 1 / x, arb_series.log, True),
    "log2": _monotone(
        "log2", lambda x, y: 1 / (x * _range("log", 2)),
        lambda t: t.log() / arb.const_log2(), True),
    "log10": _monotone(
        "log10", lambda x, y: 1 / (x * _range("log", 10)),
        lambda t: t.log() / arb.const_log10(), True),
    "log1p": _monotone("log1p", lambda x, y: 1 / (1 + x), enclosures.log1p_series, True),
    "sin": Function(
        np.sin, partial(with_turns, "sin"), lambda x, y: _range("cos", x), arb_series.sin,
        within=_UNIT),
    "cos": Function(
        np.cos, partial(with_turns, "cos"), lambda x, y: -_range("sin", x), arb_series.cos,
        within=_UNIT),
    "tan": Function(
        np.tan, partial(with_turns, "tan"), lambda x, y: 1 + y.square(), arb_series.tan, True),
    "arcsin": _monotone("arcsin", lambda x, y: 1 / sqrt(1 - x.square()), arb_series.asin, True),
    "arccos": _monotone(
        "arccos", lambda x, y: -1 / sqrt(1 - x.square()), arb_series.acos, True, _POSITIVE),
    "arctan": _monotone("arctan", lambda x, y: 1 / (1 + x.square()), arb_series.atan),
    "sinh": _monotone("sinh", lambda x, y: _range("cosh", x), lambda t: (t.exp() - (-t).exp()) / 2),
    "cosh": Function(
        np.cosh, lambda x: ends("cosh", _cosh, x.abs()), lambda x, y: _range("sinh", x), _cosh,
        within=(1.0, math.inf)),
    "tanh": _monotone("tanh", lambda x, y: 1 - y.square(), series.tanh, within=_UNIT),
    "sech": Function(
        floats.sech, lambda x: ends("sech", series.sech, x.abs()),
        lambda x, y: -y * _range("tanh", x), series.sech, within=(0.0, 1.0)),
    "arcsinh": _monotone(
        "arcsinh", lambda x, y: 1 / sqrt(x.square() + 1),
        odd(lambda t: (t + (t * t + 1).sqrt()).log())),
    "arccosh": _monotone(
        "arccosh", lambda x, y: 1 / sqrt(x.square() - 1),
        lambda t: (t + ((t - 1) * (t + 1)).sqrt()).log(), True, _POSITIVE),
    "arctanh": _monotone(
        "arctanh", lambda x, y: 1 / (1 - x.square()),
        lambda t: ((1 + t).log() - (1 - t).log()) / 2, True),
    "erf": _monotone("erf", lambda x, y: _bell(x), arb_series.erf, within=_UNIT),
    "erfc": _monotone("erfc", lambda x, y: -_bell(x), arb_series.erfc, within=(0.0, 2.0)),
    "sigmoid": Function(
        floats.sigmoid, enclosures.sigmoid, lambda x, y: 0.25 - (y - 0.5).square(),
        lambda t: (1 + series.tanh(t / 2)) / 2, within=(0.0, 1.0)),
    "gelu": Function(
        floats.gelu, enclosures.gelu,
        lambda x, y: enclosures.normal_cdf(x) + x * _range("exp", x.square() * -0.5) / sqrt(2 * PI),
        lambda t: t * (1 + (t / arb(2).sqrt()).erf()) / 2),
    "softplus": Function(
        floats.softplus, enclosures.softplus, lambda x, y: _range("sigmoid", x), series.softplus,
        within=_POSITIVE),
    "sinc": Function(np.sinc, enclosures.sinc, enclosures.sinc_slope, series.sinc, within=_UNIT),
    "entr": Function(
        floats.entr, enclosures.entr, lambda x, y: -1 - _range("log", x),
        lambda t: -t * t.log(), True),
    "gamma": Function(
        floats.gamma, enclosures.gamma, lambda x, y: y * enclosures.digamma(x),
        arb_series.gamma, True),
    "gammaln": Function(
        floats.gammaln, enclosures.gammaln, lambda x, y: enclosures.digamma(x),
        series.gammaln, True),
    "sign": Function(np.sign, lambda x: x.map(np.sign)),
    "floor": Function(np.floor, lambda x: x.map(np.floor)),
    "ceil": Function(np.ceil, lambda x: x.map(np.ceil)),
}
# fmt: on
UNARY = tuple(FUNCTIONS)
JUMPS = tuple(name for name in UNARY if FUNCTIONS[name].slope is None)
