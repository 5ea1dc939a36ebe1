"""About what the cells of a mesh cost, quickly at any size. Nothing here enters a certificate."""

import math
from dataclasses import dataclass

from epsformer.check.mesh.cells import MAX_ROWS, Cells
from epsformer.check.mesh.effort import effort
from epsformer.check.mesh.mesh import Mesh
from epsformer.check.mesh.norms import combine, exponent, round_up
from epsformer.check.mesh.sampler import CALLS, Sampler, sample_size
from epsformer.check.mesh.survey import survey
from epsformer.check.mesh.table import Evaluate, tabulate
from epsformer.numeric.functions import JUMPS
from epsformer.problem import Problem

FINEST = 1 << 30  # the error of a finer mesh is extrapolated

_ABRUPT = (*JUMPS, "less", "less_equal", "sqrt", "cbrt")
_ALL_TRIED = math.log(1 << 14)  # rows
_SMALL = 1024  # rows. With fewer, a sample costs as much as the table, and a finer mesh little


@dataclass(frozen=True)
class Estimate:
    """About what the cells of a mesh of this ``size`` cost, and about where f lies."""

    size: int
    log_error: float
    low: float
    high: float

    @property
    def error(self) -> float:
        return round_up(self.log_error)


def estimate_error(
    problem: Problem, mesh: Mesh, ties: bool = True, evaluate: Evaluate | None = None
) -> Estimate:
    """The error of the cells of ``mesh``: as a rule, a little above their final bound."""
    p, size = exponent(problem), min(mesh.size, FINEST)
    if size < mesh.size:
        coarse = estimate_error(problem, Mesh(mesh.lo, mesh.hi, size), ties, evaluate)
        gain = math.log(mesh.size) - math.log(size)
        return Estimate(mesh.size, coarse.log_error - gain, coarse.low, coarse.high)
    rows = log_rows(problem, size)
    rough = problem.mesh is not None or rows < math.log(_SMALL)
    spend = effort(problem, rows, rough)
    small = CALLS if problem.graph is None else 2 * sample_size(problem, spend.halvings)
    if rows <= math.log(small) or erratic(problem, size):
        values, samples = tabulate(problem, mesh, ties, evaluate)
        found = survey(problem, mesh, values, ties, samples, rough=rough)
        return Estimate(size, float(combine(list(found.norms.values()), p)), found.low, found.high)
    sampler = Sampler(problem, mesh, evaluate, spend)
    error = sampler.log_error(ties or problem.positions, unbuildable(problem, size))
    low, high = (sampler.low, sampler.high) if sampler.low <= sampler.high else (0.0, 0.0)
    return Estimate(size, error, low, high)


def erratic(problem: Problem, size: int) -> bool:
    """Whether a few cells, which a sample would miss, may hold the error, and all can be tried.

    That error depends on where in a cell a jump, a cusp or K's edge falls, so is not monotonic.
    """
    if problem.graph is None or problem.mesh is not None or log_rows(problem, size) > _ALL_TRIED:
        return False
    return problem.condition is not None or any(node.op in _ABRUPT for node in problem.graph.nodes)


def unbuildable(problem: Problem, size: int) -> bool:
    """Whether the table is so far past the limit that its size need only be told roughly."""
    return log_rows(problem, size) > math.log(16 * MAX_ROWS)


def log_rows(problem: Problem, size: int) -> float:
    """The log of the number of rows with ties; for a huge table, of a lower bound."""
    cells = problem.lo.size * math.log(size)
    orbits = cells - math.lgamma(problem.tokens + 1)
    if problem.positions or orbits > 64:
        return cells if problem.positions else orbits
    return math.log(Cells.of(problem, size).count)
