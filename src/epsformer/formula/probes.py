"""Points at which a misreading of a function is likely to show: corners, ties and kinks."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from epsformer.formula.evaluate import compute, satisfies
from epsformer.formula.graph import Graph, Node
from epsformer.formula.walk import batch_last, chunks, walk
from epsformer.numeric.functions import JUMPS, Array
from epsformer.numeric.interval import quietly

_KINKS = ("abs", "minimum", "maximum", "less", "less_equal", *JUMPS)
_BESIDE = 2.0**-20  # of the segment that crosses a kink
_WORK, _ROUNDS = 2**24, 12  # entries and evaluations, to find the kinks
_WATCHED = 32  # entries of each node that has a kink


def cost(graph: Graph) -> int:
    """About the time that one point takes, in entries."""
    return sum(math.prod(node.shape) + 500 for node in graph.nodes)


@quietly
def probe_points(
    graph: Graph,
    lo: ArrayLike,
    hi: ArrayLike,
    condition: Graph | None = None,
    count: int = 32,
    seed: int = 0,
) -> Array:
    """At most ``count`` distinct points (batch, n, d) of the box that satisfy the condition.

    Up to half lie on and just beside kinks and jumps, one of each operation before any has a
    second. The others are corners, points where tokens or features tie, and seeded ones.

    >>> from epsformer.formula.parsing.parse import parse
    >>> points = probe_points(parse("abs(x - 0.3)", 1, 1), -1, 1).ravel()
    >>> {-1, 0, 1} <= set(points), int(np.sum(abs(points - 0.3) < 1e-5)) >= 3
    (True, True)
    """
    rng, shape = np.random.default_rng(seed), graph.nodes[0].shape
    low, high = (np.broadcast_to(np.asarray(end, np.float64), shape) for end in (lo, hi))
    points = np.array([_plain(kind, low, high, rng) for kind in range(count)]).reshape(-1, *shape)
    if condition is not None:
        points = _drawn_in(points, condition)
    kinks = _at_kinks(graph, points[:32], count // 6, rng).clip(low, high)
    if condition is not None:
        kinks = kinks[satisfies(condition, kinks)]
    chosen = np.concatenate([points[: count - len(kinks)], kinks]) + 0.0
    distinct = {point.tobytes(): index for index, point in enumerate(chosen)}
    return chosen[list(distinct.values())]


def _plain(kind: int, low: Array, high: Array, rng: np.random.Generator) -> Array:
    n, d = low.shape
    if kind in (1, 2, 4):
        return {1: low, 2: high, 4: np.clip(0.0, low, high)}[kind]
    share = [
        lambda: rng.random((n, d)),
        lambda: rng.integers(5, size=(n, d)) / 4,  # round values, with ties
        lambda: rng.random((2, d))[rng.integers(2, size=n)],  # two different tokens
        lambda: rng.integers(2, size=(n, d)),  # a corner
        lambda: rng.random((n, 1)),  # equal features
        lambda: rng.random((1, d)),  # equal tokens
        lambda: rng.random((n, d)),
    ][kind % 7]()
    return np.clip(low * (1 - share) + high * share, low, high)


def _drawn_in(points: Array, condition: Graph) -> Array:
    """Those outside K move halfway to the first that is inside, a few times, or are dropped."""
    inside = satisfies(condition, points)
    if inside.any():
        centre = points[inside.argmax()].copy()
        for _ in range(8):
            points[~inside] = points[~inside] / 2 + centre / 2
            inside[~inside] = satisfies(condition, points[~inside])
    return points[inside]


def _at_kinks(graph: Graph, points: Array, most: int, rng: np.random.Generator) -> Array:
    """Three points for each of some kinks that lie between two of ``points``."""
    nodes = [i for i, node in enumerate(graph.nodes) if node.op in _KINKS]
    if not (nodes and most and len(points) > 1):
        return points[:0]
    watched = {}
    for i in rng.permutation(nodes)[: 4 * most].tolist():
        size = math.prod(graph.nodes[i].shape)
        watched[i] = rng.choice(size, min(size, _WATCHED), replace=False)
    crossings = []
    for i, gaps in _gaps(graph, points, watched).items():
        least, greatest = np.fmin.reduce(gaps, 1), np.fmax.reduce(gaps, 1)
        levels = np.zeros(len(gaps))
        if graph.nodes[i].op in ("floor", "ceil"):
            levels = np.round(least + (greatest - least) * rng.random(len(gaps)))
        for rank, e in enumerate(np.flatnonzero((least < levels) & (levels < greatest))):
            ends = np.nanargmin(gaps[e]), np.nanargmax(gaps[e])
            crossings.append((rank, i, watched[i][e], levels[e], *ends, least[e], greatest[e]))
    crossings = sorted(crossings, key=lambda crossing: crossing[0])[:most]
    if not crossings:
        return points[:0]
    _, owners, entries, levels, starts, stops, below, above = map(
        np.array, zip(*crossings, strict=True)
    )

    def between(share: Array) -> Array:
        share = share.clip(0, 1)[:, None, None]
        return points[starts] * (1 - share) + points[stops] * share

    last, other = np.ones(len(owners)), np.zeros(len(owners))  # two shares around the kink
    gap, across, tiny = above - levels, below - levels, 2.0**-40 * (above - below)
    for _ in range(int(np.clip(_WORK // (cost(graph) * len(owners)), 0, _ROUNDS))):
        share = last - np.nan_to_num(gap * (last - other) / (gap - across))
        found = _gaps(graph, between(share), dict.fromkeys(owners.tolist(), entries))
        new = np.array([found[i][k, k] for k, i in enumerate(owners)]) - levels
        crossed = new * gap < 0  # the Illinois rule: an end that stays counts for half
        other, across = np.where(crossed, last, other), np.where(crossed, gap, across / 2)
        last, gap = share, new
        if not (np.abs(gap) > tiny).any():
            break
    share = last - np.nan_to_num(gap * (last - other) / (gap - across))
    return np.concatenate([between(share + step) for step in (0.0, -_BESIDE, _BESIDE)])


def _gaps(graph: Graph, points: Array, watched: dict[int, NDArray[Any]]) -> dict[int, Array]:
    """For some entries of some nodes, (entries, batch): what passes a level at the kink."""
    found: dict[int, list[Array]] = {i: [] for i in watched}
    needed = Graph(graph.nodes[: max(watched) + 1])
    for part in chunks(needed, points.shape):

        def step(index: int, operands: list[Array], count: int = len(points[part])) -> Array:
            node: Node = graph.nodes[index]
            if index in watched:
                gap = operands[0] - operands[1] if len(operands) == 2 else operands[0]
                flat = np.broadcast_to(gap, (*node.shape, count)).reshape(-1, count)
                found[index].append(flat.take(watched[index], 0, mode="clip"))
            return compute(node, operands)

        walk(needed, batch_last(points[part]), step)
    return {i: np.concatenate(parts, 1) for i, parts in found.items()}
