"""An expression's range over many intervals at once: what two methods agree on.

Plain interval arithmetic is sharp on short intervals, and at the ends of a function's range. A
table from Taylor models sees through cancellation, overflow and removable singularities.
"""

import math
from dataclasses import replace
from functools import lru_cache

import numpy as np
from flint import arb, arb_poly

from epsformer.numeric.functions import Array
from epsformer.numeric.interval import Interval, quietly
from epsformer.numeric.rational import Q, Span, down, exact, up
from epsformer.program.curves.cover import Cell, cover, precise
from epsformer.program.curves.dag import Dag, Line
from epsformer.program.curves.extent import Extent
from epsformer.program.curves.primitives import float_above, float_below

ROUGHLY = Q(1, 2**20)  # the relative tolerance of the table's cells
PARTS, PARTS_IN_ALL = 16, 512  # entries of the table for one cell, and for all


@quietly
def enclose(dag: Dag, t: Interval, hull: tuple[float, float] | None = None) -> Interval:
    """Holds the values and limits of the expression. NaN at a pole, or if some stretch has none.

    Calls with the same ``hull``, which must hold every interval, share their work.
    """
    plain = plain_range(dag, t)
    if not t.defined.any():
        return plain
    hull = hull or (float(np.nanmin(t.lo)), float(np.nanmax(t.hi)))
    starts, stops, lows, highs = _table(dag, *hull)
    first, last = (
        np.searchsorted(stops, t.lo.ravel()),
        np.searchsorted(starts, t.hi.ravel(), "right"),
    )
    pairs, inverse = np.unique(np.stack([first, last], 1), axis=0, return_inverse=True)
    lo, hi = (
        pick.reduceat(np.append(ends, np.nan), pairs.ravel())[::2][inverse.ravel()].reshape(t.shape)
        for pick, ends in ((np.minimum, lows), (np.maximum, highs))
    )
    table = Interval(lo, hi).only(t.defined & (first < last).reshape(t.shape))
    return Interval(np.fmax(plain.lo, table.lo), np.fmin(plain.hi, table.hi))


def rough_cover(dag: Dag, span: Span) -> tuple[Cell, ...]:
    """Enough to see a curve's size, poles and jumps."""
    return cover(dag, span, ROUGHLY, relative=True, share=0.2)


@lru_cache(maxsize=64)
def _table(dag: Dag, lo: float, hi: float) -> tuple[Array, ...]:
    """Entry i meets [a, b] if starts[i] <= b and a <= stops[i]. Its values are lows to highs."""
    cells = rough_cover(dag, Span(exact(lo), exact(hi)))
    parts = max(1, min(PARTS, PARTS_IN_ALL // len(cells)))
    rows = []
    with precise():
        for k, found in enumerate(cells):
            if found.values is None and found.span.width == 0:  # a hole takes a neighbour's limit
                sides = [c for c in cells[max(k - 1, 0) : k + 2] if c.bounded][:1]
                limits = [Extent.of(c.limit).meet(c.values) for c in sides if c.values]
                found = replace(found, values=limits[0] if limits else None)
            for span, values in _parts(found, parts if found.polynomial.degree() > 0 else 1):
                start, stop = up(span.lo), down(span.hi)
                if span.width > 0 and exact(start) == found.origin == found.span.lo:
                    start = math.nextafter(start, math.inf)
                if span.width > 0 and exact(stop) == found.origin == found.span.hi:
                    stop = math.nextafter(stop, -math.inf)
                ends = (float_below(values.lo), float_above(values.hi)) if values else (np.nan,) * 2
                rows.append((start, stop, *ends))
    return tuple(np.array(rows).reshape(-1, 4).T)


def _parts(found: Cell, count: int) -> list[tuple[Span, Extent | None]]:
    if found.values is None or not found.bounded or count == 1:
        return [(found.span, found.values if found.bounded else None)]
    parts: list[tuple[Span, Extent | None]] = []
    width, error = found.span.width / count, arb(0, found.error)
    for k in range(count):
        span = Span(found.span.lo + k * width, found.span.lo + (k + 1) * width)
        line = [arb((span.middle - found.origin) / found.radius), arb(width / 2 / found.radius)]
        values = found.polynomial(arb_poly(line))(arb(0, 1)) + error
        parts.append((span, Extent.of(values).meet(found.values)))
    return parts


@quietly
def plain_range(dag: Dag, t: Interval) -> Interval:
    """By interval arithmetic alone."""
    values = [t]

    def enclosed(line: Line) -> Interval:
        total = Interval(np.full(t.shape, down(line.constant)), up(line.constant))
        for value, c in line.terms:
            total = total + (values[value] if c == 1 else values[value] * Interval(down(c), up(c)))
        return total

    for node in dag.nodes:
        a, *others = map(enclosed, node.args)
        match node.op:
            case "abs":
                a = a.abs()
            case "square":
                a = a.square()
            case "product":
                a = a * others[0]
            case "max":
                a = a.maximum(others[0])
            case "min":
                a = a.minimum(others[0])
            case "curve":
                a = node.detail.enclose(a)
            case "positive":
                a = a.map(lambda end: 1.0 * (end > 0)).only(a.defined)
            case "where":
                b, c = others
                either = Interval.where((a.lo > 0) | (a.hi < 0), b, b.hull(c))
                a = Interval.where(a.mag == 0, c, either).only(a.defined)
        values.append(a)
    return values[-1]
