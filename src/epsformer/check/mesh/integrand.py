"""Bounds on |f - v| over boxes, for a constant v: from a graph, or from a Lipschitz constant."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from epsformer.check.mesh.cells import Ints
from epsformer.check.mesh.norms import TINY, Floats, affine_norm, exponent
from epsformer.check.mesh.points import Mask
from epsformer.formula.enclose import enclose, enclose_gradient
from epsformer.formula.graph import Graph
from epsformer.numeric.interval import Interval
from epsformer.problem import Problem

_GRADIENT_COST = 1 << 20  # above this many entries a box, only values are enclosed
_LOOSE = 0.06  # halve a box whose remainder is this share of its bound


class Pieces(NamedTuple):
    """Parts of cells."""

    box: Interval  # (batch, n, d)
    values: Floats  # (batch, n, k): v
    cell: Ints  # (batch,): which cell each is part of
    edge: Mask  # (batch,): K's edge may cut it
    last: Mask  # (batch,): it has used up its halvings


class BoxBounds(NamedTuple):
    """For each box and output: bounds on the p-mean and supremum of |f - v| on K, or NaN."""

    mean: Floats  # (batch, n, k)
    worst: Floats  # (batch, n, k)
    loose: Mask  # (batch,): halving the box would tighten the bound
    rough: Mask  # (batch,): f has no finite slope to go by


def cost(problem: Problem) -> int:
    """About how many numbers it takes to bound one box."""
    entries = problem.lo.size
    if problem.graph is None:
        return 4 * (entries + problem.tokens * problem.outputs)
    values = sum(math.prod(node.shape) for node in problem.graph.nodes)
    return values * (entries + 2) if _differentiable(problem.graph) else values


def _differentiable(graph: Graph) -> bool:
    values = sum(math.prod(node.shape) for node in graph.nodes)
    return values * graph.tokens * graph.features <= _GRADIENT_COST


@dataclass(frozen=True)
class Taylor:
    """f(c + t) lies in f(c) + G·t, where G encloses the slopes on the box.

    With G = g ± r and f(c) - v = a ± e, |f - v| <= |a + g·t| + e + r·|t|. Both parts are affine in
    independent uniform variables (t, and |t|), so `affine_norm` bounds each, and the triangle
    inequality their sum. Where f has no finite slope, its plain enclosure serves.

    The k-th of K equal steps from c to c + t stays in the box shrunk by k/K about c. So the mean of
    the enclosures on those K ``shells`` serves as G too, and is about half as wide.
    """

    problem: Problem
    graph: Graph
    shells: int = 1

    def __call__(self, pieces: Pieces) -> BoxBounds:
        box, values, _, edge, last = pieces
        if _differentiable(self.graph):
            whole, gradient = enclose_gradient(self.graph, box)
        else:
            whole, gradient = enclose(self.graph, box), None
        plain = (whole - values).mag
        bounds = np.full((3, *plain.shape), np.nan)
        if gradient is not None:
            offset = enclose(self.graph, Interval.point(box.mid)) - values
            bounds = self._expand(box, offset, gradient)
            if self.shells > 1 and (wide := last & _loose(bounds, plain)).any():
                narrower = self._over_shells(box[wide], gradient[wide])
                bounds[:, wide] = self._expand(box[wide], offset[wide], narrower)
        mean, worst, _ = bounds
        rough = ~np.isfinite(worst).all(axis=(1, 2))
        loose = rough | _loose(bounds, plain)
        if self.problem.condition is not None and (cut := loose | edge).any():
            on_k = enclose(self.graph, box[cut], self.problem.condition)
            plain[cut] = np.fmin(plain[cut], (on_k - values[cut]).mag)
        rough &= gradient is not None  # else all boxes are, and none can have extra halvings
        return BoxBounds(np.fmin(mean, plain), np.fmin(worst, plain), loose, rough)

    def _over_shells(self, box: Interval, gradient: Interval) -> Interval:
        total, centre = gradient / self.shells, box.mid
        for shell in range(1, self.shells):
            inner = (box - centre) * shell / self.shells + centre
            inner = inner.maximum(box.lo).minimum(box.hi)
            total += enclose_gradient(self.graph, inner)[1] / self.shells
        return total

    def _expand(self, box: Interval, at_centre: Interval, gradient: Interval) -> Floats:
        """(3, batch, n, k): the p-mean, the supremum, and the remainder's share of the first."""
        p, lo, hi, centre = exponent(self.problem), box.lo, box.hi, box.mid
        half = np.maximum(hi - centre, centre - lo).reshape(len(lo), 1, 1, -1)
        offset, error = _split(at_centre)
        slopes, spread = (
            np.maximum(part * half, TINY * ((half > 0) & (part > 0)))
            for part in (each.reshape(*offset.shape, -1) for each in _split(gradient))
        )
        reach = spread.sum(axis=-1)
        remainder = affine_norm(error + reach / 2, spread / 2, p)
        # The majorant is integrated over centre ± half, which rounding can make wider than the box.
        excess = np.where(hi > lo, 2 * half.reshape(lo.shape) / (hi - lo), 1.0).prod(axis=(1, 2))
        mean = (affine_norm(offset, slopes, p) + remainder) * excess[:, None, None] ** (1 / p)
        return np.stack([mean, offset + slopes.sum(axis=-1) + error + reach, remainder])


def _loose(bounds: Floats, plain: Floats) -> Mask:
    """Whether the remainder matters. It does not if the whole error has underflowed."""
    mean, _, remainder = bounds.sum(axis=(2, 3))
    return (remainder > _LOOSE * mean) & ~(plain <= TINY).all(axis=(1, 2))


def _split(interval: Interval) -> tuple[Floats, Floats]:
    """|midpoint| and radius."""
    mid = interval.mid
    return np.abs(mid), np.maximum(interval.hi - mid, mid - interval.lo)


@dataclass(frozen=True)
class Cone:
    """|f(x) - v| <= |f(c) - v| + L·|x - c|, in the max norm, for x and c in K.

    ``points`` (cells, n, d) are the c, ``anchors`` (cells, n, k) the f(c). In a cell where none was
    ``found``, |f| <= ``reach``. If c is in the box, each |x_i - c_i| over its largest value is
    no more likely to be large than a uniform variable, and the maximum of D uniform variables has
    the p-th moment D / (D + p).
    """

    problem: Problem
    points: Floats
    anchors: Floats
    found: Mask
    reach: float

    def __call__(self, pieces: Pieces) -> BoxBounds:
        lo, hi, values, cell = pieces.box.lo, pieces.box.hi, pieces.values, pieces.cell
        p, entries, point = exponent(self.problem), self.problem.lo.size, self.points[cell]
        distance = np.maximum(hi - point, point - lo).max(axis=(1, 2), keepdims=True)
        rise = np.zeros_like(distance)
        if self.problem.lipschitz:
            rise = np.where(distance > 0, np.maximum(self.problem.lipschitz * distance, TINY), 0.0)
        within = ((lo <= point) & (point <= hi)).all(axis=(1, 2), keepdims=True)
        share = np.where(within, (entries / (entries + p)) ** (1 / p), 1.0)
        gap, found = np.abs(self.anchors[cell] - values), self.found[cell, None, None]
        blind, never = self.reach + np.abs(values), np.zeros(len(lo), bool)
        mean, worst = gap + rise * share, gap + rise
        return BoxBounds(np.where(found, mean, blind), np.where(found, worst, blind), never, never)
