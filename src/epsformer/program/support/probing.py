"""A curve's argument on boxes of inputs, and searches for the points where it takes a value."""

import math
from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray

from epsformer.formula import render
from epsformer.formula.constraints import membership
from epsformer.formula.enclose import enclose
from epsformer.formula.evaluate import evaluate
from epsformer.numeric.functions import Array
from epsformer.numeric.interval import Interval
from epsformer.numeric.rational import Span
from epsformer.program.cells import enclose_arguments, enclose_step, interval_of
from epsformer.program.region import Region
from epsformer.program.steps import POINTWISE, Program

TRIALS, DESCENTS = 64, 40  # points in each round of a search, and rounds


class Probe:
    """The argument of step ``index`` at one token, given the earlier steps' ``known`` ranges."""

    def __init__(
        self, program: Program, region: Region, index: int, known: Sequence[Span], token: int
    ) -> None:
        self.program, self.region, self.index, self.known = program, region, index, known
        self.token, self.cone = token, cone(program, index)
        self.inputs = self._inputs()
        nodes = () if region.condition is None else region.condition.nodes
        entries = region.lo.size + sum(math.prod(node.shape) for node in nodes)
        self.box_work = (len(self.cone) + 4) * len(region.lo) + entries // 4

    def _inputs(self) -> NDArray[np.bool_]:
        """The entries of x that the argument depends on."""
        read = {k: np.zeros(len(self.region.lo), bool) for k in (*self.cone, self.index)}
        read[self.index][self.token] = True
        used = np.zeros(self.region.lo.shape, bool)
        for k in (self.index, *reversed(self.cone)):
            step, tokens = self.program.steps[k], read[k]
            if step.op == "input":
                used[:, step.detail] |= tokens
            elif step.op == "pick" and not self.region.varying:
                tokens = np.arange(len(tokens)) == step.detail
            elif step.op not in POINTWISE:
                tokens = np.ones_like(tokens)
            for operand in step.operands:
                read[operand] |= tokens
        return used

    def truth(self, lo: Array, hi: Array) -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
        """Which boxes may meet K, and which lie inside it."""
        if self.region.condition is None:
            return np.ones(len(lo), bool), np.ones(len(lo), bool)
        holds = enclose(self.region.condition, Interval(lo, hi))
        return membership(holds.map(lambda end: np.moveaxis(end, 0, -1)), len(lo))

    def argument(self, lo: Array, hi: Array) -> Interval:
        """(boxes,): the argument at the points of K in each box."""
        x = Interval(lo[:, :, None], hi[:, :, None])
        values: dict[int, Interval] = {}
        for k in (*self.cone, self.index):
            step = self.program.steps[k]
            args = enclose_arguments(step, self.program.steps, values)
            if k < self.index:
                result = enclose_step(step, args, x, self.region.varying)
                limit = interval_of(self.known[k])
                values[k] = Interval(  # where the result is NaN, this leaves the known range
                    np.minimum(np.fmax(result.lo, limit.lo), limit.hi),
                    np.maximum(np.fmin(result.hi, limit.hi), limit.lo),
                )
        ends = (np.broadcast_to(end, (*lo.shape[:2], 1)) for end in (args[0].lo, args[0].hi))
        return Interval(*(end[:, self.token, 0] for end in ends))

    def place(self, point: Array, *, near: bool = False) -> str:
        if near:  # "near 0", not "near 8.7e-19"
            digits = 7 - np.floor(np.log10(np.maximum(self.region.hi - self.region.lo, 1e-290)))
            point = np.vectorize(lambda v, k: round(float(v), int(k)) + 0.0)(point, digits)
        return render.place(point, self.inputs)

    def crossings(self, below: Array, above: Array, level: float) -> Array:
        """(5, pairs, n, d): on each segment, points around where the argument is ``level``."""
        shares, pairs = np.linspace(0, 1, 17)[:, None, None, None], np.arange(len(below))
        for _ in range(9):
            points = np.clip(below + shares * (above - below), self.region.lo, self.region.hi)
            flat = points.reshape(-1, *points.shape[2:])
            passed = self.argument(flat, flat).mid.reshape(17, -1) >= level
            first = np.maximum(passed.argmax(axis=0), 1)
            below, above = points[first - 1, pairs], points[first, pairs]
        return np.clip(
            [above + k * (above - below) for k in range(-2, 3)], self.region.lo, self.region.hi
        )

    def jump(self, crossings: Array) -> tuple[Array, float | None]:
        """The crossing at which the whole function changes most, and by how much."""
        if self.program.graph is None:
            return crossings[2, 0], None
        lo, hi = self.region.lo, self.region.hi
        shares = np.arange(1, crossings[0].size + 1).reshape(crossings[0].shape) * 0.618 % 1
        crossings = np.where(self.inputs, crossings, lo + shares * (hi - lo))
        with np.errstate(all="ignore"):
            values = np.array([evaluate(self.program.graph, points) for points in crossings])
            change = np.fmax.reduce(values[1:4]) - np.fmin.reduce(values[1:4])
            drift = np.fmin(np.abs(values[0] - values[1]), np.abs(values[3] - values[4]))
            change[~(change > 16 * drift + 1e-13 * np.fmax.reduce(np.abs(values)))] = 0
            change = np.fmax(change - 2 * drift, 0)
        sizes = change.reshape(len(change), -1).max(axis=1)
        return crossings[2, sizes.argmax()], float(sizes.max())

    def descend(self, points: Array, height: Callable[[Array], Array]) -> tuple[Array, float]:
        """The point of K with the least ``height`` of the argument that a pattern search finds."""
        lo, hi = self.region.lo, self.region.hi
        strides = np.sqrt(np.arange(lo.size) + 1.5).reshape(lo.shape) % 1 * math.pi
        best, least, reach = points[0], math.inf, 0.25
        for turn in range(DESCENTS):
            heights = height(self.argument(points, points).mid)
            heights[~self.truth(points, points)[1]] = np.inf
            if heights.min() < least:
                best, least = points[heights.argmin()], float(heights.min())
            else:
                reach /= 3
            counts = np.arange(turn * TRIALS, (turn + 1) * TRIALS)[:, None, None] + 1
            steps = (counts * strides % 2 - 1) * 0.5 ** (counts % 4)
            points = np.clip(best + reach * steps * (hi - lo), lo, hi)
        return best, least


def cone(program: Program, index: int) -> list[int]:
    """The steps behind step ``index``, ascending."""
    needed = set(program.steps[index].operands)
    for k in reversed(range(index)):
        if k in needed:
            needed.update(program.steps[k].operands)
    return sorted(needed)
