"""The largest value of one output of f on a box: a bound from above, and a point that nears it."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from epsformer.formula.enclose import enclose, enclose_gradient
from epsformer.formula.evaluate import evaluate
from epsformer.formula.graph import Graph
from epsformer.numeric.interval import Interval

Array = NDArray[np.float64]

SAMPLES, SEARCH_ROUNDS = 64, 12
SPLIT_ROUNDS, SPLITS = 10, 16
MAX_GRADIENT_ENTRIES = 1024
"""Beyond this many input entries times output entries, slopes cost more than they gain."""


@dataclass(frozen=True)
class Objective:
    """``sign`` · f(x)[``token``, ``output``]. With sign -1 its maximum is the output's minimum."""

    graph: Graph
    token: int
    output: int
    sign: int

    def search(self, lo: Array, hi: Array, rng: np.random.Generator) -> tuple[Array, float]:
        """A point of the box with a high value, and the spread of the values seen. No proof."""
        best, seen = lo + (hi - lo) / 2, []
        for step in range(SEARCH_ROUNDS):
            moves = rng.normal(size=(SAMPLES, *lo.shape)) * (hi - lo) * 0.7**step
            moves[0] = 0
            points = np.clip(best + moves, lo, hi)
            values = self.sign * evaluate(self.graph, points)[:, self.token, self.output]
            best = points[values.argmax()]
            seen += [values.min(), values.max()]
        return best, float(max(seen) - min(seen))

    def floor(self, point: Array) -> float:
        """At most the value at ``point``; NaN if that cannot be told."""
        return float(self._pick(enclose(self.graph, Interval.point(point[None]))).lo[0])

    def ceiling(self, lo: Array, hi: Array) -> float:
        """At least every value on the box, perhaps infinite. The highest pieces are halved."""
        los, his = lo.reshape(1, -1), hi.reshape(1, -1)
        widths = np.where(hi > lo, hi - lo, 1).ravel()
        tops = self._tops(los, his)
        for _ in range(SPLIT_ROUNDS):
            order = np.argsort(-tops)
            split, kept = order[:SPLITS], order[SPLITS:]
            a, b = los[split], his[split]
            cut = np.arange(lo.size) == ((b - a) / widths).argmax(axis=1)[:, None]
            middle = np.clip(a + (b - a) / 2, a, b)
            a, b = np.r_[a, np.where(cut, middle, a)], np.r_[np.where(cut, middle, b), b]
            los, his = np.r_[los[kept], a], np.r_[his[kept], b]
            tops = np.r_[tops[kept], self._tops(a, b)]
        return float(tops.max())

    def _tops(self, los: Array, his: Array) -> Array:
        """For each flattened box, the lower of two bounds: f(box), and f(c) + slopes·(box - c)."""
        graph = self.graph
        shape = (-1, graph.tokens, graph.features)
        box = Interval(los.reshape(shape), his.reshape(shape))
        if graph.tokens**2 * graph.features * graph.outputs > MAX_GRADIENT_ENTRIES:
            tops = self._pick(enclose(graph, box)).hi
        else:
            value, slopes = enclose_gradient(graph, box)
            centre = Interval.point(np.clip(box.mid, box.lo, box.hi))
            change = (self._pick(slopes) * (box - centre)).sum(1).sum(2)[:, 0, 0]
            tops = np.fmin(self._pick(value).hi, (self._pick(enclose(graph, centre)) + change).hi)
        return np.where(np.isnan(tops), np.inf, tops)

    def _pick(self, values: Interval) -> Interval:
        entry = values[:, self.token, self.output]
        return entry if self.sign > 0 else -entry
