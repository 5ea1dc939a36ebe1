"""From a request to a fit that holds on fresh points, and from that to a model."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace

import numpy as np

from epsformer.check.fit import fresh
from epsformer.check.fit.certify import POINTS, VALUES, certificate
from epsformer.constructions import circuit
from epsformer.constructions.fit.sampler import Sampler
from epsformer.constructions.fit.search import search
from epsformer.constructions.fit.view import View
from epsformer.errors import EpsformerError
from epsformer.formula.graph import Graph
from epsformer.formula.serialise import to_json
from epsformer.model.data import ModelData
from epsformer.model.plan import Plan
from epsformer.numeric.functions import Array
from epsformer.problem import Job, Problem
from epsformer.problem.values import shown_point
from epsformer.progress import Progress, silent

CIRCUIT_SHARE, FRESH_SHARE = 0.5, 0.4  # of eps

_SUSPECTS = 4  # of the worst fresh points, which the next fit starts from
_FRESH_ENTRIES = 1 << 20


@dataclass(frozen=True, eq=False)
class Fit:
    """A ``graph``, whose largest error on the fresh ``points`` of that ``draw`` is ``error``."""

    graph: Graph
    draw: int
    points: Array
    values: Array
    error: float


def build(problem: Problem, job: Job, *, progress: Progress = silent) -> ModelData:
    """The model and its certificate, or a refusal."""
    fit = find_fit(problem, job, progress)
    with _compiling():
        data = circuit.build(_as_circuit(problem, fit), progress=progress)
    slack = fit.error / 128 + 2.0**-48 * float(np.abs(fit.values).max())  # for another rounding
    claimed = fit.error + min(slack, (1 - CIRCUIT_SHARE - FRESH_SHARE) / 2 * (problem.eps or 0))
    return replace(
        data,
        problem=replace(data.problem, method="fit", graph=None, eps=problem.eps),
        certificate=certificate(data.certificate, claimed, len(fit.points), unchecked=True),
        claims={**data.claims, "fit": {"graph": to_json(fit.graph), "draw": fit.draw}},
        extras={**data.extras, POINTS: fit.points, VALUES: fit.values},
    )


def plan(problem: Problem, job: Job) -> Plan:
    """The size of the model. It takes as many calls as `build`, which a checkpoint can keep."""
    fit = find_fit(problem, job, silent)
    with _compiling():
        planned = circuit.plan(_as_circuit(problem, fit))
    return replace(
        planned, method="fit", bytes=planned.bytes + fit.points.nbytes + fit.values.nbytes
    )


def find_fit(problem: Problem, job: Job, progress: Progress = silent) -> Fit:
    """Fit and measure. Fresh points that show a fault are used to mend it, and then replaced."""
    assert problem.eps is not None
    sampler, suspects = Sampler(problem, job, progress), np.empty((0, *problem.lo.shape))
    entries = problem.tokens * (problem.features + problem.outputs)
    for draw in range(fresh.DRAWS):
        view = View.of(problem, sampler, suspects)
        graph = search(view, problem.eps, view.variables(suspects))
        count = max(fresh.FEWEST, min(fresh.MOST, sampler.left, _FRESH_ENTRIES // entries))
        points = fresh.fresh_points(problem, draw, count)
        values = sampler(points, reserve=0)
        errors = fresh.errors(graph, points, values)
        if (error := float(errors.max())) <= FRESH_SHARE * problem.eps:
            return Fit(graph, draw, points, values, error)
        worst = points[np.argsort(-errors, kind="stable")[:_SUSPECTS]]
        sampler.reached, suspects = (error, worst[0]), np.concatenate([suspects, worst])
    raise EpsformerError(
        f"{fresh.DRAWS} fits in a row failed on fresh points, the last with an error of "
        f"{error:.2g} at x = {shown_point(worst[0])}. The function has noise or narrow features: "
        "raise eps, or shrink the domain"
    )


def _as_circuit(problem: Problem, fit: Fit) -> Problem:
    return replace(
        problem, method="circuit", graph=fit.graph, eps=CIRCUIT_SHARE * (problem.eps or 0.0)
    )


@contextmanager
def _compiling() -> Iterator[None]:
    try:
        yield
    except EpsformerError as error:
        raise EpsformerError(
            "the function has a fit, but its circuit gets only half of eps, so double any eps that "
            f"is named here: {error}"
        ) from error
