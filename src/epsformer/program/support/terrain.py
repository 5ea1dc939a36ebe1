"""Where on its argument's range a curve is finite and continuous."""

from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from epsformer.numeric.functions import JUMPS, Array
from epsformer.numeric.interval import Interval
from epsformer.numeric.rational import Span, down, exact, up
from epsformer.program.curve import Curve
from epsformer.program.curves import Expression, dag_of, enclosure
from epsformer.program.curves.survey import Survey, survey


class Terrain:
    """A jump is an obstacle until it is ``bridged``: then the spline crosses it, and pays."""

    def __init__(self, curve: Curve, span: Span) -> None:
        self.curve, self.ends = curve, (down(span.lo), up(span.hi))
        self.bridged = False

    @cached_property
    def survey(self) -> Survey:
        return survey(dag_of(self.curve), Span(*map(exact, self.ends)))

    @cached_property
    def runs(self) -> list[Span]:
        """The stretches on which the curve is bounded."""
        return [Span(run[0].span.lo, run[-1].span.hi) for run in self.survey.bounded]

    def values(self, t: Interval) -> Interval:
        """For those parts of ``t`` that are in the argument's range."""
        if isinstance(self.curve, Expression):
            inside = t.map(lambda end: np.clip(end, *self.ends))
            return enclosure.enclose(self.curve.dag, inside, self.ends)
        return self.curve.enclose(t)

    def clear(self, t: Interval, values: Interval | None = None) -> NDArray[np.bool_]:
        """Which intervals have no obstacle."""
        values = self.values(t) if values is None else values
        if self.bridged or not (isinstance(self.curve, Expression) or self.curve.name in JUMPS):
            return values.defined
        if self.curve.name in JUMPS:
            return values.lo == values.hi
        return values.defined & ~(meets(t, [span for span, _ in self.survey.jumps]) & (t.lo < t.hi))

    def margin(self, t: Array) -> Array:
        """About how far each point is from where the curve has no value."""
        edges = [end for run in self.runs for end in (down(run.lo), up(run.hi))]
        inner = np.array([np.inf, *(edge for edge in edges if edge not in self.ends)])
        distance = np.abs(t[:, None] - inner).min(axis=1)
        return np.where(meets(Interval.point(t), self.runs), distance, -np.inf)


def meets(t: Interval, spans: list[Span]) -> NDArray[np.bool_]:
    """Which intervals may meet one of ``spans``."""
    starts, stops = np.sort([down(s.lo) for s in spans]), np.sort([up(s.hi) for s in spans])
    return np.asarray(np.searchsorted(starts, t.hi, "right") > np.searchsorted(stops, t.lo))
