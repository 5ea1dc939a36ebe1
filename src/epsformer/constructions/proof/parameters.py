"""From eps to the parameters, in the proof's order.

First the mesh, so that the table is close to f. That fixes the range of the outputs. Then the
ramps, so that the strips cost little. Last the sharpness of the heads, and the precision, so that
the network is close to the table. These are choices only: the checker supplies the bound.
"""

import math
from dataclasses import dataclass
from functools import reduce

import numpy as np

from epsformer.check.mesh import Estimate, estimate_size, strip_bits
from epsformer.check.mesh.table import Evaluate
from epsformer.check.proof.network import FLOAT64_BITS, roundings
from epsformer.constructions.proof.grid import Grid, least_size
from epsformer.errors import EpsformerError
from epsformer.problem import Problem

CELL_SHARE = 0.98  # of eps, for oscillation, duplicate columns and K's edge
_STRIP_SHARE = 2.0**-8  # of the cells' share, in p-th powers
_TABLE_SHARE_BITS = 9  # softmax and rounding get 2^-9 of eps
_MANY_ENTRIES = 4096  # of an input: no mesh fits, and exact edges would take seconds to lay out
_THIN = 890  # strip bits while the range of f is unknown: about the most that can be built
_REACHABLE = 800  # strip bits to aim for at most with a given mesh


@dataclass(frozen=True)
class Target:
    """The error to stay within, and a range that holds 0 and the values of f."""

    eps: float
    low: float
    high: float


@dataclass(frozen=True)
class Precision:
    """The heads' scores are ``sharpness`` times query times key, in codes."""

    sharpness: int
    bits: int


def choose_size(problem: Problem, evaluate: Evaluate) -> Estimate:
    """The coarsest mesh whose cells should be within their share of eps, or the given mesh."""
    least = least_size(problem, problem.tokens)
    budget = CELL_SHARE * (problem.eps or 0.0)
    return estimate_size(
        problem, budget, lambda size: Grid(problem, size, _THIN).mesh, False, evaluate, least
    )


def choose_target(problem: Problem, error: float, low: float, high: float) -> Target:
    """With a given mesh, the cells' ``error`` stands for eps, as far as the ramps allow."""
    low, high = min(low, 0.0), max(high, 0.0)
    if not math.isfinite(high - low):
        raise EpsformerError("f has no finite bound on this mesh: use a finer one, or scale f down")
    if problem.eps is not None:
        return Target(problem.eps, low, high)
    size = ((high - low) or 1.0) * 2.0 ** min(max(_log_unit(problem), -900), 900)  # of f, in L_p
    eps = error if error > 2.0**-60 * size else 2.0**-20 * size  # f may be constant
    reachable = size * 2.0 ** (-_REACHABLE / float(problem.norm)) / CELL_SHARE**2
    return Target(max(eps, reachable), low, high)


def choose_grid(problem: Problem, size: int, target: Target) -> Grid:
    """The mesh with ramps so thin that any output in f's range costs little on them."""
    rough = Grid(problem, size, _THIN)
    if problem.lo.size > _MANY_ENTRIES:
        return rough
    budget = CELL_SHARE * target.eps * _STRIP_SHARE ** (1 / float(problem.norm))
    return Grid(problem, size, strip_bits(problem, rough.mesh, target.high - target.low, budget))


def choose_precision(grid: Grid, target: Target) -> Precision:
    """Closed forms that leave each rule of the checker room. All quantities are base-2 logs."""
    problem, lg = grid.problem, math.log2
    n, width, m = problem.tokens, grid.width, lg(grid.size)
    gain, sweeps, form = lg(grid.gain), lg(grid.copies * grid.columns), lg(grid.form_sum)
    spread = lg((n - 1) * grid.stride + grid.columns) + n * gain  # G, which bounds swept codes
    largest = lg(max(-target.low, target.high) + 3)
    code = _sum(2 * spread + 1, m + form + largest)
    scale = min(lg(target.eps) - _log_unit(problem), lg(target.high - target.low or 1.0))
    tolerance = min(scale - _TABLE_SHARE_BITS, -4 - m)

    growth = 1 + n * (gain + lg(2.5))  # of an error, through the sweeps
    fresh = sweeps + gain + 2.5
    allowed = tolerance + m - spread - 2  # the error of a code after the sweeps
    exponent = growth + fresh + lg(2 * n) - allowed
    allowed = min(allowed, -(sweeps + gain + lg(64 * (2 * exponent + 64))))
    sharpness = 4 * math.ceil(growth + fresh + lg(2 * n) - allowed)

    filtering = 0 if problem.positions else lg(60) + 5 * lg(width)
    sides = (problem.hi - problem.lo).max(axis=0)
    reach = np.maximum(abs(problem.lo), abs(problem.hi)).max(axis=0)
    scaling = _sum(np.max(np.log2(reach) - np.log2(sides) + 3, initial=0), lg(sides.max()) + 4, 6)
    ramp = grid.ramp_bits + m
    needs = (
        ramp + 1 + lg(n + 1) + _sum(scaling, lg(4 * grid.copies) + ramp),  # reaching a grid point
        ramp + lg(64 * width * grid.sentinel),  # the sentinel
        growth + _sum(m + form + filtering + lg(8 * n + 8), fresh + spread) - allowed,  # sweeps
        sweeps + gain + lg(128 * sharpness) + 2 * spread,  # their scores
        code + _sum(code - m, largest) + 6 - tolerance,  # pulses
    )
    return Precision(sharpness, max(FLOAT64_BITS, math.ceil(max(needs) + lg(roundings(n, width)))))


def _log_unit(problem: Problem) -> float:
    """log2 of about the norm of an error of 1 in every entry, on the box and a spare cell."""
    volume = float(np.log2(problem.hi - problem.lo).sum())
    return (1 + math.log2(problem.tokens * problem.outputs) + volume) / float(problem.norm)


def _sum(*logs: float) -> float:
    return float(reduce(np.logaddexp2, logs))
