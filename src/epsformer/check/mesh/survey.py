"""The error of a whole table, as if the network gave each value on all of its cell."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from epsformer.check.mesh.blackbox import Samples
from epsformer.check.mesh.cells import Cells, tied
from epsformer.check.mesh.cover import Cover
from epsformer.check.mesh.effort import allot, effort
from epsformer.check.mesh.integrand import Taylor
from epsformer.check.mesh.integrate import integrate
from epsformer.check.mesh.mesh import Mesh
from epsformer.check.mesh.norms import Floats, combine, exponent
from epsformer.check.mesh.table import chunk_size
from epsformer.errors import CheckError
from epsformer.formula.symmetry import asymmetry, condition_asymmetry
from epsformer.numeric.rational import rationals
from epsformer.problem import Problem
from epsformer.progress import Progress, silent

OSCILLATION, DUPLICATES, EDGE = "oscillation", "duplicate columns", "cells on K's edge"


@dataclass(frozen=True)
class Survey:
    """``norms`` of the error on disjoint sets of cells, and their ``excluded`` measure, as logs.

    The excluded cells have duplicate columns or lie on K's edge. On all others the error is at
    most ``worst``. On K, f lies in [``low``, ``high``].
    """

    norms: Mapping[str, float]
    excluded: float
    worst: float
    low: float
    high: float


def survey(
    problem: Problem,
    mesh: Mesh,
    values: Floats,
    ties: bool,
    saved: Mapping[str, NDArray[Any]],
    progress: Progress = silent,
    rough: bool = False,
) -> Survey:
    """Integrate over every cell. An orbit is integrated once, and counted once for each cell.

    A ``rough`` bound is quicker and looser.
    """
    cells, every = Cells.of(problem, mesh.size, ties), Cells.every(problem, mesh.size)
    _require_valid(problem, mesh, values, cells)
    p, (halvings, shells) = exponent(problem), effort(problem, math.log(every.count), rough)
    source, cover = _source(problem, mesh, saved, shells), Cover(problem, mesh)
    norms: dict[str, list[float]] = {OSCILLATION: [], DUPLICATES: [], EDGE: []}
    excluded, worst, low, high, used = [], 0.0, math.inf, -math.inf, 0
    for rows, codes in every.chunks(chunk_size(problem)):
        listed = np.ones(len(codes), bool) if cells.ties else ~tied(codes)
        given = np.zeros((len(codes), *values.shape[1:]))
        given[listed] = values[used : used + listed.sum()]
        used += int(listed.sum())
        integrand = source.cone(rows) if isinstance(source, Samples) else source
        digits, copies = mesh.digits(codes), every.log_multiplicity(codes)
        found = integrate(cover, digits, given, integrand, 0)
        if halvings:
            depths = allot(problem, halvings, found.norm + copies / p)
            found = integrate(cover, digits, given, integrand, depths)
        plain = listed & ~found.on_edge
        for name, which in (OSCILLATION, plain), (DUPLICATES, ~listed), (EDGE, listed & ~plain):
            norms[name].append(combine((found.norm + copies / p)[which], p))
        norms[EDGE].append(combine(found.overhang + copies / p, p))
        excluded.append(combine((found.measure + copies)[~plain], 1))
        excluded.append(combine(found.overhang_measure + copies, 1))
        worst = max(worst, float(found.worst[plain].max(initial=0.0)))
        low, high = min(low, found.low), max(high, found.high)
        progress("bounding the error", rows.stop, every.count)
    totals = {name: float(combine(parts, p)) for name, parts in norms.items()}
    if cells.ties:
        del totals[DUPLICATES]
    if isinstance(source, Samples) and problem.lipschitz is None:
        norm, largest = source.oscillation()
        totals[OSCILLATION] = float(np.logaddexp(totals[OSCILLATION], norm))
        worst, low, high = worst + largest, low - largest, high + largest
    if low > high:  # no cell meets K
        low = high = 0.0
    return Survey(totals, float(combine(excluded, 1)), worst, low, high)


def _source(
    problem: Problem, mesh: Mesh, saved: Mapping[str, NDArray[Any]], shells: int
) -> Taylor | Samples:
    if problem.graph is not None:
        return Taylor(problem, problem.graph, shells)
    samples = Samples.read(problem, mesh, saved)
    if problem.lipschitz is not None:
        samples.require_lipschitz()
    return samples


def _require_valid(problem: Problem, mesh: Mesh, values: Floats, cells: Cells) -> None:
    if problem.norm == "sup":
        raise CheckError("expected an L_p norm: a grid model has no worst-case bound")
    shape = (cells.count, problem.tokens, problem.outputs)
    if values.shape != shape:
        raise CheckError(f"expected a table of shape {shape}, got {values.shape}")
    if not np.isfinite(values).all():
        raise CheckError("the table holds a value that is not finite")
    if mesh.lo.shape != problem.lo.shape:
        raise CheckError(f"expected a mesh of shape {problem.lo.shape}, got {mesh.lo.shape}")
    if not ((mesh.lo <= rationals(problem.lo)) & (rationals(problem.hi) <= mesh.hi)).all():
        raise CheckError("the mesh does not cover the domain")
    if problem.positions:
        return
    if any((end != end[0]).any() for end in (mesh.lo, mesh.hi, problem.lo, problem.hi)):
        raise CheckError("without positions, every token needs the same domain and mesh")
    if problem.graph is not None and (why := asymmetry(problem.graph)):
        raise CheckError(f"the model has no positions, but f is not shown to be equivariant: {why}")
    if problem.condition is not None and (why := condition_asymmetry(problem.condition)):
        raise CheckError(f"the model has no positions, but `where` is not symmetric: {why}")
