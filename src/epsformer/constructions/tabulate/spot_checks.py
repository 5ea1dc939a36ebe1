"""Refusing a claim about a black box that its own values contradict. Passing proves nothing."""

from collections.abc import Callable

import numpy as np

from epsformer.constructions.tabulate.calls import Array
from epsformer.errors import EpsformerError
from epsformer.problem import Problem
from epsformer.problem.values import shown_point

PERMUTED_POINTS = 16
NOISE = 1e-9  # differences below this share of the largest value are put down to rounding
ALL_PAIRS = 256  # points that are each compared with every other of them


def check_equivariance(
    problem: Problem, points: Array, values: Array, function: Callable[[Array], Array]
) -> None:
    """Refuse unless permuting the tokens of some ``points`` permutes their ``values``.

    A swap and a rotation generate all permutations, so those two are tried. Nothing is called
    for a problem with positions or with a graph, whose symmetry is proved.
    """
    n = problem.tokens
    if problem.positions or problem.graph is not None or n == 1 or not len(points):
        return
    chosen = np.random.default_rng(problem.seed).permutation(len(points))[:PERMUTED_POINTS]
    swap, rotation = (1, 0, *range(2, n)), (*range(1, n), 0)
    for order in map(list, sorted({swap, rotation})):
        expected, actual = values[chosen][:, order], function(points[chosen][:, order])
        gaps = np.abs(actual - expected).max(axis=(1, 2))
        worst = int(gaps.argmax())
        if gaps[worst] > NOISE * np.abs(values).max():
            x = points[chosen[worst]]
            raise EpsformerError(
                f"positions=False needs an equivariant function, but f({shown_point(x)}) = "
                f"{shown_point(values[chosen[worst]])} and f({shown_point(x[order])}) = {shown_point(actual[worst])}, "
                f"not {shown_point(expected[worst])}. Leave positions out, or pass positions=True"
            )


def check_lipschitz(problem: Problem, points: Array, values: Array) -> None:
    """Refuse if two ``points`` have max|f(x) - f(y)| > lipschitz · max|x - y|.

    Compared are neighbours along each axis, which on a grid are adjacent cells, and all pairs
    of a seeded selection.
    """
    if problem.basis != "assumed" or len(points) < 2:
        return
    flat = points.reshape(len(points), -1)
    for axis in range(flat.shape[1]):
        order = np.lexsort(np.roll(flat, -axis, axis=1).T)
        _compare(problem, points, values, order[:-1], order[1:])
    chosen = np.random.default_rng(problem.seed).permutation(len(points))[:ALL_PAIRS]
    first, second = np.triu_indices(len(chosen), 1)
    _compare(problem, points, values, chosen[first], chosen[second])


def _compare(
    problem: Problem, points: Array, values: Array, first: np.ndarray, second: np.ndarray
) -> None:
    assert problem.lipschitz is not None
    run = np.abs(points[first] - points[second]).max(axis=(1, 2))
    rise = np.abs(values[first] - values[second]).max(axis=(1, 2))
    excess = rise - problem.lipschitz * run * (1 + NOISE) - 1e-13 * np.abs(values).max()
    if excess.max() > 0:
        with np.errstate(divide="ignore", invalid="ignore"):
            slopes = np.where(excess > 0, rise / run, 0)
        worst = int(slopes.argmax())
        x, y = first[worst], second[worst]
        raise EpsformerError(
            f"lipschitz={problem.lipschitz:g} is contradicted: f({shown_point(points[x])}) = "
            f"{shown_point(values[x])} and f({shown_point(points[y])}) = {shown_point(values[y])}, a slope of "
            f"{slopes[worst]:.6g} in the max norm. Give a larger constant, or none for an estimate"
        )
