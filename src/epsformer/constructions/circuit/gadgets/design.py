"""Chooses the shallowest spline for a curve, given the units that it may take in a block."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np

from epsformer.constructions.circuit.gadgets import parabolas, squares
from epsformer.constructions.circuit.gadgets.fitting import Fit, fit
from epsformer.constructions.circuit.gadgets.reflections import Reflections, plan_reflections
from epsformer.constructions.circuit.gadgets.sampling import Sampler, sampler
from epsformer.errors import EpsformerError
from epsformer.formula import faults
from epsformer.numeric.rational import ONE, ZERO, Span, exact, nearest
from epsformer.program.curve import Curve
from epsformer.program.curves import Expression
from epsformer.program.support import Support

MAX_KNOTS = 1200  # of a spline with products
MAX_BLOCKS = 300  # of its table
WIDE_BLOCKS = 6  # of the table of a spline with squares
LEVELS = (3, 2, 4, 1, 0)  # the values of m to try, the likeliest first
FIT_SHARE, SQUARE_SHARE, PRODUCT_SHARE = 0.55, 0.15, 0.25  # of the tolerance

Y_SPAN, Q_SPAN = Span(-ONE, ONE), Span(ZERO, ONE)


@dataclass(frozen=True, eq=False)
class Spline:
    fit: Fit
    tolerance: float
    room: int
    reflections: Reflections | None = None

    @property
    def goal(self) -> float:
        return FIT_SHARE * self.tolerance

    @property
    def tails(self) -> list[Span]:
        """The range of c_i + q(c_(i+1) + ...), for i from m down to 1."""
        spans = [Span(ZERO, ZERO)]
        for c in self.fit.coefficients[:0:-1]:
            spans.append(Span(exact(c.min()), exact(c.max())) + Q_SPAN * spans[-1])
        return spans[1:]

    @property
    def square_terms(self) -> list[tuple[float, Span]]:
        """The weight and range of each square that follows the table."""
        if not self.fit.signs:
            return [(-1.0, Y_SPAN)] * bool(self.tails)
        zigzags = zip(self.fit.signs, self.fit.y, strict=True)
        return [(float(sign), Span(exact(s.min()), exact(s.max()))) for sign, s in zigzags]

    @property
    def square_tolerance(self) -> float:
        if self.fit.signs:
            return (SQUARE_SHARE + PRODUCT_SHARE) * self.tolerance
        weight = sum(nearest(tail.magnitude) for tail in self.tails)
        return min(SQUARE_SHARE * self.tolerance / weight, 0.1) if weight else 0.1

    @property
    def product_tolerance(self) -> float:
        return PRODUCT_SHARE * self.tolerance / (len(self.fit.coefficients) - 1)

    @property
    @np.errstate(all="ignore")
    def turning(self) -> float:
        """About how far the result moves, if each unit's argument is off by 1."""
        fit, tails = self.fit, sum(nearest(tail.magnitude) for tail in self.tails)
        zigzags = (
            [s * 2 * np.abs(s).max() for s in fit.y]
            if fit.signs
            else [fit.y * 2 * tails] * bool(tails)
        )
        slopes = np.diff([*fit.coefficients, *zigzags]) / np.diff(fit.knots)
        return float(np.abs(np.diff(slopes, prepend=0, append=0)).sum())

    @property
    def blocks(self) -> float:
        """In narrow blocks, others fill what is left, and each row costs two units to clear."""
        count, clearing = (len(self.fit.knots) + 1) / self.room, 6 / self.room
        count = count if self.room <= 4 else math.ceil(count) + count / 1024
        if terms := self.square_terms:
            count += clearing + len(squares.plan_folds(terms, self.square_tolerance, self.room))
        for tail in self.tails:
            terms = squares.product_terms(Q_SPAN, tail)[1]
            count += clearing + len(squares.plan_folds(terms, self.product_tolerance, self.room))
        return count + (len(self.reflections.blocks) if self.reflections else 0)


def design(curve: Curve, support: Sequence[Span], tolerance: float, room: int) -> Spline | None:
    """The shallowest spline within ``tolerance`` of the curve, if floats allow one."""
    lo, hi = nearest(support[0].lo), nearest(support[-1].hi)
    rung = 2.0 ** (math.floor(4 * math.log2(tolerance)) / 4)  # near-equal requests share a fit
    if not (reflections := plan_reflections(curve.name, lo, hi, room)):
        return _best(curve, tuple(support), rung, room)
    half_period = Span(exact(reflections.start), exact(reflections.start + math.pi))
    best = _best(curve, (half_period,), rung, room)
    options = [replace(best, reflections=reflections)] if best else []
    if whole := sampler(curve, support, FIT_SHARE * rung):
        options += _with_squares(whole, rung, room, 1)
    return min(options, key=lambda spline: spline.blocks, default=None)


def require_bridge(name: str, support: Support, tolerance: float) -> None:
    """A spline crosses a jump as if it were not there, so the jump must be within its error."""
    if support.jump <= FIT_SHARE * tolerance:
        return
    if support.change == 0:
        raise EpsformerError(
            f"{name} jumps near {support.place}, by {support.jump:.3g}. The function itself may be "
            "continuous there, but that could not be shown; write it with abs, maximum or clip, or "
            "cut the place out with `where`"
        )
    size = f"by {support.jump:.3g}"
    if support.change and not math.isclose(support.change, support.jump, rel_tol=0.01):
        size = f"which moves the function by {support.change:.3g}"
    raise faults.jump(name, f"{support.place}, {size}")


def _usable(found: Fit | None) -> bool:
    return bool(found and np.isfinite(found.coefficients).all() and math.isfinite(found.steepest))


def _with_squares(curve: Sampler, tolerance: float, room: int, blocks: int) -> Iterator[Spline]:
    """With zigzags small enough to square in one block, and then with any."""
    for bulge in (SQUARE_SHARE * tolerance * (room / 2) ** 2 / 2, math.inf) * (room > 4):
        found = parabolas.fit(curve, FIT_SHARE * tolerance, bulge, blocks * room)
        if found and _usable(found):
            yield Spline(found, tolerance, room)
            if len(found.knots) < room:
                return


def _foreseen(counts: dict[int, float], levels: int) -> float:
    """The knots for m = 0 or 1, from those for 2 and 3: they go as a power 1/(2m + 2) of 1/ε."""
    if levels > 1 or not {2, 3} <= counts.keys():
        return 0
    if math.inf in (counts[2], counts[3]):
        return math.inf
    return counts[2] * (counts[2] / counts[3]) ** (2 if levels else 7) / 2


@lru_cache(maxsize=256)
def _best(curve: Curve, support: tuple[Span, ...], tolerance: float, room: int) -> Spline | None:
    if (samples := sampler(curve, support, FIT_SHARE * tolerance)) is None:
        return None
    wide = _with_squares(samples, tolerance, room, WIDE_BLOCKS)
    best = min(wide, key=lambda spline: spline.blocks, default=None)
    counts: dict[int, float] = {}  # of knots
    chords = (0,) * isinstance(curve, Expression)  # it may be all straight lines
    for levels in LEVELS if best is None or best.blocks >= 4 else chords:
        limit = min(MAX_KNOTS, int((best.blocks if best else MAX_BLOCKS) * room))
        if best and best.blocks < 4:
            limit = min(limit, room, len(best.fit.knots) // 2)
        if _foreseen(counts, levels) > 1.5 * limit:
            continue
        found = fit(samples, levels, FIT_SHARE * tolerance, limit)
        counts[levels] = len(found.knots) if found else math.inf
        if found and _usable(found):
            spline = Spline(found, tolerance, room)
            best = spline if best is None or spline.blocks < best.blocks else best
        elif best is None and levels != LEVELS[0]:
            break
    return best
