"""Enclosures of the elementary functions at floats. None relies on the platform's libm.

A few values come from MPFR, correctly rounded. Long arrays use Taylor tables where those are
accurate, so the last few bits of an enclosure can depend on the length of the array.
"""

import functools
from collections.abc import Callable
from typing import Any

import gmpy2
import numpy as np

from epsformer.numeric.interval import Interval, quietly
from epsformer.numeric.rounding import Array
from epsformer.numeric.taylor import TaylorTable

TABLE_FROM = 1024  # entries


@quietly
def at(name: str, series: Callable[..., Any] | None, x: Array, *parameters: float) -> Interval:
    """Encloses MPFR's function ``name``, which has this Arb ``series``, at each float."""
    flat = np.ravel(x)
    if flat.size < TABLE_FROM or series is None:
        lo, hi = _rounded(name, flat, parameters)
    else:
        lo, hi = _table(series, parameters).bounds(flat)
        rest = ~(np.isfinite(lo) & np.isfinite(hi))
        distinct, inverse = np.unique(flat[rest], return_inverse=True)
        lo[rest], hi[rest] = (end[inverse] for end in _rounded(name, distinct, parameters))
    return Interval(lo.reshape(np.shape(x)), hi.reshape(np.shape(x)))


@functools.lru_cache(maxsize=48)
def _table(series: Callable[..., Any], parameters: tuple[float, ...]) -> TaylorTable:
    return TaylorTable(lambda s: series(s, *parameters))


def _rounded(name: str, x: Array, parameters: tuple[float, ...]) -> tuple[Array, Array]:
    """Rounds down to float64. The next float is above the value, unless ``rc`` says it is exact."""
    context = gmpy2.ieee(64)
    context.round = gmpy2.RoundDown
    function = getattr(context, name)
    results = [function(value, *parameters) for value in x.tolist()]
    if name == "lgamma":  # it comes with the sign of gamma
        results = [value for value, _ in results]
    lo = np.array([float(result) for result in results], np.float64)
    inexact = np.array([result.rc != 0 for result in results], bool)
    return lo, np.where(inexact, np.nextafter(lo, np.inf), lo)
