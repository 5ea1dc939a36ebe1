"""The coarsest mesh that meets a budget."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

from epsformer.check.mesh.estimate import (
    FINEST,
    Estimate,
    erratic,
    estimate_error,
    log_rows,
    unbuildable,
)
from epsformer.check.mesh.mesh import Mesh
from epsformer.check.mesh.norms import Floats, combine, exponent, log, round_up
from epsformer.check.mesh.survey import survey
from epsformer.check.mesh.table import Evaluate, tabulate
from epsformer.errors import EpsformerError
from epsformer.problem import Problem
from epsformer.progress import Progress, silent

Layout = Callable[[int], Mesh]

SMALLEST_EPS = 1e-290  # any error counts as at least `TINY`, in each of several terms

_COUNT_BITS = 1 << 20  # an estimate stops at about 2 to this power of cells in all,
_SIZE_BITS = 1 << 10  # or along a side
_FIRST_ROWS = 1 << 18  # too many to be halved, so their error is the quickest to estimate
_TRIES = 24
_NEAR = 0.03  # a fine mesh this near its goal is corrected without another try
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
    if budget < SMALLEST_EPS / 2:
        raise EpsformerError(
            f"method {problem.method!r} cannot bound an error below {SMALLEST_EPS:g}, near where "
            "float64 underflows: raise eps, or scale f up"
        )
    goal, entries = float(log(budget)), problem.lo.size
    size, rate = _first_size(problem, least), 1.0
    failed, passed, last = least - 1, None, None
    for _ in range(_TRIES):
        tried = estimate_error(problem, layout(size), ties, evaluate)
        if last is not None and abs(run := math.log(size / last.size)) > 0.1:
            fall = (last.log_error - tried.log_error) / run
            rate = min(max(fall, 0.05), 4.0) if math.isfinite(fall) else 1.0
        miss = tried.log_error - goal
        if last is not None and last.size * 2 <= size and miss > 0 and unbuildable(problem, size):
            return _extrapolate(problem, last, tried, goal)
        last = tried
        passed, failed = (tried, failed) if miss <= 0 else (passed, size)
        close = max(1, int(size * _CLOSE / entries))
        if passed is not None and passed.size - failed <= close:
            return passed
        if size >= FINEST and passed is None:
            break
        size = math.ceil(size * math.exp(min(miss / rate, math.log(FINEST))))
        if close > 1 and abs(miss / rate) < _NEAR and size >= least and not erratic(problem, size):
            return replace(tried, size=size, log_error=goal)
        if passed is None:
            size = min(max(size, failed + close), FINEST)
            continue
        if not failed <= size <= passed.size + 1:
            size = math.isqrt(failed * passed.size)
        size = min(max(size, failed + 1), passed.size - 1)
    if passed is not None:
        return passed
    coarser = estimate_error(problem, layout(max(least, tried.size >> 8)), ties, evaluate)
    return _extrapolate(problem, coarser, tried, goal)


def _first_size(problem: Problem, least: int) -> int:
    size = max(least, round(_FIRST_ROWS ** (1 / problem.lo.size)))
    while log_rows(problem, size + 1) <= math.log(_FIRST_ROWS):
        size += 1
    return size


def _extrapolate(problem: Problem, coarse: Estimate, fine: Estimate, goal: float) -> Estimate:
    rate = (coarse.log_error - fine.log_error) / max(math.log(fine.size / coarse.size), 0.5)
    rate = min(max(rate, 0.5 / exponent(problem)), 1.0)
    bits = (fine.log_error - goal) / rate / math.log(2)
    most = min(_COUNT_BITS / problem.lo.size, _SIZE_BITS)
    bits = min(bits, max(0.0, most - fine.size.bit_length()))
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
        found = survey(problem, mesh, values, ties, samples, progress, problem.mesh is not None)
        error = round_up(float(combine(list(found.norms.values()), exponent(problem))))
        if error <= budget or problem.mesh is not None:
            return Fit(mesh, values, samples, error, found.low, found.high)
        size = max(size + 1, int(size * min(error / budget + caution, 4.0)))
        caution *= 3
