"""Cuts one variable's range into pieces on which the function is a polynomial along given lines."""

from dataclasses import dataclass

import numpy as np

from epsformer.constructions.fit.edges import Line, find_edge
from epsformer.constructions.fit.grid import Grid, nodes, polynomial, tail
from epsformer.constructions.fit.view import View
from epsformer.numeric.chebyshev import MAX_DEGREE
from epsformer.numeric.functions import Array

MAX_PIECES = 256
_FIRST_DEGREE = 16
_WITNESS = 3  # tolerances by which a piece may miss an anchor


@dataclass(frozen=True, eq=False)
class Lines:
    """The function along the variable ``axis``, through each of the ``anchors``."""

    view: View
    axis: int
    anchors: Array

    def __call__(self, t: Array) -> Array:
        """(len(t), anchors × numbers)."""
        points = self.anchors[None].repeat(len(t), axis=0)
        points[:, :, self.axis] = t[:, None]
        return self.view(points.reshape(-1, self.anchors.shape[1])).reshape(len(t), -1)


def resolve(lines: Lines, tolerance: float) -> Grid:
    """Raise each piece's degree while that helps. Otherwise cut it, at a kink if it has one."""
    lo, hi = (float(end[lines.axis]) for end in lines.view.box)
    knots, stops = [lo], [hi]
    degrees: list[int] = []
    while stops:
        start, stop = knots[-1], stops[-1]
        values, misses = _sample(lines, start, stop, tolerance)
        if misses.max() > tolerance:
            anchor = lines.anchors[misses.reshape(len(lines.anchors), -1).max(axis=1).argmax()]
            line = Line(lines.view, lines.axis, anchor)
            if len(degrees) + len(stops) >= MAX_PIECES:
                raise line.too_many_pieces(MAX_PIECES, start, tolerance)
            cut = find_edge(line, start, stop, tolerance)
        else:
            cut = _missed_anchor(lines, start, stop, values, tolerance)
        if cut is None:
            knots.append(stops.pop())
            degrees.append(len(values) - 1)
        else:
            stops.append(cut)
    return Grid(tuple(knots), tuple(degrees))


def _sample(lines: Lines, start: float, stop: float, tolerance: float) -> tuple[Array, Array]:
    """The values at the least degree that is enough, or at one that shows that none will be."""
    degree, before = _FIRST_DEGREE, 0.0
    while True:
        values = lines(nodes(start, stop, degree))
        misses = tail(values - values[0])
        worst = float(misses.max())
        hopeless = before > 0 and worst * (worst / before) ** 2 > 100 * tolerance
        if worst <= tolerance or hopeless or degree == MAX_DEGREE:
            return values, misses
        degree, before = 2 * degree, worst


def _missed_anchor(
    lines: Lines, start: float, stop: float, values: Array, tolerance: float
) -> float | None:
    """An anchor's place, if a feature there lies between the piece's nodes."""
    t = lines.anchors[:, lines.axis]
    inside = np.flatnonzero((start < t) & (t < stop))
    if not len(inside):
        return None
    found = polynomial(start, stop, values, t[inside]).reshape(len(inside), len(t), -1)
    misses = np.abs(found[np.arange(len(inside)), inside] - lines.view(lines.anchors[inside]))
    worst = misses.max(axis=1).argmax()
    return float(t[inside[worst]]) if misses[worst].max() > _WITNESS * tolerance else None
