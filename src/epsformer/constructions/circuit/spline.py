"""The gadget for every curve: ReLUs tabulate a `Fit`, and Horner's rule in q sums it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from epsformer.constructions.blocks import Unit
from epsformer.constructions.circuit import kinks, squares
from epsformer.constructions.circuit.fitting import Fit, Floats, fit
from epsformer.constructions.circuit.reflections import Reflections, plan_reflections, reflect
from epsformer.constructions.circuit.schedule import Claim, Schedule, ramp
from epsformer.model.weights import UNITS
from epsformer.numeric.rational import ONE, ZERO, Span, exact, nearest
from epsformer.program.curve import Curve
from epsformer.program.form import Form

MAX_KNOTS = 1200
LEVELS = (3, 2, 4, 1, 0)  # the values of m to try, the likeliest first
FIT_SHARE, SQUARE_SHARE, PRODUCT_SHARE = 0.55, 0.15, 0.25  # of the tolerance

_Y, _Q = Span(-ONE, ONE), Span(ZERO, ONE)


@dataclass(frozen=True, eq=False)
class Spline:
    fit: Fit
    tolerance: float
    reflections: Reflections | None

    @property
    def tails(self) -> list[Span]:
        """The range of c_i + q(c_(i+1) + ...), for i from m down to 1."""
        spans = [Span(ZERO, ZERO)]
        for c in self.fit.coefficients[:0:-1]:
            spans.append(Span(exact(c.min()), exact(c.max())) + _Q * spans[-1])
        return spans[1:]

    @property
    def square_tolerance(self) -> float:
        weight = sum(nearest(tail.magnitude) for tail in self.tails)
        return min(SQUARE_SHARE * self.tolerance / weight, 0.1) if weight else 0.1

    @property
    def product_tolerance(self) -> float:
        return PRODUCT_SHARE * self.tolerance / (len(self.fit.coefficients) - 1)

    @property
    def blocks(self) -> float:
        """Each row costs half a block to clear."""
        count = len(self.fit.knots) / UNITS
        if tails := self.tails:
            count += 1.5 + len(squares.plan_folds([(1.0, _Y)], self.square_tolerance))
        for tail in tails:
            terms = squares.product_terms(_Q, tail)[1]
            count += 1.5 + len(squares.plan_folds(terms, self.product_tolerance))
        return count


def design(curve: Curve, support: Sequence[Span], tolerance: float) -> Spline | None:
    """The shallowest spline within ``tolerance`` of the curve, if floats allow one."""
    ends = tuple((nearest(part.lo), nearest(part.hi)) for part in support)
    if reflections := plan_reflections(curve.name, ends[0][0], ends[-1][1]):
        ends = ((reflections.start, reflections.start + math.pi),)
    rung = 2.0 ** (math.floor(4 * math.log2(tolerance)) / 4)  # near-equal requests share a fit
    best = _best_fit(curve, ends, rung)
    return None if best is None else Spline(best, rung, reflections)


@lru_cache(maxsize=256)
def _best_fit(curve: Curve, ends: tuple[tuple[float, float], ...], tolerance: float) -> Fit | None:
    best, blocks = None, MAX_KNOTS / UNITS
    for levels in LEVELS:
        found = fit(curve, ends, levels, FIT_SHARE * tolerance, int(blocks * UNITS))
        if found and np.isfinite(found.coefficients).all() and math.isfinite(found.steepest):
            cost = Spline(found, tolerance, None).blocks
            if best is None or cost < blocks:
                best, blocks = found, cost
        elif best is None and levels != LEVELS[0]:
            break
    return best


def add_spline(schedule: Schedule, a: Form, spline: Spline) -> Claim:
    """The claim's first row gains the curve of a."""
    claim: Claim = {"goal": FIT_SHARE * spline.tolerance}
    spare = []
    if spline.reflections:
        claim["reflect"], a = reflect(schedule, a, spline.reflections)
        spare.append(claim["reflect"]["scratch"])
    if len(a.terms) != 1:  # steep pieces need the one rounding that a single row gives
        claim["copy"] = kinks.copy(schedule, a, row := schedule.take())
        schedule.label(row, f"argument of {schedule.subject}")
        a = Form.of(row)
        spare.append(row)

    tails = spline.tails
    tables = [*spline.fit.coefficients, *([spline.fit.y] if tails else [])]
    rows = [schedule.take() for _ in tables]
    names = [f"term {i} of" for i in range(len(tails) + 1)] + ["zigzag for"]
    claim |= {"rows": rows, "moves": _tabulate(schedule, a, spline.fit.knots, rows, tables, names)}
    schedule.release(*spare)

    claim["products"] = []
    if tails:
        q, y = schedule.take(), Form.of(rows[-1])
        claim["square"] = squares.add_square(
            schedule, q, y, _Y, spline.square_tolerance, from_one=True
        )
        schedule.label(q, f"1 - zigzag**2 for {schedule.subject}")
        schedule.release(rows[-1])
        for level, tail in zip(range(len(tails), 0, -1), tails, strict=True):
            factors = [Form.of(q), Form.of(rows[level])]
            claim["products"].append(
                squares.add_product(
                    schedule, rows[level - 1], factors, [_Q, tail], spline.product_tolerance
                )
            )
            schedule.release(rows[level])
        schedule.release(q)
    return claim


def _tabulate(
    schedule: Schedule,
    a: Form,
    knots: Floats,
    rows: list[int],
    tables: list[Floats],
    names: list[str],
) -> list[list[object]]:
    """Each row gains the function of a that has its table's values at the knots, flat beyond.

    The units face away from a pivot, so that those of narrow, steep pieces are mostly off.
    """
    [(source, scale)] = a.terms.items()
    order = slice(None, None, 1 if scale > 0 else -1)
    z = np.array([nearest((exact(t) - a.constant) / scale) for t in knots[order]], schedule.dtype)
    for i in range(1, len(z)):
        z[i] = max(z[i], np.nextafter(z[i - 1], z.dtype.type(np.inf)))
    at, pivot = [exact(knot) for knot in z], _pivot(z.astype(float))
    values = [[exact(v) for v in table[order]] for table in tables]

    units: list[Unit] = []
    for side, outward in ((-1, range(pivot, -1, -1)), (1, range(pivot, len(z)))):
        slopes = [ZERO] * len(rows)  # as built, so that roundings do not add up
        for i in outward:
            write = {}
            for k, (row, v) in enumerate(zip(rows, values, strict=True)):
                last = i == outward[-1]
                slope = ZERO if last else (v[i + side] - v[i]) / abs(at[i + side] - at[i])
                write[row] = float(z.dtype.type(nearest(slope - slopes[k])))
                slopes[k] += exact(write[row])
            if any(write.values()):
                units.append(ramp(Form.of(source), side, at[i], write))

    bias = {row: nearest(v[pivot]) for row, v in zip(rows, values, strict=True)}
    moves = [schedule.feed([units[:UNITS]], rows, bias)]
    for row, name in zip(rows, names, strict=False):
        schedule.label(row, f"{name} {schedule.subject}")
    for first in range(UNITS, len(units), UNITS):
        moves.append(schedule.feed([units[first : first + UNITS]], rows))
    return moves


@np.errstate(all="ignore")
def _pivot(z: Floats) -> int:
    """The knot that makes the units' slopes times their reach least. An end saves a unit."""
    widths = np.diff(z)
    leftward, rightward = (z[1:] - z[0]) / widths, (z[-1] - z[:-1]) / widths
    cost = np.append(0, leftward.cumsum()) + np.append(rightward[::-1].cumsum()[::-1], 0)
    cost[1:-1] *= 2
    return int(cost.argmin())
