"""The table of f's values at the representatives."""

from collections.abc import Callable

import numpy as np

from epsformer.check.mesh.cells import Cells, Ints, tied
from epsformer.check.mesh.cover import Cover
from epsformer.check.mesh.integrand import cost
from epsformer.check.mesh.mesh import Mesh
from epsformer.check.mesh.norms import Floats
from epsformer.check.mesh.points import Mask, probes, representatives
from epsformer.errors import EpsformerError
from epsformer.formula.evaluate import evaluate as evaluate_graph
from epsformer.problem import Problem

Evaluate = Callable[[Floats], Floats]
"""A black box on a batch: (batch, n, d) -> (batch, n, k)."""

ANCHORS = "mesh.anchors"  # (cells with ties, n, k): a black box at the representatives
PROBED = "mesh.probes"  # (probes, n, k): the same at the probes

_CHUNK = 1 << 22


def chunk_size(problem: Problem) -> int:
    """How many cells to hold at a time."""
    return max(1, min(1 << 16, 4 * _CHUNK // cost(problem)))


def values_at(problem: Problem, points: Floats, found: Mask, evaluate: Evaluate | None) -> Floats:
    """f (batch, n, k) at the ``points`` that were ``found``, and 0 at the others."""
    values = np.zeros((len(points), problem.tokens, problem.outputs))
    if not found.any():
        return values
    if problem.graph is not None:
        with np.errstate(all="ignore"):
            values[found] = evaluate_graph(problem.graph, points[found])
    elif evaluate is not None:
        values[found] = evaluate(points[found])
    else:
        raise EpsformerError("a function without an expression graph needs a way to be called")
    if (bad := ~np.isfinite(values).all(axis=(1, 2))).any():
        raise EpsformerError(f"f is not finite at x = {points[bad][0].tolist()}")
    return values


def cell_values(cover: Cover, digits: Ints, points: Floats, anchors: Floats) -> Floats:
    """What a table holds for cells whose representatives ``points`` have the values ``anchors``.

    Without positions a value is paid for all over its cell, so a cell that only grazes K holds 0.
    """
    if cover.problem.positions:
        return anchors
    boxes = cover.mesh.boxes(digits)
    within = ((boxes.lo <= points) & (points <= boxes.hi)).all(axis=(1, 2))
    values = np.where((within & ~cover.overlap(digits).grazes)[:, None, None], anchors, 0.0)
    for token in range(1, cover.problem.tokens):
        same = (digits[:, token] == digits[:, token - 1]).all(axis=1)
        values[same, token] = values[same, token - 1]
    return values


def tabulate(
    problem: Problem, mesh: Mesh, ties: bool = True, evaluate: Evaluate | None = None
) -> tuple[Floats, dict[str, Floats]]:
    """The values (count, n, k) of the rows of ``Cells.of(problem, mesh.size, ties)``, and samples.

    A black box is called twice: on the probes, and on all representatives. The samples hold what
    it returned, and are empty for a formula.
    """
    cells, every = Cells.of(problem, mesh.size, ties), Cells.every(problem, mesh.size)
    cover, samples = Cover(problem, mesh), {}
    if problem.graph is None:
        points, _ = probes(problem)
        samples[PROBED] = values_at(problem, points, np.ones(len(points), bool), evaluate)
        points, found = all_representatives(problem, mesh)
        samples[ANCHORS] = values_at(problem, points, found, evaluate)
    values, filled = np.empty((cells.count, problem.tokens, problem.outputs)), 0
    for rows, codes in every.chunks(chunk_size(problem)):
        listed = slice(None) if cells.ties else ~tied(codes)
        digits = mesh.digits(codes[listed])
        if problem.graph is None:
            at, anchors = points[rows][listed], samples[ANCHORS][rows][listed]
        else:
            at, found = representatives(problem, mesh, digits)
            anchors = values_at(problem, at, found, None)
        values[filled : filled + len(at)] = cell_values(cover, digits, at, anchors)
        filled += len(at)
    return values, samples


def all_representatives(problem: Problem, mesh: Mesh) -> tuple[Floats, Mask]:
    """`representatives` for every row of the table with ties."""
    every = Cells.every(problem, mesh.size)
    points, found = np.empty((every.count, *problem.lo.shape)), np.empty(every.count, bool)
    for rows, codes in every.chunks(chunk_size(problem)):
        points[rows], found[rows] = representatives(problem, mesh, mesh.digits(codes))
    return points, found
