"""Testing whether another runtime keeps a model's bound. Passing is evidence, not proof.

The model is within its bound B of the function. So a runtime is beyond B wherever it is further
than B from the function's enclosure, or further than 2B from the model.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from operator import eq
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from epsformer.errors import EpsformerError
from epsformer.export.points import real_points, sequences
from epsformer.formula.enclose import enclose
from epsformer.formula.graph import Graph
from epsformer.model.certificate import format_bound
from epsformer.model.data import ModelData
from epsformer.numeric.interval import Interval
from epsformer.problem import Problem
from epsformer.problem.limits import MAX_SEED
from epsformer.problem.values import real_array, shown, whole_number
from epsformer.text import counted

Array = NDArray[Any]
Run = Callable[[Any], Any]

MAX_SAMPLES = 100_000
LEAST_PER_LENGTH = 4
_BATCH_VALUES = 2**20  # scores, or entries of the stream, in one call
_ENCLOSED_VALUES = 2**22  # in all; further points are compared with the model alone


@dataclass(frozen=True)
class RuntimeCheck:
    """What `Model.check_runtime` found. It is true if the runtime kept the bound."""

    bound: float
    error: float  # at least this against the function, in the certificate's norm
    difference: float  # the largest from the model's own output
    samples: int
    worst: Any = field(repr=False, compare=False)  # the input with the largest error
    is_estimate: bool = False  # whether the certificate's figure is sampled, and so no bound

    @property
    def kept(self) -> bool:
        return self.error <= self.bound

    def __bool__(self) -> bool:
        return self.kept

    def __str__(self) -> str:
        bound, inputs = format_bound(self.bound), counted(self.samples, "input")
        bound = f"the sampled estimate {bound}" if self.is_estimate else f"the bound {bound}"
        if self.kept:
            return (
                f"the runtime kept {bound} on {inputs}: it differs from the model by "
                f"at most {self.difference:.3g}"
            )
        found = f"its error reaches {self.error:.3g}" if self.error < math.inf else "a wrong value"
        return (
            f"the runtime broke {bound} on {inputs}: {found}. See whether it computes "
            "in a narrower type than the model's"
        )


def check_runtime(data: ModelData, model: Run, run: Run, samples: int, seed: int) -> RuntimeCheck:
    """Compare ``run`` with ``model``, which is ``data``'s own forward pass, at every length."""
    if not callable(run):
        raise EpsformerError(f"run must be a function from inputs to outputs, got {shown(run)}")
    samples = whole_number("samples", samples, 1, MAX_SAMPLES)
    rng = np.random.default_rng(whole_number("seed", seed, 0, MAX_SEED))
    problem, bound = data.problem, data.certificate.bound
    count = max(math.ceil(samples / len(problem.lengths)), LEAST_PER_LENGTH)
    trials = _token_trials if problem.token_program is not None else _real_trials
    found = [t for length in problem.lengths for t in trials(data, model, run, length, count, rng)]
    if not found:
        raise EpsformerError("found no input in the model's region at which to test the runtime")
    worst = max(found, key=lambda trial: (trial.error, trial.distances.max()))
    difference, error = float(max(trial.distances.max() for trial in found)), worst.error
    if problem.norm != "sup" and difference < math.inf:
        error = _integral(problem, np.array([t.distances for t in found]), problem.norm) - bound
    is_estimate = data.certificate.basis == "sampled"
    return RuntimeCheck(bound, max(error, 0.0), difference, len(found), worst.x, is_estimate)


class _Trial(NamedTuple):
    x: Any
    distances: Array  # of each output from the model's
    error: float  # at most the largest against the function


def _real_trials(
    data: ModelData, model: Run, run: Run, length: int, count: int, rng: np.random.Generator
) -> Iterator[_Trial]:
    problem, weights = data.problem, data.weights
    points = real_points(problem, length, count, rng)
    step = max(1, _BATCH_VALUES // (length * max(length * weights.heads, weights.width)))
    graph = problem.graph_at(length) if problem.graph is not None else None
    enclosed = 0  # how many of the points
    if graph is not None and problem.norm == "sup":
        cost = sum(math.prod(node.shape) for node in graph.nodes) * len(problem.lengths)
        enclosed = _ENCLOSED_VALUES // cost
    for start in range(0, len(points), step):
        x = points[start : start + step]
        expected = model(x)
        y = _outputs(run(x.astype(problem.dtype)), expected.shape)
        distances = _distances(y, expected)
        errors = distances - data.certificate.bound
        if graph is not None and (first := enclosed - start) > 0:
            errors[:first] = np.fmax(errors[:first], _from_function(graph, x[:first], y[:first]))
        yield from map(_Trial, x, distances.reshape(len(x), -1), errors.max(axis=(1, 2)).tolist())


def _token_trials(
    data: ModelData, model: Run, run: Run, length: int, count: int, rng: np.random.Generator
) -> Iterator[_Trial]:
    """``run`` takes one sequence at a time. A wrong label is infinitely far off."""
    program = data.problem.token_program
    assert program is not None
    for sequence in sequences(program, length, count, rng):
        expected, y = model(sequence), run(list(sequence))
        if program.numerical:
            distances = _distances(_outputs(y, (length,)), np.array(expected))
        else:
            values = y.tolist() if hasattr(y, "tolist") else y
            if not isinstance(values, Sequence) or len(values) != length:
                raise EpsformerError(f"run must return one value a token, {length}, got {shown(y)}")
            distances = np.where(list(map(eq, values, expected)), 0, np.inf)
        yield _Trial(sequence, distances, float(distances.max()) - data.certificate.bound)


def _distances(y: Array, expected: Array) -> Array:
    return np.where(np.isfinite(y), np.abs(y - expected), np.inf)


def _outputs(y: Any, shape: tuple[int, ...]) -> Array:
    """What a runtime returned, as float64. That may be a tensor, or a list of one output."""
    if isinstance(y, list | tuple) and len(y) == 1 and np.ndim(y[0]) == len(shape):
        y = y[0]
    if hasattr(y, "detach"):
        y = y.detach().cpu().double()
    y = real_array("what run returned", np.asarray(y))
    if y.shape != shape:
        raise EpsformerError(f"run must return an array of shape {shape}, got {y.shape}")
    return y.astype(np.float64)


def _from_function(graph: Graph, x: Array, y: Array) -> Array:
    """At most |y - f(x)|."""
    exact = enclose(graph, Interval.point(x))
    with np.errstate(invalid="ignore"):
        return np.fmax(np.fmax(exact.lo - y, y - exact.hi), 0)


def _integral(problem: Problem, differences: Array, p: float) -> float:
    """An estimate of the L_p norm on the box, from (samples, entries) at uniform points."""
    top = differences.max() or 1.0
    with np.errstate(divide="ignore", over="ignore"):
        volume = np.exp(np.log(problem.hi - problem.lo).sum() / p)
    return float(top * volume * ((differences / top) ** p).sum(axis=1).mean() ** (1 / p))
