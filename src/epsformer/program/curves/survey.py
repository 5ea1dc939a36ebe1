"""What a cover shows of a curve: its jumps, the places where it has no value, and its poles."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import groupby

from epsformer.numeric.rational import Q, Span, exact
from epsformer.program.curves.cover import Cell, cell, precise
from epsformer.program.curves.dag import Dag
from epsformer.program.curves.enclosure import rough_cover
from epsformer.program.curves.primitives import float_above, float_below

_BESIDE = Q(1, 2**1000)


@dataclass(frozen=True)
class Survey:
    """Only ``bounded`` and ``unbounded`` are proved: f is defined nowhere else."""

    bounded: list[list[Cell]]  # each a run of neighbours
    unbounded: list[Cell]
    jumps: list[tuple[Span, float]]  # each with its size
    holes: list[Span]  # within or at the ends of runs: where f may have no value, but is bounded

    def values(self, part: Span) -> Span:
        """Holds f on the bounded cells that meet ``part``, of which there must be one."""
        cells = (c for run in self.bounded for c in run if c.span.lo <= part.hi)
        ranges = [c.values for c in cells if c.span.hi >= part.lo and c.values]
        ends = (end for r in ranges for end in (float_below(r.lo), float_above(r.hi)))
        return Span.of(map(exact, ends))


@lru_cache(maxsize=64)
def survey(dag: Dag, span: Span) -> Survey:
    cells = rough_cover(dag, span)
    points = [c for c in cells if c.values is None and c.span.width == 0]
    others = [c for c in cells if c.values is not None or c.span.width > 0]
    runs = [list(run) for bounded, run in groupby(others, lambda c: c.bounded) if bounded]
    holes = [c.span for run in runs for c in run if c.doubt]
    for point in (c.span for c in points):
        holes += [point] * any(run[0].span.lo <= point.lo <= run[-1].span.hi for run in runs)
    with precise():
        jumps = [jump for run in runs for jump in _jumps(run)]
        jumps += [
            jump for hole in holes if hole.width == 0 for jump in _flutter(dag, hole.lo, span)
        ]
    unbounded = [c for c in others if c.values is not None and not c.bounded]
    return Survey(runs, unbounded, jumps, sorted(holes, key=lambda hole: hole.lo))


def _flutter(dag: Dag, hole: Q, span: Span) -> list[tuple[Span, float]]:
    """Beside a hole the curve may be bounded and yet have no limit, as sin(1/t) has none."""
    ends = [(hole - _BESIDE, hole)] * (span.lo < hole) + [(hole, hole + _BESIDE)] * (hole < span.hi)
    sides = (cell(dag, lo, hi, hole) for lo, hi in ends)
    return [(Span(hole, hole), 2 * float(c.error)) for c in sides if c.bounded and c.error > 2**-40]


def _jumps(run: Sequence[Cell]) -> list[tuple[Span, float]]:
    """Within a cell on which a test changes, and between the cells at a mark."""
    found = [(c.span, c.gap) for c in run if c.gap]
    for mark, sides in groupby(run, lambda c: c.origin):
        limits = [c.limit for c in sides]
        if size := max(float((a - b).abs_lower()) for a in limits for b in limits):
            found.append((Span(mark, mark), size))
    return found
