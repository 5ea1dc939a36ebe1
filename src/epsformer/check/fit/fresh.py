"""The points on which a fit is measured, and what they imply.

They are uniform on K, and drawn once the fit is fixed. If the error were above some level on a
share s of K, N points would all miss that part with probability (1 - s)^N. A compile may try
`DRAWS` fits, each on a draw of its own, so each gets that part of the risk.
"""

import math

import numpy as np

from epsformer.check.mesh.points import decide, uniform
from epsformer.errors import EpsformerError
from epsformer.formula.evaluate import evaluate
from epsformer.formula.graph import Graph
from epsformer.numeric.functions import Array
from epsformer.problem import Problem

DRAWS, RISK = 4, 0.01
FEWEST, MOST = 50, 1000  # points in a draw

_ROUNDS = 1024  # of candidates, where a condition cuts the box
_STREAM = 1 << 128  # apart from every other use of the seed


def fresh_points(problem: Problem, draw: int, count: int) -> Array:
    """(count, n, d): independent, uniform points of K. They depend on the seed alone."""
    found: list[Array] = []
    while sum(map(len, found)) < count:
        if len(found) == _ROUNDS:
            raise EpsformerError(
                "too few random points of the domain satisfy `where`; shrink the domain to fit it"
            )
        seed = _STREAM + (problem.seed * DRAWS + draw) * _ROUNDS + len(found)
        shares = uniform(seed, count, *problem.lo.shape)
        tries = np.clip(problem.lo * (1 - shares) + problem.hi * shares, problem.lo, problem.hi)
        found.append(tries[decide(problem, tries, tries)[0]])
    return np.concatenate(found)[:count]


def errors(fit: Graph, points: Array, values: Array) -> Array:
    """(count,): the fit's largest error at each point."""
    with np.errstate(over="ignore", invalid="ignore"):
        return np.asarray(np.abs(evaluate(fit, points) - values).max(axis=(1, 2)))


def larger_share(count: int) -> float:
    """At the confidence 1 - `RISK`, the share of K on which the error passes that of a draw.

    >>> round(larger_share(1000), 4)
    0.006
    """
    return -math.expm1(math.log(RISK / DRAWS) / count)
