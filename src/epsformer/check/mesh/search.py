"""The coarsest mesh that meets a budget."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

from epsformer.check.mesh.estimate import FINEST, Estimate, estimate_error
from epsformer.check.mesh.mesh import Mesh
from epsformer.check.mesh.norms import Floats, combine, exponent, log, round_up
from epsformer.check.mesh.survey import survey
from epsformer.check.mesh.table import Evaluate, tabulate
from epsformer.errors import EpsformerError
from epsformer.problem import Problem
from epsformer.progress import Progress, silent

Layout = Callable[[int], Mesh]

_COUNT_BITS = 1 << 20  # an estimate stops at about 2 to this power of cells
_TRIES = 24
_CLOSE = 0.01  # a search stops within this share of the number of cells


@dataclass(frozen=True, eq=False)
class Fit:
    """A table, a bound on the ``error`` of its cells, and bounds on f over K."""

    mesh: Mesh
    values: Floats
    samples: dict[str, Floats]
    error: float
    low: float
    high: float


def estimate_size(
    problem: Problem,
    budget: float,
    layout: Layout,
    ties: bool = True,
    evaluate: Evaluate | None = None,
    least: int = 2,
) -> Estimate:
    """The least size from ``least`` whose estimated error is within ``budget``.

    The error falls about like a power of the size, so this is the secant method on their logs.
    If no mesh of a countable size would do, the result is the largest, and misses the budget.
    """
    if problem.mesh is not None:
        return estimate_error(problem, layout(problem.mesh), ties, evaluate)
    if problem.norm == "sup":
        raise EpsformerError(
            f"method {problem.method!r} cannot meet a worst-case eps: between its cells are thin "
            "strips where the output is only known to stay in f's range. Use a norm such as 2, "
            "whose certificate also gives the worst case off the strips, or method 'circuit'"
        )
    goal = float(log(budget))
    failed = last = estimate_error(problem, layout(least), ties, evaluate)
    if last.log_error <= goal:
        return last
    passed, rate = None, 1.0
    for _ in range(_TRIES):
        step = (last.log_error - goal) / rate
        size = math.ceil(last.size * math.exp(min(step, math.log(FINEST))))
        if passed is None:
            if failed.size >= FINEST:
                break
            size = min(max(size, failed.size + 1, int(failed.size * (1 + _CLOSE))), FINEST)
        else:
            close = max(1, int(passed.size * _CLOSE / problem.lo.size))
            if passed.size - failed.size <= close:
                break
            if not failed.size <= size <= passed.size + 1:
                size = math.isqrt(failed.size * passed.size)
            size = min(max(size, failed.size + 1), passed.size - close)
        tried = estimate_error(problem, layout(size), ties, evaluate)
        if abs(run := math.log(size / last.size)) > 0.1:
            rate = min(max((last.log_error - tried.log_error) / run, 0.05), 4.0)
        last = tried
        passed, failed = (tried, failed) if tried.log_error <= goal else (passed, tried)
    if passed is not None:
        return passed
    coarser = estimate_error(problem, layout(max(least, failed.size >> 8)), ties, evaluate)
    return _extrapolate(problem, coarser, failed, goal)


def _extrapolate(problem: Problem, coarse: Estimate, fine: Estimate, goal: float) -> Estimate:
    rate = (coarse.log_error - fine.log_error) / max(math.log(fine.size / coarse.size), 1.0)
    rate = min(max(rate, 0.5 / exponent(problem)), 1.0)
    bits = (fine.log_error - goal) / rate / math.log(2)
    bits = min(bits, max(0.0, _COUNT_BITS / problem.lo.size - fine.size.bit_length()))
    size = math.ceil(fine.size * 2 ** (bits % 1)) << int(bits)
    return replace(fine, size=size, log_error=fine.log_error - rate * bits * math.log(2))


def fit(
    problem: Problem,
    budget: float,
    layout: Layout,
    admit: Callable[[int], object],
    ties: bool = True,
    evaluate: Evaluate | None = None,
    least: int = 2,
    progress: Progress = silent,
) -> Fit:
    """Tabulate at the estimated size, and at larger ones until the bound is within ``budget``.

    ``admit(size)`` must raise once a size is too large, which ends the search.
    """
    size = problem.mesh or estimate_size(problem, budget, layout, ties, evaluate, least).size
    caution = _CLOSE / problem.lo.size
    while True:
        admit(size)
        mesh = layout(size)
        values, samples = tabulate(problem, mesh, ties, evaluate)
        found = survey(problem, mesh, values, ties, samples, progress)
        error = round_up(float(combine(list(found.norms.values()), exponent(problem))))
        if error <= budget or problem.mesh is not None:
            return Fit(mesh, values, samples, error, found.low, found.high)
        size = max(size + 1, int(size * min(error / budget + caution, 4.0)))
        caution *= 3
