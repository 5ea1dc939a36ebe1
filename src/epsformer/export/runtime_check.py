"""Testing whether another runtime keeps a model's bound. Passing is evidence, not proof.

The model is within its bound B of the function. So a runtime is beyond B wherever it is further
than B from the function's enclosure, or further than 2B from the model.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from epsformer.errors import EpsformerError
from epsformer.export.points import real_points
from epsformer.formula.enclose import enclose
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


@dataclass(frozen=True)
class RuntimeCheck:
    """What `Model.check_runtime` found. It is true if the runtime kept the bound."""

    bound: float
    error: float  # at least this against the function, in the certificate's norm
    difference: float  # the largest from the model's own output
    samples: int
    worst: Any = field(repr=False, compare=False)  # the input with the largest error

    @property
    def kept(self) -> bool:
        return self.error <= self.bound

    def __bool__(self) -> bool:
        return self.kept

    def __str__(self) -> str:
        bound, inputs = format_bound(self.bound), counted(self.samples, "input")
        if self.kept:
            return (
                f"the runtime kept the bound {bound} on {inputs}: it differs from the model by "
                f"at most {self.difference:.3g}"
            )
        found = f"its error reaches {self.error:.3g}" if self.error < math.inf else "a wrong value"
        return (
            f"the runtime broke the bound {bound} on {inputs}: {found}. See whether it computes "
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
    inputs: list[Any] = []
    differences, errors = [], []
    for length in problem.lengths:
        points = real_points(problem, length, count, rng)
        step = max(
            1, _BATCH_VALUES // (length * max(length * data.weights.heads, data.weights.width))
        )
        for x in (points[start : start + step] for start in range(0, len(points), step)):
            expected = model(x)
            y = _outputs(run(x.astype(problem.dtype)), expected.shape)
            distance = np.where(np.isfinite(y), np.abs(y - expected), np.inf)
            inputs += list(x)
            differences += list(distance.reshape(len(x), -1))
            errors += list(np.fmax(distance - bound, _from_function(problem, x, y)).max((1, 2)))
    if not inputs:
        raise EpsformerError(f"found no input of type {problem.dtype} in the model's region")
    difference = float(max(entries.max() for entries in differences))
    if problem.norm == "sup" or difference == math.inf:
        error = float(max(errors))
    else:
        error = _integral(problem, np.array(differences), problem.norm) - bound
    return RuntimeCheck(bound, max(error, 0), difference, len(inputs), inputs[np.argmax(errors)])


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


def _from_function(problem: Problem, x: Array, y: Array) -> Array:
    """At most |y - f(x)|, and 0 where f is not known."""
    graph = problem.graph_at(x.shape[1]) if problem.graph is not None else None
    if graph is None or problem.norm != "sup":
        return np.zeros_like(y)
    exact = enclose(graph, Interval.point(x))
    with np.errstate(invalid="ignore"):
        return np.fmax(np.fmax(exact.lo - y, y - exact.hi), 0)


def _integral(problem: Problem, differences: Array, p: float) -> float:
    """An estimate of the L_p norm on the box, from (samples, entries) at uniform points."""
    top = differences.max() or 1.0
    with np.errstate(divide="ignore", over="ignore"):
        volume = np.exp(np.log(problem.hi - problem.lo).sum() / p)
    return float(top * volume * ((differences / top) ** p).sum(axis=1).mean() ** (1 / p))
