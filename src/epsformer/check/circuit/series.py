"""Taylor series of the curves in ball arithmetic, and the distance of a polynomial from one."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from functools import cache

import numpy as np
from flint import arb, arb_mat, arb_poly, arb_series, fmpz_poly

from epsformer.check.circuit.rounding import OutOfRangeError
from epsformer.numeric.balls import ball_arithmetic
from epsformer.numeric.functions import JUMPS
from epsformer.numeric.interval import Interval
from epsformer.numeric.rational import Q, Span, down, exact, up
from epsformer.program.curve import Curve

ORDER = 14  # of the Taylor polynomials, and the most terms that a polynomial may have
PRECISION = 192

_VAST = arb(2) ** 2048  # it and its inverse lie far beyond the floats


def precise() -> AbstractContextManager[None]:
    """The context that everything here must run in."""
    return ball_arithmetic(PRECISION, ORDER + 1)


def upper(ball: arb) -> Q:
    """A bound on the size of a ball. Arb's exponents can be too long for any fraction."""
    size = ball.abs_upper()
    if not size < _VAST * _VAST:
        raise OutOfRangeError("a spline's values overflow")
    return (1 / _VAST if 0 < size * _VAST < 1 else size).fmpq()


def _odd(t: arb_series, positive: Callable[[arb_series], arb_series]) -> arb_series:
    """An odd function, from a formula that is accurate for positive arguments."""
    return -positive(-t) if t[0].mid() < 0 else positive(t)


def _tanh(t: arb_series) -> arb_series:
    return _odd(t, lambda t: 2 * (1 + (-2 * t).exp()).inv() - 1)


def _softplus(t: arb_series) -> arb_series:
    return (1 + t.exp()).log() if t[0].mid() < 0 else t + (1 + (-t).exp()).log()


SERIES: dict[str, Callable[[arb_series], arb_series]] = {
    "cbrt": lambda t: (t.log() / 3).exp(),
    "exp": arb_series.exp,
    "expm1": lambda t: t.exp() - 1,
    "log": arb_series.log,
    "log2": lambda t: t.log() / arb.const_log2(),
    "log10": lambda t: t.log() / arb.const_log10(),
    "log1p": lambda t: (1 + t).log(),
    "sin": arb_series.sin,
    "cos": arb_series.cos,
    "tan": arb_series.tan,
    "arcsin": arb_series.asin,
    "arccos": arb_series.acos,
    "arctan": arb_series.atan,
    "sinh": lambda t: (t.exp() - (-t).exp()) / 2,
    "cosh": lambda t: (t.exp() + (-t).exp()) / 2,
    "tanh": _tanh,
    "arcsinh": lambda t: _odd(t, lambda t: (t + (t * t + 1).sqrt()).log()),
    "arccosh": lambda t: (t + ((t - 1) * (t + 1)).sqrt()).log(),
    "arctanh": lambda t: ((1 + t).log() - (1 - t).log()) / 2,
    "erf": arb_series.erf,
    "sigmoid": lambda t: (1 + _tanh(t / 2)) / 2,
    "gelu": lambda t: t * (1 + (t / arb(2).sqrt()).erf()) / 2,
    "softplus": _softplus,
}


def taylor(curve: Curve, centre: arb, radius: arb) -> list[arb] | None:
    """Coefficients 0 to ORDER of s -> curve(centre + radius · s), or None near a singularity."""
    t, p = arb_series([centre, radius], prec=ORDER + 1), curve.parameter
    try:
        if curve.name in JUMPS:
            return None
        if curve.name == "base":
            series = (t * arb(p).log()).exp()
        elif curve.name != "power":
            series = SERIES[curve.name](t)
        elif p == int(p) and 0 <= p <= 64:
            series = t ** int(p)
        elif p == int(p) and centre < 0:
            series = ((-t).log() * p).exp() * (-1) ** (int(p) % 2)
        else:
            series = (t.log() * p).exp()
    except (ValueError, ZeroDivisionError):
        return None
    terms = [series[k] for k in range(ORDER + 1)]
    return terms if series.prec > ORDER and all(abs(term) < _VAST for term in terms) else None


@cache
def _to_chebyshev() -> arb_mat:
    """Maps monomial coefficients to Chebyshev coefficients."""
    rows = [[fmpz_poly.chebyshev_t(k)[j] for k in range(ORDER)] for j in range(ORDER)]
    return arb_mat(rows).inv()


def size(polynomial: arb_poly) -> Q:
    """A bound on |polynomial| over [-1, 1], where no Chebyshev polynomial exceeds 1."""
    if polynomial.length() > ORDER:
        raise ValueError(f"a spline's degree must be below {ORDER}")
    column = arb_mat(ORDER, 1, [polynomial[k] for k in range(ORDER)])
    return upper(sum(abs(term) for term in (_to_chebyshev() * column).entries()))


def distance(
    curve: Curve, polynomial: arb_poly, piece: Span, part: Span, goal: Q, splits: Iterator[int]
) -> Q:
    """A bound on |polynomial(s) - curve(t)| for t in ``part``, where s maps ``piece`` to [-1, 1].

    The curve must be continuous on ``part``. Subdividing stops at ``goal``, or once ``splits``
    is used up; neither can make the bound wrong.
    """
    worst, waiting = Q(0), [part]
    while waiting:
        span = waiting.pop()
        scale = 2 / piece.width if piece.width > 0 else Q(0)
        inner = arb_poly([arb((span.middle - piece.middle) * scale), arb(span.width / 2 * scale)])
        local = polynomial(inner)
        middle, radius = arb(span.middle), arb(span.width / 2)
        bounds, settled = [], False
        at_middle = taylor(curve, middle, radius)
        if at_middle and (over_span := taylor(curve, middle + arb(0, radius), radius)):
            remainder = upper(over_span[ORDER])  # Lagrange's
            bounds.append(size(local - arb_poly(at_middle[:ORDER])) + remainder)
            settled = remainder <= max(goal, *bounds) / 32
        if not settled:
            crude, play = _range_distance(curve, local, span)
            bounds.append(crude)
            settled = min(bounds) <= max(goal, worst) or play <= crude / 16
        if settled or next(splits, None) is None:
            worst = max(worst, min(bounds))
        else:
            waiting += [Span(span.lo, span.middle), Span(span.middle, span.hi)]
    return worst


def _range_distance(curve: Curve, polynomial: arb_poly, span: Span) -> tuple[Q, Q]:
    """The bound that the two ranges give, and the part of it that subdividing could remove."""
    values = curve.enclose(Interval(np.array([down(span.lo)]), np.array([up(span.hi)])))
    target = Span(exact(values.lo[0]), exact(values.hi[0]))
    play = size(polynomial - arb_poly([polynomial[0]])) + target.width / 2
    return upper(polynomial[0] - arb(target.middle)) + play, play
