"""The tasks of the circuit benchmark, and the search for a model's worst error.

This file needs only NumPy, so that the peers' own Python can import it.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

Function = Callable[[np.ndarray], np.ndarray]  # (batch, n, d) -> (batch, n, k)


@dataclass(frozen=True)
class Task:
    """``formula`` and ``function`` say the same; ``blocks`` are the targets, narrow and wide."""

    name: str
    formula: str
    function: Function
    tokens: int
    features: int
    lo: float
    hi: float
    blocks: tuple[int, int]


@dataclass(frozen=True)
class Result:
    """One tool's model of one task."""

    depth: int
    width: int
    dense: int
    non_zero: int
    error: float
    bound: float | None = None


def _standardise(x: np.ndarray) -> np.ndarray:
    return (x - x.mean(axis=1, keepdims=True)) / np.sqrt(x.var(axis=1, keepdims=True) + 0.1)


def _softmax(x: np.ndarray) -> np.ndarray:
    return np.exp(x) / np.exp(x).sum(axis=1, keepdims=True)


def _gravity(x: np.ndarray) -> np.ndarray:
    r = x[:, None] - x[:, :, None]
    return (r / ((r * r).sum(axis=3, keepdims=True) + 0.25) ** 1.5).sum(axis=2)


STANDARDISE = "c = x - mean(x); c/sqrt(mean(c*c) + 0.1)"
GRAVITY = "r = x[None] - x[:, None]; sum(r/(sum(r*r, axis=2, keepdims=True) + 0.25)**1.5, axis=1)"

TASKS = {
    task.name: task
    for task in (
        Task("square", "x**2", np.square, 1, 1, -1, 1, (6, 2)),
        Task(
            "times mean", "x*mean(x)", lambda x: x * x.mean(1, keepdims=True), 8, 1, -1, 1, (8, 3)
        ),
        Task("standardise", STANDARDISE, _standardise, 8, 1, -1, 1, (39, 7)),
        Task("softmax", "exp(x)/sum(exp(x))", _softmax, 8, 1, -2, 2, (53, 7)),
        Task("sort", "sort(x, axis=0)", lambda x: np.sort(x, axis=1), 4, 1, 0, 1, (6, 4)),
        Task("gravity", GRAVITY, _gravity, 4, 2, -1, 1, (284, 14)),
    )
}


def worst_error(task: Task, model: Function, batch: int = 512, rounds: int = 24) -> float:
    """The largest entry error that a seeded search finds, so a lower bound on the worst case.

    It starts from uniform points, corners and ties, then moves the worst ones in shrinking steps.
    """
    rng = np.random.default_rng(0)
    shape = (batch, task.tokens, task.features)

    def errors(x: np.ndarray) -> np.ndarray:
        return np.nan_to_num(np.abs(model(x) - task.function(x)).max(axis=(1, 2)), nan=np.inf)

    uniform, corners = rng.uniform(task.lo, task.hi, shape), rng.choice([task.lo, task.hi], shape)
    ties = np.take_along_axis(uniform, rng.integers(0, min(2, task.tokens), shape), axis=1)
    points = np.concatenate([uniform, corners, ties])
    found = np.concatenate([errors(x) for x in np.split(points, 3)])
    for step in np.geomspace(0.3, 1e-4, rounds) * (task.hi - task.lo):
        kept = np.argsort(-found)[: batch // 16]
        moves = rng.normal(size=shape) * step * (rng.random(shape) < 0.5)
        moved = np.clip(points[rng.choice(kept, batch)] + moves, task.lo, task.hi)
        points, found = np.r_[points[kept], moved], np.r_[found[kept], errors(moved)]
    return float(found.max())


def count(arrays: list[np.ndarray]) -> tuple[int, int]:
    """The number of parameters, and of those that are not zero."""
    return sum(a.size for a in arrays), sum(int(np.count_nonzero(a)) for a in arrays)
