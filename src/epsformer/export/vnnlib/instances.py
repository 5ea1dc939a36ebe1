"""Properties of a model whose answers follow from its certificate.

Let g be one output of f, or its negative, and B the certified worst-case error. A property says
that the model's g stays below a threshold t on a box inside K.

- If t > (an upper bound of g on the box) + B, it holds.
- If t < (a lower bound of g at some point of the box) - B, that point violates it.

Both hold in exact arithmetic and in the model's own, because the certificate does. A gap on each
side keeps the answers clear of a verifier's numerical tolerances.
"""

import math
from dataclasses import dataclass

import numpy as np

from epsformer.errors import CheckError, EpsformerError
from epsformer.export.points import inner_box
from epsformer.export.vnnlib.extremes import Array, Objective
from epsformer.formula.enclose import enclose
from epsformer.formula.graph import Graph
from epsformer.model.data import ModelData
from epsformer.numeric.interval import Interval
from epsformer.numeric.rational import Q, exact
from epsformer.runtime import reference

SIDES = (1 / 2, 1 / 4, 1 / 8, 1 / 16)  # of a box, as shares of the domain's
GAP_OF_SPREAD, GAP_OF_SIZE = 0.02, 1e-4
TOLERANCE = 1e-5
"""Verifiers also have absolute tolerances: Marabou takes numbers this close to be equal."""

MIN_GAP, MIN_SIDE = 10 * TOLERANCE, 2 * TOLERANCE
SMALL_SPREAD, MAX_STREAM = 2.0**-7, 2.0**16
ATTEMPTS, ATTEMPTS_PER_HALVING = 400, 25


@dataclass(frozen=True, eq=False)
class Instance:
    """Is there an x in [lo, hi] with sign · y[token, output] >= sign · threshold?"""

    lo: Array
    hi: Array
    objective: Objective
    threshold: float
    spread: float  # about how much that output varies on the box
    witness: tuple[Array, Array] | None  # such an x and the model's y there; None: there is none


def make_instances(data: ModelData, graph: Graph, count: int, seed: int) -> list[Instance]:
    """``count`` instances in random order. They come in pairs, one of each kind, on one box."""
    rng = np.random.default_rng(seed)
    pairs = [_pair(data, graph, SIDES[i % len(SIDES)], rng) for i in range((count + 1) // 2)]
    instances = [instance for pair in pairs for instance in pair][:count]
    return [instances[index] for index in rng.permutation(count)]


def stream_gain(data: ModelData, instances: list[Instance]) -> float:
    """The power of two by which to magnify the network's stream, if its values vary little.

    Marabou replaces a value by a constant if its range is within `TOLERANCE`, and then finds no
    witness. Where it does that to an input, magnifying makes matters worse.
    """
    spread = float(np.median([instance.spread for instance in instances]))
    sides = np.array([instance.hi - instance.lo for instance in instances])
    if not 0 < spread < SMALL_SPREAD or ((sides > 0) & (sides <= TOLERANCE)).any():
        return 1.0
    points = np.array([instance.witness[0] for instance in instances if instance.witness])
    largest = max(float(np.abs(z).max()) for z in reference.states(data.weights, points))
    gain = min(1 / spread, MAX_STREAM / max(largest, 1 / MAX_STREAM))
    return 2.0 ** max(0, math.floor(math.log2(gain)))


def _pair(
    data: ModelData, graph: Graph, side: float, rng: np.random.Generator
) -> tuple[Instance, Instance]:
    bound, dtype = exact(data.certificate.bound), data.weights.pos.dtype
    widths = data.problem.hi - data.problem.lo
    sides = np.maximum(side, MIN_SIDE / np.maximum(widths, MIN_SIDE))
    for attempt in range(ATTEMPTS):
        box = _box(data, sides / 2 ** (attempt // ATTEMPTS_PER_HALVING), rng)
        if box is None:
            continue
        lo, hi = box
        token, output, upward = rng.integers([graph.tokens, graph.outputs, 2]).tolist()
        objective = Objective(graph, token, output, 1 if upward else -1)
        point, spread = objective.search(lo, hi, rng)
        point = point.astype(dtype).astype(np.float64)  # stays in the box, whose ends are of dtype
        floor, ceiling = objective.floor(point), objective.ceiling(lo, hi)
        if not math.isfinite(floor + ceiling + spread):
            continue
        size = max(abs(floor), abs(ceiling), spread) or 1
        gap = max(bound, exact(max(GAP_OF_SPREAD * spread, GAP_OF_SIZE * size, MIN_GAP)))
        step = Q(2) ** math.floor(math.log2(float(gap)) - 2)  # thresholds are short, exact floats
        above = objective.sign * float(((exact(ceiling) + bound + gap) / step).ceil() * step)
        below = objective.sign * float(((exact(floor) - bound - gap) / step).floor() * step)
        y = reference.forward(data.weights, point[None], graph.outputs)[0].astype(np.float64)
        if not objective.sign * below < objective.sign * y[token, output] < objective.sign * above:
            raise CheckError(f"the model breaks its certificate at x = {point.tolist()}")
        holds = Instance(lo, hi, objective, above, spread, None)
        return holds, Instance(lo, hi, objective, below, spread, (point, y))
    raise EpsformerError(
        f"none of {ATTEMPTS} random boxes lies inside the domain with a finite enclosure of the "
        "function, so no property has a known answer. Compile on a box, without where"
    )


def _box(data: ModelData, side: Array, rng: np.random.Generator) -> tuple[Array, Array] | None:
    """A random box with ends of the model's type, or None if it may reach outside K."""
    problem, dtype = data.problem, data.weights.pos.dtype
    start = rng.integers(0, np.floor(4 / side).astype(int) - 3) * side / 4
    lo, hi = (problem.lo + (problem.hi - problem.lo) * share for share in (start, start + side))
    lo, hi = inner_box(np.maximum(lo, problem.lo), np.minimum(hi, problem.hi), dtype)
    if not (lo <= hi).all():
        return None
    if problem.condition is not None:
        holds = enclose(problem.condition, Interval(lo[None], hi[None]))
        if not (holds.lo >= 1).all():
            return None
    return lo, hi
