"""The functions that NumPy lacks, in float64, with SciPy's values and no promise of accuracy."""

import math
from collections.abc import Callable

import numpy as np

from epsformer.numeric.rounding import Array


def _each(function: Callable[[float], float]) -> Callable[[Array], Array]:
    def each(x: Array) -> Array:
        x = np.asarray(x, np.float64)
        return np.fromiter(map(function, x.ravel().tolist()), np.float64, x.size).reshape(x.shape)

    return each


erf, erfc = _each(math.erf), _each(math.erfc)


@_each
def gamma(x: float) -> float:
    try:
        return math.gamma(x)
    except (ValueError, OverflowError):
        return math.nan if x <= -1 else math.copysign(math.inf, x)


@_each
def gammaln(x: float) -> float:
    try:
        return math.lgamma(x)
    except (ValueError, OverflowError):
        return math.inf


def sigmoid(x: Array) -> Array:
    small = np.exp(-np.abs(x))
    return np.where(x < 0, small, 1.0) / (1 + small)


def gelu(x: Array) -> Array:
    return 0.5 * x * erfc(-x / math.sqrt(2))


def softplus(x: Array) -> Array:
    return np.logaddexp(0.0, x)


def sech(x: Array) -> Array:
    small = np.exp(-np.abs(x))
    return 2 * small / (1 + small * small)


def entr(x: Array) -> Array:
    return np.where(x < 0, -np.inf, -x * np.log(np.where(x <= 0, 1.0, x)))
