"""From a request to a certified `proof` model."""

from dataclasses import replace

from epsformer.check.mesh import Estimate, Fit, Mesh, fit, tabulate, unit_norm, with_slack
from epsformer.check.proof import derive
from epsformer.check.proof.network import FLOAT64_BITS
from epsformer.constructions.advice import own_weights
from epsformer.constructions.proof.grid import Grid
from epsformer.constructions.proof.network import lookup_network, zero_network
from epsformer.constructions.proof.parameters import (
    CELL_SHARE,
    Target,
    choose_grid,
    choose_precision,
    choose_target,
)
from epsformer.constructions.proof.sizing import admit, examine
from epsformer.constructions.tabulate import NO_JOB, Tabulator, check_equivariance
from epsformer.errors import CheckError, EpsformerError, InternalError
from epsformer.model.certificate import format_bound
from epsformer.model.data import ModelData
from epsformer.problem import Job, Problem
from epsformer.progress import Progress, silent


@own_weights()
def build(problem: Problem, job: Job = NO_JOB, *, progress: Progress = silent) -> ModelData:
    """Choose the mesh, tabulate f, lay out the blocks, and let the checker give the certificate."""
    evaluate = Tabulator(problem, job, progress)
    check_equivariance(problem, evaluate)
    estimate = examine(problem, evaluate)
    if estimate is None or estimate.low == estimate.high == 0:
        _, samples = tabulate(problem, Mesh(problem.lo, problem.hi, 1), True, evaluate)
        zero = _certified(zero_network(problem, samples), progress)
        if estimate is None or zero.certificate.bound <= (problem.eps or 0):
            return zero

    grid, target, table = _tabulate(problem, estimate, evaluate, progress)
    progress("laying out the blocks", 0, 1)
    data = lookup_network(grid, choose_precision(grid, target), table.values, table.samples)
    progress("laying out the blocks", 1, 1)
    data = _certified(data, progress)
    if problem.eps is not None and data.certificate.bound > problem.eps:
        floor = 2.0**-50 * max(-target.low, target.high) * unit_norm(problem, grid.mesh)
        if data.certificate.bound > problem.eps + floor:
            raise InternalError(f"the bound is {data.certificate.bound:.3g}, not {problem.eps:g}")
        raise EpsformerError(
            f"eps={problem.eps:g} is below the rounding floor of f's values as float64: the bound "
            f"is {format_bound(data.certificate.bound)}. Raise eps, or subtract a constant from f"
        )
    return data


def _tabulate(
    problem: Problem, estimate: Estimate, evaluate: Tabulator, progress: Progress
) -> tuple[Grid, Target, Fit]:
    """The table, made again if it shows that f's range needs much thinner ramps than estimated."""
    target = choose_target(problem, estimate.error, estimate.low, estimate.high)
    size, budget = estimate.size, CELL_SHARE * target.eps

    def layout(size: int) -> Mesh:
        return choose_grid(problem, size, target).mesh

    def allow(size: int) -> None:
        admit(choose_grid(problem, size, target), target, evaluate)

    allow(size)
    while True:
        table = fit(problem, budget, layout, allow, False, evaluate, size, progress)
        size = table.mesh.size
        grid = choose_grid(problem, size, target)
        low, high = min(table.low, target.low), max(table.high, target.high)
        target = choose_target(problem, target.eps, low, high)
        if choose_grid(problem, size, target).ramp_bits <= grid.ramp_bits + 2:
            return grid, target, table


def _certified(data: ModelData, progress: Progress) -> ModelData:
    try:
        found = derive(data, progress)
    except CheckError:
        if data.certificate.bits > FLOAT64_BITS:
            raise
        wider = replace(data.certificate, bits=64)  # float64 may have the bits, but not the range
        found = derive(replace(data, certificate=wider), progress)
    return replace(data, certificate=with_slack(found))
