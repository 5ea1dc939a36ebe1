"""Errors case by case, for a curve that is steep only where a factor of it is small.

The cases are intervals of the curve's true argument. In each, the spline's slope is that of the
pieces nearby, and the other factor has the range that `Narrowing` finds.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from epsformer.check.circuit.value import Error, Outcome, Profile, Value
from epsformer.errors import CheckError
from epsformer.numeric.rational import ZERO, Q, Span, exact
from epsformer.program.narrowing import Narrowing
from epsformer.program.ranges import Ranges
from epsformer.program.steps import Program

MAX_CUTS = 256


def intervals(span: Span, cuts: Sequence[float]) -> list[Span]:
    """``span``, cut at those of ``cuts`` that lie inside it."""
    inner = sorted(cut for cut in map(exact, set(cuts)) if span.lo < cut < span.hi)
    return [Span(a, b) for a, b in pairwise([span.lo, *inner, span.hi])]


def _movement(profile: Profile, case: Span, reach: Q) -> Q:
    """How far the spline can move between a point of ``case`` and one within ``reach`` of it."""
    near, ends = case.widened(reach), profile.ends
    pieces = range(
        max(bisect_right(ends, near.lo) - 1, 0), min(bisect_left(ends, near.hi), len(ends) - 1)
    )
    steepest = max((profile.slopes[k] for k in pieces), default=ZERO)
    lengths = ((k, min(ends[k + 1], near.hi) - max(ends[k], near.lo)) for k in pieces)
    return min(steepest * reach, sum((profile.slopes[k] * length for k, length in lengths), ZERO))


@dataclass(frozen=True)
class Cases:
    """A curve step's error in each case."""

    errors: list[Error]
    narrowing: Narrowing

    @staticmethod
    def of(
        program: Program,
        ranges: Ranges,
        index: int,
        cuts: Sequence[float],
        found: Outcome,
        a: Value,
    ) -> "Cases":
        if found.profile is None or len(cuts) > MAX_CUTS:
            raise CheckError(f"only a plain spline has cases, and at most {MAX_CUTS}")
        carried, cases = a.error + found.profile.slip, intervals(a.truth, cuts)
        reach = carried.total
        shares = (
            _movement(found.profile, case, reach) / reach if reach else ZERO for case in cases
        )
        errors = [(found.profile.own + carried.scaled(share)).rounded_up() for share in shares]
        return Cases(errors, Narrowing(program, ranges, index, cases))

    @property
    def worst(self) -> Error:
        return max(self.errors, key=lambda error: error.total)

    def product(self, index: int, side: int, weight: Q, args: Sequence[Value]) -> Error:
        """What a product's factors carry in, if factor ``side`` has ``weight`` times the curve.

        For that factor r and the other c: rc - r*c* = (r - r*)c* + r(c - c*).
        """
        rest = args[side].error - self.worst.scaled(weight)
        sizes = self.narrowing.sizes(index, 1 - side)
        pairs = zip(self.errors, sizes, strict=True)
        each = ((rest + error.scaled(weight)).scaled(exact(size)) for error, size in pairs)
        steep = max(each, key=lambda error: error.total)
        return steep + args[1 - side].error.scaled(args[side].span.magnitude)
