"""Which mesh a request needs, how deep its model is, and when float64 cannot meet it."""

import math
from dataclasses import replace

import numpy as np

from epsformer.check.compact.grid import MAX_CELL_VALUES
from epsformer.check.mesh import Cells, Estimate, estimate_size, strips, unit_norm
from epsformer.check.mesh.points import PROBES
from epsformer.constructions.compact.context import context_blocks, counting_tags, positional_tags
from epsformer.constructions.compact.lookup import lookup_blocks
from epsformer.constructions.compact.quantiser import FINEST, Quantiser
from epsformer.constructions.compact.readout import precision, readout_blocks
from epsformer.constructions.size import sized
from epsformer.constructions.tabulate import Tabulator
from epsformer.errors import EpsformerError
from epsformer.model.certificate import format_bound
from epsformer.model.plan import Plan
from epsformer.problem import Problem

_VALUES_SHARE = 1 / 256  # of eps, for rounding the table's values
_COUNTED = 256  # up to this many cells a token, the codes are listed to count their blocks


def plan_grid(problem: Problem, evaluate: Tabulator | None = None) -> Plan:
    """The plan for the mesh that `choose_mesh` picks."""
    return plan_mesh(problem, choose_mesh(problem, evaluate or Tabulator(problem)))


def choose_mesh(problem: Problem, evaluate: Tabulator) -> Estimate:
    """The coarsest mesh that should meet eps. If it fits but cannot be built, a refusal."""
    goal = (problem.eps or 0.0) * (1 - 2 * _VALUES_SHARE)
    estimate = estimate_size(
        problem, goal, lambda size: Quantiser.of(problem, size).mesh, evaluate=evaluate
    )
    if problem.mesh is not None or not plan_mesh(problem, estimate).fits:
        return estimate
    sizes, errors = _trade_off(problem, estimate)
    enough = (sizes >= estimate.size) & (errors <= goal)
    if not enough.any():
        raise below_floor(problem, float(errors.min()))
    return replace(estimate, size=int(sizes[enough].min()))


def _trade_off(problem: Problem, estimate: Estimate) -> tuple[np.ndarray, np.ndarray]:
    """Sizes, and about their error: the cells' falls like 1/m, but each cell adds a strip."""
    p, coarsest = float(problem.norm), Quantiser.of(problem, 2)
    spread = max(estimate.high, 0) - min(estimate.low, 0)
    if problem.positions:
        spread = estimate.high - estimate.low
    sizes = np.append(np.ceil(np.geomspace(2, FINEST, 2000)), estimate.size)
    with np.errstate(all="ignore"):
        two = np.log(spread) + strips.log_unit_norm(
            problem, strips.log_strips(problem, coarsest.mesh)
        )
        cells = estimate.log_error + np.log(estimate.size / sizes)
        return sizes, np.exp(np.logaddexp(p * cells, p * two + np.log(sizes / 2)) / p)


def below_floor(problem: Problem, floor: float) -> EpsformerError:
    """The refusal of an eps that the strips alone would use up."""
    return EpsformerError(
        f"eps={problem.eps:g} is below the rounding floor of method 'compact', which is about "
        f"{format_bound(1.1 * floor, 2)} for this function in L_{problem.norm:g}: float64 cannot "
        "make the ramps between cells thinner. Use a larger eps, a smaller norm, a domain nearer "
        "to 0, or method 'circuit'"
    )


def value_tolerance(problem: Problem, quantiser: Quantiser) -> float:
    """How far a table's value may be rounded: as little as possible if there is no eps."""
    if problem.eps is None:
        return 0.0
    unit = unit_norm(problem, quantiser.mesh)
    return problem.eps * _VALUES_SHARE / unit if unit else math.inf


def plan_mesh(problem: Problem, estimate: Estimate) -> Plan:
    """The plan for a mesh of the estimate's size."""
    n, k, size = problem.tokens, problem.outputs, estimate.size
    quantiser, width = Quantiser.of(problem, size), max(problem.features, k)
    largest = np.full(k, min(max(-estimate.low, estimate.high), 1e300))
    cells = Cells.of(problem, size)
    depth = quantiser.blocks() + context_blocks(n) + _lookup_blocks(problem, cells)
    depth += 1 + readout_blocks(precision(largest, value_tolerance(problem, quantiser)))
    samples = 0 if problem.graph is not None else cells.count + PROBES[problem.basis]
    planned = sized(
        problem,
        depth=depth,
        width=width,
        attention=int(n > 1),
        mesh=size,
        extra_bytes=8 * n * (samples * k + 2 * problem.features),
    )
    if planned.fits and cells.count * n * width > MAX_CELL_VALUES:
        raise EpsformerError(
            f"a mesh of size {size} has {cells.count:,} cells of {n * width:,} numbers each, but "
            f"the limit is {MAX_CELL_VALUES:,} numbers; use a larger eps or fewer tokens"
        )
    return planned


def _lookup_blocks(problem: Problem, cells: Cells) -> int:
    """The depth of the lookups of tags and values, give or take a block or two."""
    n, kinds = problem.tokens, cells.codes
    run = (kinds + 6) // 4  # blocks for that many consecutive codes
    if n == 1:
        return run
    if problem.positions and kinds > _COUNTED:
        return n * run + cells.count // 4 + (n - 1) * (cells.count // kinds) * run
    if problem.positions:  # the codes repeat the pattern of their lowest digits
        low = min(n, max(2, int(math.log(_COUNTED**2, kinds + 1))))
        members = np.indices((kinds,) * low).reshape(low, -1).T + np.arange(low) * kinds
        codes = np.sort(positional_tags(kinds, low).codes(members), axis=0)
        blocks = sum(map(lookup_blocks, codes.T)) + (n - low) * lookup_blocks(codes[:, -1])
        return n * run + blocks * kinds ** (n - low)
    if n > 2:
        return run + 1 + cells.count * n * kinds // (kinds + n - 1)
    if kinds > _COUNTED:
        return kinds * (kinds + 9) // 4
    members = np.column_stack(np.triu_indices(kinds))
    return lookup_blocks(np.unique(counting_tags(kinds, n).codes(members)))
