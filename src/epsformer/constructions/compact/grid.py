"""A model of a function on a mesh."""

import math
from dataclasses import replace

import numpy as np

from epsformer.check.compact.grid import MESH, cell_values
from epsformer.check.mesh import Cells, tabulate, with_slack
from epsformer.check.mesh.points import probes
from epsformer.constructions import gates
from epsformer.constructions.compact import context
from epsformer.constructions.compact.choice import (
    admit,
    below_floor,
    choose_mesh,
    fits,
    require_size,
    unestimated,
)
from epsformer.constructions.compact.draft import Array, Draft
from epsformer.constructions.compact.lookup import lookup
from epsformer.constructions.compact.quantiser import Quantiser
from epsformer.constructions.compact.readout import precision, read_out, to_integers
from epsformer.constructions.compact.sizing import plan_mesh, value_tolerance
from epsformer.constructions.magnitude import require_moderate
from epsformer.constructions.tabulate import Tabulator, check_equivariance
from epsformer.constructions.tabulate.noise import noise
from epsformer.errors import InternalError
from epsformer.model.data import ModelData
from epsformer.model.plan import Plan
from epsformer.problem import Job, Problem
from epsformer.progress import Progress, silent

_COSTLY = 4096  # tokens × features, above which estimating the error takes many seconds
_SURPRISE = 1.25  # a bound this far above eps was not foreseen
_PATIENCE = 3  # finer meshes in a row that may fail to lower the bound


def plan_grid(problem: Problem, job: Job) -> Plan:
    """The size of the model on the estimated mesh.

    A costly request that no mesh fits is not looked into. Its plan has the least size, and no mesh.
    """
    least = problem.mesh or 2
    if (problem.graph is None or problem.lo.size > _COSTLY) and not fits(problem, least):
        return replace(plan_mesh(problem, unestimated(least)), mesh=problem.mesh)
    return plan_mesh(problem, choose_mesh(problem, _tabulator(problem, job, silent)))


def build_grid(problem: Problem, job: Job, progress: Progress) -> ModelData:
    """Build at the estimated mesh, and at finer ones until the certificate meets eps."""
    require_size(problem)
    evaluate = _tabulator(problem, job, progress)
    estimate = unestimated(problem.mesh) if problem.mesh else choose_mesh(problem, evaluate)
    bounds: list[float] = []
    while True:
        admit(problem, estimate, evaluate)
        data = _build(problem, Quantiser.of(problem, estimate.size), evaluate, progress)
        data = replace(data, certificate=with_slack(data.certificate))
        bounds.append(data.certificate.bound)
        if problem.eps is None or bounds[-1] <= problem.eps:
            return data
        if min(bounds) < min(bounds[-_PATIENCE:]):
            raise below_floor(problem, min(bounds))
        growth = min(bounds[-1] / problem.eps + 0.002 * 3 ** len(bounds), 4.0)
        estimate = replace(estimate, size=max(estimate.size + 1, int(estimate.size * growth)))
        del data


def _tabulator(problem: Problem, job: Job, progress: Progress) -> Tabulator:
    """The function, once its probes have shown no reason to refuse it."""
    evaluate = Tabulator(problem, job, progress)
    if problem.graph is None:
        require_moderate("the function's values", evaluate(probes(problem)[0]))
        check_equivariance(problem, evaluate)
    return evaluate


def _build(
    problem: Problem, quantiser: Quantiser, evaluate: Tabulator, progress: Progress
) -> ModelData:
    mesh, cells = quantiser.mesh, Cells.of(problem, quantiser.size)
    members = cells.take(np.arange(cells.count))
    table, samples = tabulate(problem, mesh, evaluate=evaluate)
    require_moderate("the function's values", table)
    progress("building", 0, 2)
    draft = Draft(problem)
    quantiser.add_to(draft)
    if problem.positions:
        members += np.arange(problem.tokens) * cells.codes
    codes = context.give_context(draft, _tag(draft, quantiser, members), members)
    with draft.stage("exterior", "Give the code 0 to all tokens if any is outside the box."):
        draft.add(*gates.clip_below([0]))
    draft.label(0, "code, or 0 outside the box")
    codes, first = np.unique(codes, return_index=True)
    values = table.reshape(-1, problem.outputs)[first]
    if not problem.positions:
        codes, values = np.append(0, codes), np.pad(values, ((1, 0), (0, 0)))
    exponents = precision(np.full(problem.outputs, abs(values).max()), value_tolerance(quantiser))
    read_out(draft, codes, to_integers(values, exponents), exponents)
    del members, codes, first, values

    strips, margin = [float(strip) for strip in mesh.strips], float(mesh.margin)
    draft.claims["mesh"] = {"size": mesh.size, "strips": strips, "margin": margin}
    progress("building", 1, 2)
    data = draft.certify(quantiser.pos, {MESH: np.array([mesh.lo, mesh.hi], np.float64), **samples})
    if problem.eps is not None and data.certificate.bound > _SURPRISE * problem.eps:
        _require_stored(data, table, math.ldexp(1, int(exponents.max())))
    progress("building", 2, 2)
    return data


def _require_stored(data: ModelData, table: Array, tolerance: float) -> None:
    """A finer mesh cannot mend weights that miss their table, and neither is that a floor."""
    miss = float(np.abs(cell_values(data) - table).max())
    if miss > 2 * tolerance + noise(table):
        raise InternalError(f"the weights miss their own table by {miss:.3g}, not {tolerance:.3g}")


def _tag(draft: Draft, quantiser: Quantiser, members: Array) -> context.Tags:
    """Turn cell numbers into tags, unless they can serve as they are."""
    problem, n = draft.problem, draft.tokens
    cells = quantiser.size**problem.features
    if n == 1 or (n == 2 and not problem.positions):
        return context.counting_tags(cells, n)
    if problem.positions:
        tags = context.positional_tags(cells, n)
    else:
        untied = np.flatnonzero(np.diff(members, axis=1, prepend=-1))
        tags = context.random_tags(members, untied, problem.seed)
    with draft.stage("tag", "Replace each cell number by a tag whose sums tell cells apart."):
        offset = lookup(draft, quantiser.numbers(), tags.values[:, None])
        draft.add(*gates.shift([0], offset))
    draft.label(0, "tag")
    return tags
