"""L_p norms, kept as logarithms so that no power or volume overflows or underflows.

The norm over a union of disjoint sets is (Σ norm^p)^(1/p). All terms are non-negative, so each
operation here has a small relative error, given a log, exp and power that are within 1,000 ulps
(every certificate says so). `round_up` covers the sum of those errors once, at the end.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from epsformer.numeric.rational import Q
from epsformer.problem import Problem

Floats = NDArray[np.float64]

SLACK = 2.0**-24
TINY = 2.0**-1000  # anything positive counts as at least this, where floats are still precise


def exponent(problem: Problem) -> float:
    """p. No grid model has a worst-case bound."""
    return float(problem.norm)


def log(values: ArrayLike) -> Floats:
    """The logarithm of non-negative values; -inf at 0."""
    values = np.asarray(values, np.float64)
    with np.errstate(divide="ignore"):
        return np.log(np.where(values > 0, np.maximum(values, TINY), values))


def log_exact(value: Q) -> float:
    """The logarithm of a non-negative rational of any size."""
    return math.log(int(value.p)) - math.log(int(value.q)) if value else -math.inf


def combine(logs: ArrayLike, p: float, axis: int | None = None) -> Any:
    """log (Σ exp(logs)^p)^(1/p).

    >>> round(math.exp(combine(np.log([3e200, 4e200]), 2)) / 1e200, 9)
    5.0
    """
    logs = np.asarray(logs, np.float64)
    top = logs.max(axis=axis, keepdims=True, initial=-np.inf)
    top = np.where(np.isfinite(top), top, 0.0)
    with np.errstate(all="ignore"):
        return top.squeeze(axis) + np.log(np.exp(p * (logs - top)).sum(axis=axis)) / p


def combine_by(logs: Floats, group: NDArray[np.int64], groups: int, p: float) -> Floats:
    """(groups,): `combine` within each group."""
    top = np.full(groups, -np.inf)
    np.maximum.at(top, group, logs)
    top[~np.isfinite(top)] = 0.0
    with np.errstate(all="ignore"):
        return top + np.log(np.bincount(group, np.exp(p * (logs - top[group])), groups)) / p


def round_up(logarithm: float) -> float:
    """A float no smaller than the number whose computed logarithm this is."""
    if logarithm == -math.inf:
        return 0.0
    with np.errstate(over="ignore", under="ignore"):
        return float(np.maximum(np.exp(logarithm + SLACK), TINY))


def affine_norm(offset: Floats, slopes: Floats, p: float) -> Floats:
    """An upper bound on (E |a + Σ b_i U_i|^p)^(1/p), for independent U_i uniform on [-1, 1].

    ``offset`` (...) is |a| and ``slopes`` (..., entries) is |b|. With s = Σ b²/3, the second moment
    is a² + s and the fourth is a⁴ + 6a²s + 3s² - (2/15) Σ b⁴. The norm grows with p, and its log
    is convex in 1/p, so other p lie under the chords between p = 2, 4 and infinity.

    >>> round(float(affine_norm(np.zeros(()), np.ones(1), 4) ** 4), 9)
    0.2
    """
    top = offset + slopes.sum(axis=-1)
    scale = np.where(top > 0, top, 1.0)
    a2, b2 = (offset / scale) ** 2, (slopes / scale[..., None]) ** 2
    s = b2.sum(axis=-1) / 3
    second = np.sqrt(a2 + s)
    if p <= 2:
        return top * second
    fourth = (a2 * a2 + 6 * a2 * s + 3 * s * s - (b2 * b2).sum(axis=-1) * (2 / 15)) ** 0.25
    if p <= 4:
        return top * second ** (4 / p - 1) * fourth ** (2 - 4 / p)
    return top * fourth ** (4 / p)
