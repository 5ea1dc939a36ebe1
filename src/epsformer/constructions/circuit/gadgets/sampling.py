"""A curve's values for the fitters, and the places that they must not overlook."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from epsformer.numeric.functions import Array
from epsformer.numeric.rational import ZERO, Span, nearest
from epsformer.program.curve import Curve, Tabulated
from epsformer.program.curves import Expression, dag_of
from epsformer.program.curves.cover import Cell, cover, resolution
from epsformer.program.curves.enclosure import rough_cover
from epsformer.program.curves.jets import TERMS


@dataclass(frozen=True)
class Sampler:
    """``landmarks`` ascend. They crowd at kinks, and the curve is simple between any two."""

    ends: tuple[tuple[float, float], ...]  # of each part of the support
    evaluate: Callable[[Array], Array]
    landmarks: Array

    def between(self, start: float, stop: float) -> Array:
        """The landmarks strictly between the two."""
        first = np.searchsorted(self.landmarks, start, "right")
        return self.landmarks[first : np.searchsorted(self.landmarks, stop)]


def sampler(curve: Curve, support: Sequence[Span], goal: float) -> Sampler | None:
    """An expression is read from the Taylor models that the checker will use, as floats may fail.

    None if those could not be made accurate enough.
    """
    ends = tuple((nearest(part.lo), nearest(part.hi)) for part in support)
    if not isinstance(curve, Expression):
        knots = curve.series.knots if isinstance(curve, Tabulated) else np.empty(0)
        return Sampler(ends, curve.evaluate, knots)
    if any(_hopeless(curve, part, goal) for part in support):
        return None
    parts = (cover(dag_of(curve), part, resolution(goal), share=1.0) for part in support)
    cells = [cell for cells in parts for cell in cells if cell.values is not None]
    if not cells or not all(cell.error <= goal for cell in cells):
        return None
    cells = [cell for cell in cells if cell.span.width > 0] or cells
    edges = [nearest(end) for cell in cells for end in (cell.span.lo, cell.span.middle)]
    return Sampler(ends, _piecewise(cells), np.unique(edges))


def _hopeless(curve: Expression, part: Span, goal: float) -> bool:
    """Whether the rough cover spent itself on one place, as on x·sin(1/x) near 0."""
    cells = [cell for cell in rough_cover(curve.dag, part) if cell.bounded]
    size = max((abs(float(cell.polynomial[0])) for cell in cells), default=0)
    bad = [cell.span.width for cell in cells if cell.error > max(goal, size * 2.0**-16)]
    return len(bad) > 64 and sum(bad, ZERO) < part.width / 16


def _piecewise(cells: Sequence[Cell]) -> Callable[[Array], Array]:
    stops = np.array([nearest(cell.span.hi) for cell in cells[:-1]])
    origins = np.array([nearest(cell.origin) for cell in cells])
    radii = np.array([nearest(cell.radius) or 1.0 for cell in cells])
    terms = np.array([[float(cell.polynomial[k]) for cell in cells] for k in range(TERMS)])
    terms = terms[: 1 + max(0, *(cell.polynomial.degree() for cell in cells))]

    def evaluate(t: Array) -> Array:
        number = np.searchsorted(stops, t)
        s = np.clip((t - origins[number]) / radii[number], -1, 1)
        total = terms[-1][number]
        for row in terms[-2::-1]:
            total = total * s + row[number]
        return total

    return evaluate
