"""How large a `proof` model would be, and the refusal of one that is too large."""

import math
from dataclasses import replace

from epsformer.check.mesh import Cells, Estimate
from epsformer.check.proof.certify import MAX_COLUMNS
from epsformer.constructions.oversize import largest_mesh, too_large, two_digits
from epsformer.constructions.proof.grid import Grid, least_size
from epsformer.constructions.proof.parameters import (
    CELL_SHARE,
    Target,
    choose_grid,
    choose_precision,
    choose_size,
    choose_target,
)
from epsformer.constructions.size import sized
from epsformer.constructions.tabulate import NO_JOB, Tabulator
from epsformer.errors import EpsformerError
from epsformer.formula.enclose import enclose
from epsformer.model.exact import MAX_BITS
from epsformer.model.plan import Plan
from epsformer.numeric.interval import Interval
from epsformer.problem import Job, Problem

MAX_RAMP_BITS = 900  # a ramp's slope must be a finite float64
_HOPELESS = 128  # with 2 to this power of cells in the coarsest mesh, f is not examined
_ADVICE_ROOM = 1.03  # for the scatter of estimates


def plan(problem: Problem, job: Job = NO_JOB) -> Plan:
    """The size of the model, from a sample of cells.

    If even the coarsest useful mesh is far beyond the limit, that is the one whose size is given.
    """
    estimate = examine(problem, Tabulator(problem, job))
    if estimate is None or estimate.low == estimate.high == 0:
        width = max(problem.features, problem.outputs)
        return sized(problem, depth=2 * -(-width // 4), width=width, attention=0, weight_bytes=12)
    target = choose_target(problem, estimate.error, estimate.low, estimate.high)
    grid = choose_grid(problem, estimate.size, target)
    return replace(_planned(grid, target), fits=_fits(grid, target))


def examine(problem: Problem, evaluate: Tabulator) -> Estimate | None:
    """The mesh that the request needs; None if K has measure zero, or f is plainly 0."""
    box = Interval(problem.lo[None], problem.hi[None])
    if (problem.lo == problem.hi).any():
        return None
    if problem.graph is not None and (enclose(problem.graph, box).mag == 0).all():
        return None
    least = least_size(problem, problem.tokens)
    if problem.mesh is not None and problem.mesh < least:
        raise EpsformerError(
            f"method 'proof' needs mesh >= {least} here, got {problem.mesh}: at least 2 and, "
            "without positions, enough for the tokens to differ (mesh**features >= tokens)"
        )
    if problem.lo.size * math.log2(least) > _HOPELESS:
        useful = least_size(problem, problem.tokens**2)  # below, most cells have duplicates
        return Estimate(problem.mesh or useful, 0.0, -1.0, 1.0)
    return choose_size(problem, evaluate)


def admit(grid: Grid, target: Target, evaluate: Tabulator) -> None:
    """Refuse a grid past a limit, with a request that would fit."""
    problem, planned = grid.problem, _planned(grid, target)
    if not planned.fits:
        size = largest_mesh(grid.size, lambda size: _fits(replace(grid, size=size), target))
        eps = None
        if size is not None and problem.eps is not None:
            error = choose_size(replace(problem, eps=None, mesh=size), evaluate).error
            eps = two_digits(max(error / CELL_SHARE, problem.eps) * _ADVICE_ROOM)
        raise too_large(problem, planned, mesh=size, eps=eps)
    if not _representable(grid, planned):
        raise EpsformerError(
            f"this model would need ramps thinner than 2^-{MAX_RAMP_BITS} of a cell, or more than "
            f"{MAX_BITS} bits: use a smaller norm, a larger eps or fewer tokens"
        )
    if not _checkable(grid):
        raise EpsformerError(
            f"with mesh {grid.size} nearly all cells have duplicate columns, and they hold more "
            f"than the {MAX_COLUMNS:,} columns that can be checked: use fewer tokens"
        )


def _planned(grid: Grid, target: Target) -> Plan:
    """A weight is a float and an index. A pulse adds its biases and writes to the palette."""
    bits = choose_precision(grid, target).bits
    pulse = 4 * (bits // 12 + 3) + 2 * grid.problem.outputs * (bits // 12 + 28)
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


def _fits(grid: Grid, target: Target) -> bool:
    if grid.size < least_size(grid.problem, grid.problem.tokens):
        return False
    planned = _planned(grid, target)
    return planned.fits and _representable(grid, planned) and _checkable(grid)


def _representable(grid: Grid, planned: Plan) -> bool:
    return grid.ramp_bits <= MAX_RAMP_BITS and planned.bits <= MAX_BITS


def _checkable(grid: Grid) -> bool:
    return Cells.of(grid.problem, grid.size).count * grid.problem.tokens <= MAX_COLUMNS
