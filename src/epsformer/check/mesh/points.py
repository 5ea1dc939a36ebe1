"""Where cells lie against K, and points of K: one for each cell, and seeded probes."""

from typing import Any

import numpy as np

from epsformer.check.mesh.cells import Ints
from epsformer.check.mesh.mesh import Mesh
from epsformer.check.mesh.norms import Floats
from epsformer.errors import EpsformerError
from epsformer.formula.enclose import enclose
from epsformer.numeric.interval import Interval
from epsformer.problem import Problem

Mask = Any  # of booleans; NumPy's own types make `all` along an axis a possible scalar

PROBES = {"assumed": 64, "sampled": 512}

_NODE_ENTRIES = 1 << 20  # held at once while a condition is enclosed
_TRIES = 8  # candidates for a representative, at a time
_REACHES = (0.5, 1, 1, 1, 1, 1, 1, 2, 2, 2, 4, 4, 8)  # of those candidates, in half-widths
_PROBE_ROUNDS = 256


def uniform(seed: int, *shape: int) -> Floats:
    """Numbers in [0, 1) that are the same on every platform and NumPy version."""
    bits = np.random.PCG64(seed).random_raw(shape)
    return np.asarray((bits >> np.uint64(11)) * 2.0**-53)


def middle(lo: Floats, hi: Floats) -> Floats:
    """A float in [lo, hi], at its centre up to rounding."""
    return np.clip(lo / 2 + hi / 2, lo, hi)


def clip(problem: Problem, boxes: Interval) -> tuple[Floats, Floats, Mask]:
    """The part of each box (batch, n, d) within K's box, and whether there is one."""
    meets = ((boxes.lo <= problem.hi) & (boxes.hi >= problem.lo)).all(axis=(1, 2))
    lo, hi = (np.clip(end, problem.lo, problem.hi) for end in (boxes.lo, boxes.hi))
    return lo, hi, meets


def decide(problem: Problem, lo: Floats, hi: Floats) -> tuple[Mask, Mask]:
    """For boxes (batch, n, d): whether ``where`` holds on all of one, and whether on none of it."""
    inside, outside = np.ones(len(lo), bool), np.zeros(len(lo), bool)
    if problem.condition is not None:
        entries = sum(int(np.prod(node.shape)) for node in problem.condition.nodes)
        batch = max(1, _NODE_ENTRIES // entries)
        for start in range(0, len(lo), batch):
            part = slice(start, start + batch)
            truth = enclose(problem.condition, Interval(lo[part], hi[part]))
            axes = tuple(range(1, truth.lo.ndim))
            inside[part], outside[part] = (truth.lo > 0).all(axes), (truth.hi < 1).any(axes)
    return inside, outside


def representatives(problem: Problem, mesh: Mesh, digits: Ints) -> tuple[Floats, Mask]:
    """A point of K (batch, n, d) for each cell, and whether one was found.

    It is the centre of the cell's part of the box if ``where`` holds there, and else another point
    of the cell. A cell that may graze K but shows no point of it gets one from nearby.
    """
    lo, hi, found = clip(problem, mesh.boxes(digits))
    points = middle(lo, hi)
    if problem.condition is None:
        return points, found
    inside, outside = decide(problem, lo, hi)
    waiting = np.flatnonzero(found & ~inside & ~outside)
    found &= inside
    half = hi / 2 - lo / 2
    for attempt, reach in enumerate((0, *_REACHES)):
        if not len(waiting):
            break
        offsets = (2 * uniform(attempt, _TRIES if reach else 1, *lo.shape[1:]) - 1) * reach
        tries = points[waiting, None] + half[waiting, None] * offsets
        tries = np.clip(tries, problem.lo, problem.hi)
        flat = tries.reshape(-1, *lo.shape[1:])
        good = decide(problem, flat, flat)[0].reshape(tries.shape[:2])
        done = good.any(axis=1)
        points[waiting[done]] = tries[done, good[done].argmax(axis=1)]
        found[waiting[done]] = True
        waiting = waiting[~done]
    return points, found


def probes(problem: Problem) -> tuple[Floats, float]:
    """Seeded uniform points of K at which to try a black box, and K's share of its box."""
    wanted = PROBES[problem.basis]
    points: list[Floats] = []
    while sum(map(len, points)) < wanted and len(points) < _PROBE_ROUNDS:
        shares = uniform(problem.seed * _PROBE_ROUNDS + len(points), wanted, *problem.lo.shape)
        tries = np.clip(problem.lo * (1 - shares) + problem.hi * shares, problem.lo, problem.hi)
        points.append(tries[decide(problem, tries, tries)[0]])
    kept = np.concatenate(points)
    if not len(kept):
        raise EpsformerError(
            f"none of {wanted * _PROBE_ROUNDS:,} random points of the domain satisfies `where`; "
            "shrink the domain to fit it"
        )
    return kept[:wanted], len(kept) / (wanted * len(points))
