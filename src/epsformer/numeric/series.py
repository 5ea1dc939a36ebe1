"""Functions on Arb's power series, where Arb has none of its own.

The constant term may be a wide ball. Where a function is not smooth on it, the result is not
finite, or the call raises ValueError or ZeroDivisionError.
"""

import math
from collections.abc import Callable

from flint import arb, arb_poly, arb_series

Series = Callable[[arb_series], arb_series]
_SINC_TERMS = 60  # beyond those asked for


def odd(positive: Series) -> Series:
    """An odd function, from a formula that is accurate for positive arguments."""
    return lambda t: -positive(-t) if t[0].mid() < 0 else positive(t)


tanh = odd(lambda t: 2 * (1 + (-2 * t).exp()).inv() - 1)


def softplus(t: arb_series) -> arb_series:
    return (1 + t.exp()).log() if t[0].mid() < 0 else t + (1 + (-t).exp()).log()


def sech(t: arb_series) -> arb_series:
    small = (t if t[0].mid() < 0 else -t).exp()
    return 2 * small * (1 + small * small).inv()


def gammaln(t: arb_series) -> arb_series:
    """log |Γ(t)|."""
    if t[0] > 0:
        return t.lgamma()
    gamma = t.gamma()
    return (gamma if gamma[0] > 0 else -gamma).log()


def sinc(t: arb_series) -> arb_series:
    """sin(πt)/(πt). Near 0 it is Maclaurin's polynomial of N terms: the N-th derivative is at
    most π^N, so at c the k-th coefficient is off by at most π^N |c|^(N - k) / ((N - k)! k!)."""
    c, pi = t[0], arb.pi()
    if not abs(c) < 2:
        return t.sin_pi() * (t * pi).inv()
    count = t.prec + _SINC_TERMS
    polynomial = arb_poly(
        [0 if j % 2 else (-1) ** (j // 2) * pi**j / math.factorial(j + 1) for j in range(count)]
    )
    shifted = polynomial(arb_poly([c.mid(), 1]))(arb_poly([arb(0, c.rad()), 1]))
    step = arb_series([0, *t.coeffs()[1:]], prec=t.prec)
    total = arb_series([], prec=t.prec)
    for k in reversed(range(t.prec)):
        scale = pi**count / (math.factorial(count - k) * math.factorial(k))
        total = total * step + (shifted[k] + scale * c.abs_upper() ** (count - k) * arb(0, 1))
    return total


def power(t: arb_series, exponent: float) -> arb_series:
    """For t > 0."""
    return (t.log() * exponent).exp()
