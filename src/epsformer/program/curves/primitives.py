"""A named function on a power series, and on an extent that may pass the edge of its domain."""

import math
from collections.abc import Callable

import numpy as np
from flint import arb, arb_series

from epsformer.numeric.functions import FUNCTIONS
from epsformer.numeric.interval import Interval
from epsformer.numeric.rational import exact
from epsformer.program.curve import Curve, Tabulated
from epsformer.program.curves.extent import EVERYTHING, INFINITY, Extent

LOGARITHMS = ("log", "log2", "log10")

Edge = tuple[float, Callable[[], arb]]
"""An end of a domain, and the function's limit there. A finite limit at a finite end is taken."""


def _edges(lo: float, at_lo: float, hi: float, at_hi: float, *, pi: bool = False) -> list[Edge]:
    def limit(value: float) -> Callable[[], arb]:
        return lambda: arb.pi() * value if pi else arb(value)

    return [(lo, limit(at_lo)), (hi, limit(at_hi))]


_INF = math.inf
_MONOTONE: dict[str, list[Edge]] = {
    **dict.fromkeys(("exp", "softplus"), _edges(-_INF, 0, _INF, _INF)),
    **dict.fromkeys(("sinh", "arcsinh"), _edges(-_INF, -_INF, _INF, _INF)),
    **dict.fromkeys(("tanh", "erf"), _edges(-_INF, -1, _INF, 1)),
    **dict.fromkeys(LOGARITHMS, _edges(0, -_INF, _INF, _INF)),
    "expm1": _edges(-_INF, -1, _INF, _INF),
    "log1p": _edges(-1, -_INF, _INF, _INF),
    "sigmoid": _edges(-_INF, 0, _INF, 1),
    "erfc": _edges(-_INF, 2, _INF, 0),
    "arctan": _edges(-_INF, -0.5, _INF, 0.5, pi=True),
    "arcsin": _edges(-1, -0.5, 1, 0.5, pi=True),
    "arccos": _edges(-1, 1, 1, 0, pi=True),
    "arccosh": _edges(1, 0, _INF, _INF),
    "arctanh": _edges(-1, -_INF, 1, _INF),
    "cosh": _edges(0, 1, _INF, _INF),  # of |t|
    "sech": _edges(0, 1, _INF, 0),  # of |t|
}


def series(curve: Curve, t: arb_series, values: Extent = EVERYTHING) -> arb_series | None:
    """The curve of ``t``, or None if it may be singular on the ball of t's constant term.

    A table takes the piece that holds the argument's ``values``.
    """
    p = curve.parameter
    try:
        if isinstance(curve, Tabulated):
            ends = [exact(end) for end in (float_below(values.lo), float_above(values.hi))]
            if (piece := curve.series.piece_of(*ends)) is None:
                return None
            result = curve.series.series(t, piece)
        elif curve.name == "base":
            result = (t * arb(p).log()).exp()
        elif curve.name != "power":
            if (function := FUNCTIONS[curve.name].series) is None:
                return None
            result = function(t)
        elif p == int(p) and abs(p) <= 64:
            result = (t if p >= 0 else t.inv()) ** int(abs(p))
        elif p == int(p) and t[0] < 0:
            result = ((-t).log() * p).exp() * (-1) ** (int(p) % 2)
        else:
            result = t.sqrt() if p == 0.5 else (t.log() * p).exp()
    except (ValueError, ArithmeticError):
        return None
    return result if result.prec >= t.prec and sum(result.coeffs(), arb(0)).is_finite() else None


def image(curve: Curve, t: Extent, near: arb | None = None) -> tuple[Extent | None, bool]:
    """The curve's values at those points of ``t`` where it is defined, and whether that is all.

    None if there are no such points. ``near`` is the enclosure that a series gave, if one did:
    then the curve is defined, and a better one is seldom worth its cost.
    """
    name, p = curve.name, curve.parameter
    within = FUNCTIONS[name].within if name in FUNCTIONS else None
    limits = EVERYTHING if within is None else Extent(arb(within[0]), arb(within[1]))
    if near is not None and near.rel_accuracy_bits() >= 1:
        return limits, True
    if name in ("power", "cbrt"):
        return _power(curve, t)
    if name == "base":
        return image(Curve("exp"), t.times(Extent.of(arb(p).log())))
    if name in _MONOTONE:
        return _monotone(curve, t.abs() if name in ("cosh", "sech") else t, _MONOTONE[name])
    if name == "entr" and t.lo < 0:
        return (None if t.hi < 0 else image(curve, Extent(arb(0), t.hi))[0]), False
    if near is not None:
        return limits, True
    with np.errstate(all="ignore"):
        values = curve.enclose(Interval(float_below(t.lo), float_above(t.hi)))
    if values.defined:
        return Extent(arb(float(values.lo)), arb(float(values.hi))), True
    return limits, not curve.partial


def float_below(end: arb) -> float:
    near = float(end)
    return near if arb(near) <= end else math.nextafter(near, -_INF)


def float_above(end: arb) -> float:
    return 0.0 - float_below(end.neg(exact=True))


def _power(curve: Curve, t: Extent) -> tuple[Extent | None, bool]:
    """Each side of 0 is monotone. The left is the right's mirror image, or is undefined."""
    p = curve.parameter
    if p == 0 and curve.name == "power":
        return Extent(arb(1), arb(1)), True
    edges = _edges(0, 0, _INF, _INF) if p >= 0 else _edges(0, _INF, _INF, 0)
    right, total = _monotone(curve, t, edges)
    if t.lo >= 0 or p != int(p):
        return right, total
    left = _monotone(curve, t.negated(), edges)[0]
    assert left is not None
    left = left.negated() if curve.name == "cbrt" or int(p) % 2 else left
    return (left if right is None else left.hull(right)), p >= 0 or bool(t.hi < 0)


def _monotone(curve: Curve, t: Extent, edges: list[Edge]) -> tuple[Extent | None, bool]:
    (start, at_start), (stop, at_stop) = ((arb(edge), limit()) for edge, limit in edges)
    closed = [
        bool(v.is_finite() or not e.is_finite()) for e, v in ((start, at_start), (stop, at_stop))
    ]
    if not (t.hi >= start if closed[0] else t.hi > start):
        return None, False
    if not (t.lo <= stop if closed[1] else t.lo < stop):
        return None, False
    total = (t.lo >= start if closed[0] else t.lo > start) and (
        t.hi <= stop if closed[1] else t.hi < stop
    )
    limits = [Extent.of(v) if v.is_finite() else Extent(v, v) for v in (at_start, at_stop)]

    def value(end: arb) -> Extent:
        if not start < end < stop:
            return limits[bool(end > start)]
        if (found := series(curve, arb_series([end], prec=1))) is not None:
            return Extent.of(found[0])
        if curve.name in ("exp", "expm1", "cosh", "sinh") and end > 1000:  # too large for Arb
            return Extent(end, INFINITY)
        return EVERYTHING

    return value(t.lo).hull(value(t.hi)).meet(limits[0].hull(limits[1])), bool(total)
