"""Seeded inputs inside a model's region, at which to test a runtime."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from epsformer.formula.evaluate import satisfies
from epsformer.problem import Problem
from epsformer.problem.domain import point_inside
from epsformer.program.tokens import TokenProgram

Array = NDArray[np.float64]

_ROUNDS = 16  # of drawing, where a condition rejects points


def real_points(problem: Problem, length: int, count: int, rng: np.random.Generator) -> Array:
    """Up to ``count`` points (length, d) of the region, in the model's type if it is a box.

    For a worst-case bound they include corners and ties. For an L_p bound they are uniform.
    """
    if problem.table is not None:
        return rng.permutation(problem.table.inputs)[:count]
    lo, hi = inner_box(problem.lo[:length], problem.hi[:length], np.dtype(problem.dtype))

    def kept(points: Array) -> Array:
        points = np.clip(points.astype(problem.dtype).astype(float), lo, hi)
        return points if problem.condition is None else points[satisfies(problem.condition, points)]

    points = np.empty((0, *lo.shape))
    for attempt in range(_ROUNDS):
        shares = rng.random((count, *lo.shape))
        if problem.norm == "sup":
            shares[::4] = shares[::4].round()
            shares[1::8] = shares[1::8, :1]  # every token the same
            shares[5::8] = (4 * shares[5::8]).round() / 4
            if attempt == 0:
                shares[0], shares[1:2] = 0, 1
        points = np.r_[points, kept(lo * (1 - shares) + hi * shares)]
        if len(points) >= count:
            break
    return points[:count] if len(points) else kept(point_inside(lo, hi, problem.condition)[None])


def inner_box(lo: Array, hi: Array, dtype: np.dtype) -> tuple[Array, Array]:
    """The largest box within [lo, hi] whose ends are of ``dtype``."""
    low, high = lo.astype(dtype), hi.astype(dtype)
    low = np.where(low < lo, np.nextafter(low, dtype.type(np.inf)), low)
    high = np.where(high > hi, np.nextafter(high, dtype.type(-np.inf)), high)
    return low.astype(np.float64), high.astype(np.float64)


def sequences(
    program: TokenProgram, length: int, count: int, rng: np.random.Generator
) -> list[list[Any]]:
    """Up to ``count`` sequences on which a token program is defined. Some use few tokens."""
    found: dict[tuple[int, ...], list[Any]] = {}
    for attempt in range(_ROUNDS * count):
        size = len(program.vocab) if attempt % 2 else rng.integers(1, 4)
        indices = tuple(rng.choice(rng.permutation(len(program.vocab))[:size], length).tolist())
        sequence = [program.vocab[index] for index in indices]
        if indices not in found and program.undefined(program.ids(sequence)) is None:
            found[indices] = sequence
        if len(found) == count:
            break
    return list(found.values())
