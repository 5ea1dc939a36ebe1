"""Halving boxes until one entry of one node is defined on each, or is seen to be undefined."""

import math
from dataclasses import dataclass

import numpy as np

from epsformer.errors import EpsformerError
from epsformer.formula import faults, render
from epsformer.formula.constraints import Constraints, membership, narrowed
from epsformer.formula.evaluate import compute
from epsformer.formula.graph import Graph, Node
from epsformer.formula.influence import Mask, ancestors, sources
from epsformer.formula.ranges import node_range
from epsformer.formula.walk import CHUNK_ENTRIES
from epsformer.numeric.functions import FUNCTIONS, Array
from epsformer.numeric.interval import Interval, quietly

WORK = 80_000_000  # interval operations on one entry, in all searches together: a few seconds
_OVERHEAD = 4_000  # what an operation costs in a round, besides its entries
_BATCH, _PROBES = 512, 8  # boxes in one round, and those of them whose points are tried
_FINEST = 2.0**-64  # of the domain's width
_PARTIAL = tuple(name for name, function in FUNCTIONS.items() if function.partial)


@dataclass(frozen=True)
class _Target:
    order: list[int]  # the nodes to enclose; the last is in doubt
    entry: tuple[int, ...]
    inputs: Mask  # the entries of x that it depends on


class Search:
    """Boxes have shape (n, d, batch). ``proved`` holds ranges over K that were hard to find."""

    def __init__(self, graph: Graph, box: Interval, condition: Graph | None) -> None:
        self.constraints = Constraints(graph, condition)
        self.proved: dict[int, Interval] = {}
        self._graph, self._box, self._condition, self._work = graph, box, condition, 0

    def prove(self, index: int, entry: tuple[int, ...]) -> tuple[float, float]:
        """The range over K of an entry of a node, or a refusal."""
        chosen = np.zeros(self._graph.nodes[index].shape, bool)
        chosen[entry] = True
        inputs = sources(self._graph, index, chosen).get(0, np.zeros(self._box.shape[:2], bool))
        target = _Target(ancestors(self._graph, index), entry, inputs)
        if self._condition is None or inputs.all():
            return self._subdivide(target, inputs, WORK)
        try:
            return self._subdivide(target, inputs, (self._work + WORK) // 2)
        except faults.Undecided:  # the condition may bear on the entry through other inputs
            return self._subdivide(target, np.ones_like(inputs), WORK)

    @quietly
    def _subdivide(self, target: _Target, split: Mask, budget: int) -> tuple[float, float]:
        """Depth first, so that a bad point is reached before the budget is spent."""
        nodes = [self._graph.nodes[i] for i in target.order]
        nodes += self._condition.nodes if self._condition else ()
        sizes = [math.prod(node.shape) for node in nodes]
        batch = min(_BATCH, max(1, CHUNK_ENTRIES // max(sizes)))
        least, most, stack = math.inf, -math.inf, [self._box]
        while stack:
            boxes = stack.pop()
            if boxes.shape[-1] > batch:
                stack.append(boxes[..., batch:])
                boxes = boxes[..., :batch]
            values, possible, _ = self._enclose(target, boxes)
            value = values[target.order[-1]][target.entry]
            good = Interval.where(possible, value, np.nan)
            least = np.fmin.reduce(good.lo, initial=least)
            most = np.fmax.reduce(good.hi, initial=most)
            bad = boxes[..., possible & ~value.defined]
            tried = bad[..., : min(_PROBES, batch)]
            count = boxes.shape[-1] + 3 * tried.shape[-1]
            self._work += _OVERHEAD * len(sizes) + sum(sizes) * count
            if bad.shape[-1]:
                self._probe(target, np.concatenate([tried.mid, tried.lo, tried.hi], axis=-1))
                stack.append(self._halves(target, bad, split, budget))
        return (least, most) if least <= most else (0.0, 0.0)  # else K is empty

    def _enclose(self, target: _Target, boxes: Interval) -> tuple[dict[int, Interval], Mask, Mask]:
        """The nodes' ranges, which boxes may meet K, and which lie in it."""
        limits, holds = self.constraints.limits(boxes)
        values: dict[int, Interval] = {}
        for index in target.order:
            node = self._graph.nodes[index]
            value = node_range(node, [values[a] for a in node.args]) if index else boxes
            if index in self.proved:
                value = Interval.where(value.defined, value, self.proved[index])
            values[index] = narrowed(value, limits.get(index, []))
        return values, *membership(holds, boxes.shape[-1])

    def _halves(self, target: _Target, boxes: Interval, split: Mask, budget: int) -> Interval:
        """Each box cut across its widest side."""
        lo, hi = (end.reshape(split.size, -1) for end in (boxes.lo, boxes.hi))
        cut = Interval(lo, hi).cut
        share = (hi / 2 - lo / 2) / (self._box.hi / 2 - self._box.lo / 2).reshape(-1, 1)
        share = np.where(split.reshape(-1, 1) & (lo < cut) & (cut < hi), share, 0.0)
        stuck = ~(share.max(axis=0) > _FINEST)
        if stuck.any() or self._work > budget:
            place = render.place(boxes.mid[..., stuck.argmax()], target.inputs)
            name = render.describe(self._graph, target.order[-1])
            raise faults.undecided(name, place, out_of_work=not stuck.any())
        side = np.arange(split.size)[:, None] == share.argmax(axis=0)
        pairs = (lo, np.where(side, cut, lo)), (np.where(side, cut, hi), hi)
        return Interval(*(np.stack(pair, axis=-1).reshape(*split.shape, -1) for pair in pairs))

    def _probe(self, target: _Target, points: Array) -> None:
        """Refuses if, at a point of K, the node fails on both ends of its operands' ranges."""
        values, _, inside = self._enclose(target, Interval.point(points))
        index, node = target.order[-1], self._graph.nodes[target.order[-1]]
        failed = inside & ~values[index].defined[target.entry]
        operands = [values[a] for a in node.args]
        for ends in ([a.lo for a in operands], [a.hi for a in operands]):
            failed &= ~np.isfinite(compute(node, ends)[target.entry])
        if failed.any():
            which = int(failed.argmax())
            seen = [a.mid[..., which % a.shape[-1]] for a in operands]
            place = render.place(points[..., which], target.inputs)
            raise _fault(render.describe(self._graph, index), place, node, seen, target.entry)


def _fault(
    name: str, place: str, node: Node, operands: list[Array], entry: tuple[int, ...]
) -> EpsformerError:
    """What goes wrong with these operands."""
    if node.op == "where":
        return faults.undefined(name, place, "chosen branch", math.nan)
    if node.op in ("div", "pow", *_PARTIAL):
        a, *rest = (np.broadcast_to(value, node.shape)[entry] for value in operands)
        if node.op in _PARTIAL:
            return faults.undefined(name, place, "argument", a)
        if node.op == "div" and rest[0] == 0:
            return faults.undefined(name, place, "denominator", 0)
        if node.op == "pow" and (a == 0 or (a < 0 and rest[0] % 1)):
            return faults.undefined(name, place, "base", a)
    return faults.overflow(name, place)
