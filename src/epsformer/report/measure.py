"""The model beside its target: along one entry of a sample, and on scattered inputs."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from epsformer.check.fit.certify import POINTS, VALUES
from epsformer.check.mesh.points import probes
from epsformer.check.mesh.table import PROBED
from epsformer.model.data import ModelData
from epsformer.problem import Problem
from epsformer.report import grid, running
from epsformer.report.target import Floats, as_run, in_k, target

_SWEEP_POINTS = 600
_CLOUD_POINTS = 2000
_INTEGRAL_POINTS = 50_000  # an L_p error can come from rare cells
_VALUES = 1 << 21  # of inputs, or of outputs, held at once
_BEYOND = 0.1  # of the domain's side: how far a sweep goes past it, where the model must be 0


@dataclass(frozen=True)
class Sweep:
    """The sample with ``entry`` moved through ``values``, and one ``output`` along the way."""

    entry: tuple[int, int]
    output: tuple[int, int]
    values: Floats
    inside: Floats  # K
    excluded: NDArray[np.bool_]  # the cells of K in which a grid model promises no worst case
    model: Floats
    target: Floats  # NaN where unknown
    error: Floats  # the largest over all outputs


@dataclass(frozen=True)
class Cloud:
    """Rows of a table, or uniform points of a region whose measure has the log ``log_measure``."""

    model: Floats  # (points, n, k)
    target: Floats
    log_measure: float

    @property
    def errors(self) -> Floats:
        """(points,): the largest entry error."""
        return np.asarray(np.abs(self.model - self.target).max(axis=(1, 2)))

    def norms(self, p: float) -> tuple[Floats, Floats, Floats]:
        """The L_p error as estimated from the first 1, 2, ... points, and ± 2 standard errors."""
        top, count = float(self.errors.max()) or 1.0, np.arange(1, len(self.model) + 1)
        powers = ((np.abs(self.model - self.target) / top) ** p).sum(axis=(1, 2))
        mean = powers.cumsum() / count
        spread = 2 * np.sqrt(np.maximum((powers**2).cumsum() / count - mean**2, 0) / count)
        scale = np.exp(np.log(top) + self.log_measure / p)
        low, high = np.maximum(mean - spread, 0), mean + spread
        return scale * mean ** (1 / p), scale * low ** (1 / p), scale * high ** (1 / p)


def measure(data: ModelData, sample: Floats) -> tuple[Sweep | None, Cloud | None]:
    """Run the weights on both sets of inputs. Either is None where it has nothing to show."""
    problem = data.problem
    most = _VALUES // (problem.tokens * max(problem.features, problem.outputs))
    is_integral = problem.norm != "sup" and problem.table is None
    wanted = _SWEEP_POINTS + (_INTEGRAL_POINTS if is_integral else _CLOUD_POINTS)
    count = running.affordable(data, max(8, min(most, wanted)))
    entry, line = _line(problem, sample, min(_SWEEP_POINTS, count // 2))
    points, expected, log_measure = _scatter(data, count - len(line))
    sweep = _sweep(data, entry, line) if len(line) else None
    if not len(points):
        return sweep, None
    return sweep, Cloud(running.outputs(data, points), expected, log_measure)


def _line(problem: Problem, sample: Floats, count: int) -> tuple[tuple[int, int], Floats]:
    free = np.argwhere((problem.hi > problem.lo)[: len(sample)])
    if problem.table is not None or not len(free):
        return (0, 0), np.empty((0, *sample.shape))
    token, feature = map(int, free[-1 if problem.causal else 0])  # one that sees all the others
    lo, hi = problem.lo[token, feature], problem.hi[token, feature]
    beyond = _BEYOND * (hi - lo) * problem.is_zero_outside
    line = np.repeat(sample[None], count, axis=0)
    line[:, token, feature] = np.linspace(lo - beyond, hi + beyond, count)
    return (token, feature), as_run(problem, line)


def _sweep(data: ModelData, entry: tuple[int, int], line: Floats) -> Sweep:
    problem, y = data.problem, running.outputs(data, line)
    expected, inside = target(problem, line), in_k(problem, line)
    if not problem.is_zero_outside:
        y = np.where(inside[:, None, None], y, np.nan)
    moves = np.nan_to_num(np.ptp(y[inside], axis=0)) if inside.any() else np.zeros(y.shape[1:])
    moves[entry[0]] *= 4  # the moved token's own outputs are the natural ones to show
    token, feature = map(int, np.unravel_index(moves.argmax(), moves.shape))
    return Sweep(
        entry=entry,
        output=(token, feature),
        values=line[:, entry[0], entry[1]],
        inside=inside.astype(np.float64),
        excluded=inside & grid.excluded(data, line),
        model=y[:, token, feature],
        target=expected[:, token, feature],
        error=np.abs(y - expected).max(axis=(1, 2)),
    )


def _scatter(data: ModelData, count: int) -> tuple[Floats, Floats, float]:
    """Inputs, the target on them, and the log measure of the set that they are uniform on."""
    problem = data.problem
    if problem.table is not None:
        rows = len(problem.table.inputs)
        chosen = np.linspace(0, rows - 1, min(rows, count)).astype(int)
        return problem.table.inputs[chosen], problem.table.outputs[chosen], np.log(rows)
    if problem.graph is None:
        is_fit, missing = problem.method == "fit", np.empty(0)
        points, share = (data.extras.get(POINTS, missing), 1.0) if is_fit else probes(problem)
        values = data.extras.get(VALUES if is_fit else PROBED, missing)
        shape = (*points.shape[:1], problem.tokens)
        if (points.shape, values.shape) != ((*shape, problem.features), (*shape, problem.outputs)):
            return missing, missing, 0.0
        return points[:count], values[:count], np.log(problem.hi - problem.lo).sum() + np.log(share)
    margin = (data.certificate.margin or 0.0) if problem.is_zero_outside else 0.0
    lo, hi = problem.lo - margin, problem.hi + margin
    shares = np.random.default_rng(0).random((count, *lo.shape))
    points = as_run(problem, np.clip(lo + shares * (hi - lo), lo, hi))
    values = target(problem, points)
    known = np.isfinite(values).all(axis=(1, 2))
    return points[known], values[known], np.log(hi - lo).sum() + np.log(known.mean())
