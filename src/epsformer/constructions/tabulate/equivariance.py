"""Refusing a black box that is claimed to be equivariant and is not. Passing proves nothing."""

from collections.abc import Callable

import numpy as np

from epsformer.check.mesh.points import probes
from epsformer.constructions.tabulate.calls import Array
from epsformer.constructions.tabulate.noise import noise
from epsformer.errors import EpsformerError
from epsformer.problem import Problem
from epsformer.problem.values import shown_point as show

PERMUTED_POINTS = 32


def check_equivariance(problem: Problem, function: Callable[[Array], Array]) -> None:
    """Refuse unless permuting the tokens of some probes permutes the function's values.

    A swap and a rotation generate all permutations, so those two are tried. Nothing is called
    for a problem with positions or with a graph, whose symmetry is proved.
    """
    n = problem.tokens
    if problem.positions or problem.graph is not None or n == 1:
        return
    points, _ = probes(problem)
    values = function(points)
    chosen = np.random.default_rng(problem.seed).permutation(len(points))[:PERMUTED_POINTS]
    swap, rotation = (1, 0, *range(2, n)), (*range(1, n), 0)
    for order in map(list, sorted({swap, rotation})):
        expected, actual = values[chosen][:, order], function(points[chosen][:, order])
        with np.errstate(over="ignore"):
            gaps = np.abs(actual - expected).max(axis=(1, 2))
        worst = int(gaps.argmax())
        if gaps[worst] > noise(values):
            x = points[chosen[worst]]
            raise EpsformerError(
                f"positions=False needs an equivariant function, but f({show(x)}) = "
                f"{show(values[chosen[worst]])} and f({show(x[order])}) = {show(actual[worst])}, "
                f"not {show(expected[worst])}. Leave positions out, or pass positions=True"
            )
