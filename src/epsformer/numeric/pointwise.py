"""Enclosures of the elementary functions at floats. None relies on the platform's libm.

A few values come from MPFR, correctly rounded. Long arrays use Taylor tables where those are
accurate, so the last few bits of an enclosure can depend on the length of the array.
"""

import functools
from collections.abc import Callable
from typing import Any

import gmpy2
import numpy as np
from flint import arb

from epsformer.numeric.functions import Array
from epsformer.numeric.interval import Interval, quietly
from epsformer.numeric.taylor import TaylorTable

TABLE_FROM = 1024  # entries
_SERIES: dict[str, Callable[..., Any]] = {
    **{name: lambda s, name=name: getattr(s, name)() for name in ("exp", "log", "erf", "erfc")},
    **{name: lambda s, name=name: getattr(s, name)() for name in ("sin", "cos", "tan")},
    "arcsin": lambda s: s.asin(),
    "arccos": lambda s: s.acos(),
    "arctan": lambda s: s.atan(),
    "expm1": lambda s: s.exp() - 1,
    "log2": lambda s: s.log() / arb(2).log(),
    "log10": lambda s: s.log() / arb(10).log(),
    "log1p": lambda s: (1 + s).log(),
    "sinh": lambda s: (s.exp() - (-s).exp()) / 2,
    "cosh": lambda s: (s.exp() + (-s).exp()) / 2,
    "tanh": lambda s: 1 - 2 / (1 + (2 * s).exp()) if s[0] < 0 else 2 / (1 + (-2 * s).exp()) - 1,
    "arcsinh": lambda s: (
        (s + (s * s + 1).sqrt()).log() if s[0] > 0 else -((s * s + 1).sqrt() - s).log()
    ),
    "arccosh": lambda s: (s + ((s - 1) * (s + 1)).sqrt()).log(),
    "arctanh": lambda s: ((1 + s).log() - (1 - s).log()) / 2,
    "cbrt": lambda s: (s.log() / 3).exp() if s[0] > 0 else -((-s).log() / 3).exp(),
    "pow": lambda s, p: (s.log() * p).exp(),
}


@quietly
def at(name: str, x: Array, *parameters: float) -> Interval:
    """Encloses the function ``name`` at each float; ``pow`` takes its exponent as a parameter."""
    flat = np.ravel(x)
    if flat.size < TABLE_FROM:
        lo, hi = _rounded(name, flat, parameters)
    else:
        lo, hi = _table(name, parameters).bounds(flat)
        rest = ~(np.isfinite(lo) & np.isfinite(hi))
        distinct, inverse = np.unique(flat[rest], return_inverse=True)
        lo[rest], hi[rest] = (end[inverse] for end in _rounded(name, distinct, parameters))
    return Interval(lo.reshape(np.shape(x)), hi.reshape(np.shape(x)))


@functools.lru_cache(maxsize=32)
def _table(name: str, parameters: tuple[float, ...]) -> TaylorTable:
    return TaylorTable(lambda s: _SERIES[name](s, *parameters))


def _rounded(name: str, x: Array, parameters: tuple[float, ...]) -> tuple[Array, Array]:
    """Rounds down to float64. The next float is above the value, unless ``rc`` says it is exact."""
    context = gmpy2.ieee(64)
    context.round = gmpy2.RoundDown
    function = getattr(context, name.replace("arc", "a"))
    results = [function(value, *parameters) for value in x.tolist()]
    lo = np.array([float(result) for result in results], np.float64)
    inexact = np.array([result.rc != 0 for result in results], bool)
    return lo, np.where(inexact, np.nextafter(lo, np.inf), lo)
