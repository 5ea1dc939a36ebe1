"""Planning and building a `proof` model."""

from dataclasses import replace

import numpy as np

from epsformer.check.mesh import Cells, Estimate, Fit, Mesh, fit, representatives, tabulate
from epsformer.check.proof import derive
from epsformer.check.proof.certify import MAX_COLUMNS
from epsformer.check.proof.network import FLOAT64_BITS
from epsformer.constructions.proof.grid import Grid
from epsformer.constructions.proof.network import lookup_network, zero_network
from epsformer.constructions.proof.parameters import (
    CELL_SHARE,
    Target,
    choose_grid,
    choose_precision,
    choose_size,
    choose_target,
)
from epsformer.constructions.size import require_fit, sized
from epsformer.constructions.tabulate import Tabulator, check_equivariance
from epsformer.errors import CheckError, EpsformerError
from epsformer.formula.enclose import enclose
from epsformer.formula.interval import Interval
from epsformer.model.certificate import format_bound
from epsformer.model.data import ModelData
from epsformer.model.exact import MAX_BITS
from epsformer.model.plan import Plan
from epsformer.problem import Problem
from epsformer.progress import Progress, silent

MAX_RAMP_BITS = 900  # a ramp's slope must be a finite float64
_SLACK = 1 + 2.0**-30  # for a checker whose exp and log round differently


def plan(problem: Problem) -> Plan:
    """The size of the model, from a sample of cells."""
    estimate = None if _null(problem) else choose_size(problem, Tabulator(problem))
    return _planned(problem, estimate)


def build(problem: Problem, progress: Progress = silent) -> ModelData:
    """Choose the mesh, tabulate f, lay out the blocks, and let the checker give the certificate."""
    evaluate = Tabulator(problem, progress)
    estimate = None if _null(problem) else choose_size(problem, evaluate)
    require_fit(problem, lambda p: _planned(p, estimate) if p is problem else plan(p))
    if estimate is None or estimate.low == estimate.high == 0:
        _, samples = tabulate(problem, Mesh(problem.lo, problem.hi, 1), True, evaluate)
        zero = _certified(zero_network(problem, samples), progress)
        if estimate is None or zero.certificate.bound <= (problem.eps or 0):
            return zero

    grid, target, table = _tabulate(problem, estimate, evaluate, progress)
    if problem.graph is None:
        digits = np.random.default_rng(problem.seed).integers(
            grid.size, size=(16, *problem.lo.shape)
        )
        points, found = representatives(problem, table.mesh, digits)
        check_equivariance(problem, points[found], evaluate(points[found]), evaluate)
    progress("laying out the blocks", 0, 1)
    data = lookup_network(grid, choose_precision(grid, target), table.values, table.samples)
    progress("laying out the blocks", 1, 1)
    data = _certified(data, progress)
    if problem.eps is not None and data.certificate.bound > problem.eps:
        raise EpsformerError(
            f"eps={problem.eps:g} is below what float64 values of f allow: the bound is "
            f"{format_bound(data.certificate.bound)}. Raise eps, or subtract a constant from f"
        )
    return data


def _null(problem: Problem) -> bool:
    """Whether K's box has measure zero, or f is plainly 0 on it."""
    if (problem.lo == problem.hi).any():
        return True
    box = Interval(problem.lo[None], problem.hi[None])
    return problem.graph is not None and bool((enclose(problem.graph, box).mag == 0).all())


def _planned(problem: Problem, estimate: Estimate | None) -> Plan:
    if estimate is None or estimate.low == estimate.high == 0:
        width = max(problem.features, problem.outputs)
        return sized(problem, depth=2 * -(-width // 4), width=width, attention=0, weight_bytes=12)
    target = choose_target(problem, estimate.error, estimate.low, estimate.high)
    return _sized(choose_grid(problem, estimate.size, target), target)


def _sized(grid: Grid, target: Target) -> Plan:
    """A weight is a float and an index. A pulse adds its biases and writes to the palette."""
    bits = choose_precision(grid, target).bits
    pulse = 4 * (bits // 10 + 4) + 2 * grid.problem.outputs * (bits // 12 + 28)
    return sized(
        grid.problem,
        depth=grid.depth,
        width=grid.width,
        attention=grid.attention,
        bits=bits,
        mesh=grid.size,
        weight_bytes=12,
        extra_bytes=grid.pulses * pulse + grid.attention * 64,
    )


def _tabulate(
    problem: Problem, estimate: Estimate, evaluate: Tabulator, progress: Progress
) -> tuple[Grid, Target, Fit]:
    """The table, made again if it shows that f's range needs thinner ramps than were estimated."""
    target = choose_target(problem, estimate.error, estimate.low, estimate.high)
    size, budget = estimate.size, CELL_SHARE * target.eps

    def layout(size: int) -> Mesh:
        return choose_grid(problem, size, target).mesh

    def admit(size: int) -> None:
        grid = choose_grid(problem, size, target)
        require_fit(problem, lambda p: _sized(grid, target) if p is problem else plan(p))
        _require_checkable(grid, target)

    while True:
        admit(size)
        table = fit(problem, budget, layout, admit, False, evaluate, size, progress)
        size = table.mesh.size
        grid = choose_grid(problem, size, target)
        low, high = min(table.low, target.low), max(table.high, target.high)
        target = choose_target(problem, target.eps, low, high)
        if choose_grid(problem, size, target).ramp_bits <= grid.ramp_bits + 2:
            return grid, target, table


def _require_checkable(grid: Grid, target: Target) -> None:
    problem = grid.problem
    if grid.ramp_bits > MAX_RAMP_BITS or choose_precision(grid, target).bits > MAX_BITS:
        raise EpsformerError(
            f"this model would need ramps thinner than 2^-{MAX_RAMP_BITS} of a cell, or more than "
            f"{MAX_BITS} bits: use a smaller norm, a larger eps or fewer tokens"
        )
    columns = Cells.of(problem, grid.size).count * problem.tokens
    if columns > MAX_COLUMNS:
        raise EpsformerError(
            f"mesh {grid.size} leaves {columns:,} columns to check, nearly all in cells with "
            f"duplicates, and the limit is {MAX_COLUMNS:,}: use fewer tokens, or method 'compact'"
        )


def _certified(data: ModelData, progress: Progress) -> ModelData:
    try:
        found = derive(data, progress)
    except CheckError:
        if data.certificate.bits > FLOAT64_BITS:
            raise
        wider = replace(data.certificate, bits=64)  # float64 has the bits, but not the range
        found = derive(replace(data, certificate=wider), progress)
    certificate = replace(
        found,
        bound=found.bound * _SLACK,
        terms={name: share * _SLACK for name, share in found.terms.items()},
        interior_error=(found.interior_error or 0.0) * _SLACK,
        excluded_measure=(found.excluded_measure or 0.0) * _SLACK,
    )
    return replace(data, certificate=certificate)
