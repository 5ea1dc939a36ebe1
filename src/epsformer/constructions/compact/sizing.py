"""The size of the model for a given mesh, without building it."""

import math
from dataclasses import replace

import numpy as np

from epsformer.check.compact.grid import MAX_CELL_VALUES
from epsformer.check.mesh import Cells, Estimate, unit_norm
from epsformer.check.mesh.points import PROBES
from epsformer.constructions.compact.context import context_blocks, counting_tags, positional_tags
from epsformer.constructions.compact.lookup import lookup_blocks
from epsformer.constructions.compact.quantiser import Quantiser
from epsformer.constructions.compact.readout import precision, readout_blocks
from epsformer.constructions.size import UNCOUNTED, sized
from epsformer.model.plan import Plan
from epsformer.problem import Problem

VALUES_SHARE = 1 / 256  # of eps, for rounding the table's values

_COUNTED = 256  # up to this many cells a token, the codes are listed to count their blocks


def cell_bits(problem: Problem, size: int) -> float:
    """A lower bound on log2 of the table's number of cells."""
    orderings = 0.0 if problem.positions else math.lgamma(problem.tokens + 1) / math.log(2)
    return problem.lo.size * math.log2(size) - orderings


def value_tolerance(quantiser: Quantiser) -> float:
    """How far a table's value may be rounded: as little as possible if there is no eps."""
    problem = quantiser.problem
    if problem.eps is None:
        return 0.0
    unit = unit_norm(problem, quantiser.mesh)
    return problem.eps * VALUES_SHARE / unit if unit else math.inf


def plan_mesh(problem: Problem, estimate: Estimate) -> Plan:
    """The plan for a mesh of the estimate's size."""
    n, k, size = problem.tokens, problem.outputs, estimate.size
    quantiser, width = Quantiser.of(problem, size), max(problem.features, k)
    if cell_bits(problem, size) > math.log2(4 * UNCOUNTED):
        return sized(problem, depth=UNCOUNTED, width=width, attention=1, mesh=min(size, UNCOUNTED))
    largest = np.full(k, min(max(-estimate.low, estimate.high), 1e300))
    if not problem.positions and (problem.lo == problem.hi).any():  # f is 0 almost everywhere
        largest[:] = 0
    cells = Cells.of(problem, size)
    depth = quantiser.blocks() + context_blocks(n) + _lookup_blocks(problem, cells)
    depth += 1 + readout_blocks(precision(largest, value_tolerance(quantiser)))
    samples = 0 if problem.graph is not None else cells.count + PROBES[problem.basis]
    planned = sized(
        problem,
        depth=min(depth, UNCOUNTED),
        width=width,
        attention=int(n > 1),
        mesh=size,
        extra_bytes=8 * n * (min(samples, UNCOUNTED) * k + 2 * problem.features),
    )
    return replace(planned, fits=planned.fits and cells.count * n * width <= MAX_CELL_VALUES)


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
