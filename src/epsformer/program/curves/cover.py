"""An expression on an interval, as Taylor polynomials on cells, each with a proved error."""

import math
from bisect import bisect_left, bisect_right
from collections import deque
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise

from flint import arb, arb_poly, fmpq_poly

from epsformer.numeric.balls import ball_arithmetic
from epsformer.numeric.rational import Q, Span
from epsformer.program.curves.dag import Dag
from epsformer.program.curves.extent import EVERYTHING, INFINITY, Extent
from epsformer.program.curves.jets import TERMS, Jet
from epsformer.program.curves.reading import Nowhere, Reading

PRECISION = 192
WORK = 80_000  # terms read for one cover, after which no cell is split: a few seconds
MAX_CASES = 81  # of the undecided tests on one cell
_TWO = Q(2)
_NEAR_POLE = _TWO**-64  # of the interval: the narrowest cell that may hold an undefined point
_FINEST, _TINY = _TWO**-90, _TWO**-1080  # of a cell's place, and in all: the narrowest of any
_LARGEST = arb(2) ** 1024


def precise() -> AbstractContextManager[None]:
    """The context for all work on cells."""
    return ball_arithmetic(PRECISION, TERMS)


@dataclass(frozen=True, slots=True)
class Cell:
    """|f(t) - polynomial((t - origin)/radius)| <= error wherever f is defined in ``span``.

    The one exception is an ``origin`` at an end of the span, which has a cell of its own.
    """

    span: Span
    origin: Q
    radius: Q
    polynomial: arb_poly
    error: arb
    values: Extent | None  # None if f is defined nowhere here
    doubt: bool  # whether f may be undefined somewhere here
    limit: arb  # of f towards the origin
    gap: float | None  # between the branches, if some test may change its outcome here
    work: int

    @property
    def bounded(self) -> bool:
        return self.values is not None and bool(self.values.abs().hi < _LARGEST)


@lru_cache(maxsize=8192)
def cell(dag: Dag, lo: Q, hi: Q, origin: Q, bits: int = PRECISION) -> Cell:
    """The cell [lo, hi] about ``origin``, which is its middle or one of its ends."""
    radius = (lo if origin == hi else hi) - origin
    t, anchored = fmpq_poly([origin, radius]), lo < hi and origin in (lo, hi)
    jets: list[Jet] = []
    choices: list[int] = []
    doubt, work = False, 0
    with ball_arithmetic(bits, TERMS):
        for case in range(MAX_CASES + 1):
            reading = Reading(dag, t, anchored, choices)
            try:
                jets.append(reading.calculus.plain(reading.value(len(dag.nodes))))
            except Nowhere:
                doubt = True
            doubt, work, choices = doubt or reading.doubt, work + reading.work, reading.choices
            while choices and choices[-1] + 1 == reading.counts[len(choices) - 1]:
                choices.pop()
            if not choices:
                break
            choices[-1] += 1
            if case == MAX_CASES:
                jets, doubt = [reading.calculus.jet(EVERYTHING)], True
        values, polynomial, error = _model(jets, smooth=case == 0)
        limit = values.ball if values else arb(0)
        if case == 0 and jets and jets[0].series is not None:
            limit = jets[0].series[0][0]
        gaps = [max(float(a.values.lo - b.values.hi), 0.0) for a in jets for b in jets]
    gap = max(gaps, default=0.0) if case else None
    return Cell(Span(lo, hi), origin, radius, polynomial, error, values, doubt, limit, gap, work)


def _model(jets: list[Jet], *, smooth: bool) -> tuple[Extent | None, arb_poly, arb]:
    """The better of Taylor's polynomial and a constant."""
    if not jets:
        return None, arb_poly(), INFINITY
    values = jets[0].values
    for jet in jets[1:]:
        values = values.hull(jet.values)
    if not values.finite:
        return values, arb_poly(), INFINITY
    middle = ((values.lo + values.hi) / 2).mid()
    terms, error = [middle], max((values.hi - middle).upper(), (middle - values.lo).upper())
    if smooth and jets[0].series is not None:
        at, over = jets[0].series
        last = min(at.prec, over.prec) - 1
        remainder = (abs(over[last]) + sum(at[k].rad() for k in range(last))).upper()
        if remainder < error:
            terms, error = [at[k].mid() for k in range(last)], remainder
    return values, arb_poly(terms), error


def resolution(goal: float) -> Q:
    """The tolerance of a cover that is to measure errors of about ``goal``."""
    return _TWO ** (math.frexp(goal)[1] - 7) if goal > 0 else _TINY


@lru_cache(maxsize=64)
def cover(
    dag: Dag, span: Span, tolerance: Q, *, relative: bool = False, share: float = 1.0
) -> tuple[Cell, ...]:
    """Ascending cells that fill ``span``. Those that could be are within ``tolerance``.

    A ``relative`` tolerance is a share of the cell's values, or of the curve's at large.
    The cover gets that ``share`` of the usual work.
    """
    marks = dag.marks[bisect_left(dag.marks, span.lo) : bisect_right(dag.marks, span.hi)]
    marked = set(marks)
    done = [cell(dag, mark, mark, mark) for mark in marks]
    edges = sorted({span.lo, span.hi, *marks})
    waiting = deque(pairwise(edges) if span.width > 0 or marks else [(span.lo, span.hi)])
    near_pole = _NEAR_POLE * max(span.width, span.magnitude / 2**24)
    work, size = 0, arb(0)
    with precise():
        while waiting:
            lo, hi = waiting.popleft()
            if lo not in marked or hi not in marked:
                origin = lo if lo in marked else hi if hi in marked else (lo + hi) / 2
                found = cell(dag, lo, hi, origin)
                work += found.work + 3
                allowed = arb(tolerance)
                if relative and found.values is not None and found.bounded:
                    here = found.values.abs().lo
                    size = max(size, here) if hi - lo > span.width / 256 else size
                    allowed *= max(size, here)
                    if found.gap is not None:  # to find even a small jump, but only roughly where
                        allowed = INFINITY if hi - lo <= near_pole * 2**20 else arb(-1)
                if work > share * WORK or _settled(found, allowed, near_pole):
                    done.append(found)
                    continue
            cut = _roundest(lo, hi)
            waiting += [(lo, cut), (cut, hi)]
    return tuple(sorted(done, key=lambda found: (found.span.lo, found.span.hi)))


def _settled(found: Cell, allowed: arb, near_pole: Q) -> bool:
    if found.values is None or found.values.abs().lo > _LARGEST:
        return True
    if found.doubt or not found.values.finite:
        return found.span.width <= near_pole
    narrowest = max(_FINEST * found.span.magnitude, _TINY)
    return bool(found.error <= allowed) or found.span.width <= narrowest


def _roundest(lo: Q, hi: Q) -> Q:
    """A short binary number near the middle, so that overlapping covers share their cells."""
    width = hi - lo
    step = _TWO ** (width.p.bit_length() - width.q.bit_length() - 1)
    step = step if 2 * step <= width else step / 2
    return ((lo + hi) / (2 * step) + Q(1, 2)).floor() * step
