"""Squares and products, by folding.

Reflecting y at ±w, ±3w, ... maps it to a y' in [-w, w], and y² - y'² is 4w times the sum of the
ReLUs at those knots. So k units divide the range by k + 1, and what is left of the square by
(k + 1)². A square gets all four units of a block. A product is two squares, with two units each:
ab = ((a + rb)² - (a - rb)²) / 4r, where r makes rb as large as a.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from epsformer.constructions.blocks import Unit
from epsformer.constructions.circuit.schedule import Claim, Schedule, ramp
from epsformer.model.weights import UNITS
from epsformer.numeric.rational import Q, Span, exact, nearest
from epsformer.program.form import Form

MAX_FOLDS = 40  # the remainder is then far below any rounding


@dataclass(frozen=True)
class Fold:
    """Into [-w, w], with ``left`` knots below 0 and ``right`` knots above."""

    w: float
    left: int
    right: int

    @staticmethod
    def tightest(lo: float, hi: float, units: int) -> "Fold":
        w, left = min(
            (max(-lo / (2 * left + 1), hi / (2 * (units - left) + 1)), left)
            for left in range(units + 1)
        )
        mantissa, exponent = math.frexp(w)  # few bits, so that every knot is a float32 too
        return Fold(math.ldexp(math.ceil(mantissa * 1024), exponent - 10), left, units - left)

    def units(self, y: Form, weight: float, scratch: int, row: int) -> list[Unit]:
        gain = 4 * self.w * weight
        return [
            ramp(
                y,
                side,
                side * (2 * j + 1) * exact(self.w),
                {scratch: -2 * side * (-1) ** j, row: gain},
            )
            for side, count in ((-1, self.left), (1, self.right))
            for j in range(count)
        ]


def plan_folds(terms: Sequence[tuple[float, Span]], tolerance: float) -> list[list[Fold]]:
    """For each block, a fold of each y, until Σ weight · y'² varies by at most 2 · tolerance."""
    ends = [(nearest(span.lo), nearest(span.hi)) for _, span in terms]
    blocks: list[list[Fold]] = []
    while len(blocks) < MAX_FOLDS:
        blocks.append([Fold.tightest(lo, hi, UNITS // len(terms)) for lo, hi in ends])
        ends = [(-fold.w, fold.w) for fold in blocks[-1]]
        pairs = zip(terms, blocks[-1], strict=True)
        if sum(abs(weight) * fold.w * fold.w for (weight, _), fold in pairs) <= 2 * tolerance:
            break
    return blocks


def product_terms(a: Span, b: Span) -> tuple[float, list[tuple[float, Span]]]:
    """r, a power of two, and the weight and range of each of the two squares."""
    ratio = 1.0
    if a.magnitude > 0 and b.magnitude > 0:
        ratio = 2.0 ** round(math.log2(nearest(a.magnitude)) - math.log2(nearest(b.magnitude)))
    return ratio, [(1 / (4 * r), a + b.scaled(exact(r))) for r in (ratio, -ratio)]


def add_square(
    schedule: Schedule, row: int, a: Form, span: Span, tolerance: float, *, from_one: bool = False
) -> Claim:
    """``row`` gains a², or 1 - a²."""
    terms = [(-1.0 if from_one else 1.0, span)]
    return _add_squares(schedule, row, [a], terms, tolerance, float(from_one))


def add_product(
    schedule: Schedule, row: int, forms: Sequence[Form], spans: Sequence[Span], tolerance: float
) -> Claim:
    """``row`` gains the product of the two forms."""
    ratio, terms = product_terms(*spans)
    sums = [forms[0] + forms[1].scaled(sign * exact(ratio)) for sign in (Q(1), Q(-1))]
    return _add_squares(schedule, row, sums, terms, tolerance, 0.0) | {"ratio": ratio}


def _add_squares(
    schedule: Schedule,
    row: int,
    forms: Sequence[Form],
    terms: Sequence[tuple[float, Span]],
    tolerance: float,
    constant: float,
) -> Claim:
    """y' is kept as y plus a scratch row. The last block adds the middle of what is left."""
    scratch = [schedule.take() for _ in forms]
    weights = [weight for weight, _ in terms]
    blocks = plan_folds(terms, tolerance)
    rest = sum(
        weight * fold.w * fold.w / 2 for weight, fold in zip(weights, blocks[-1], strict=True)
    )
    moves: list[list[object]] = []
    for folds in blocks:
        groups = [
            fold.units(y + Form.of(s) if moves else y, weight, s, row)
            for fold, y, weight, s in zip(folds, forms, weights, scratch, strict=True)
        ]
        bias = {row: constant + rest} if folds is blocks[-1] else None
        moves.append(schedule.feed(groups, [*scratch, row], bias))
        if len(moves) == 1:
            for s in scratch:
                schedule.label(s, f"fold for {schedule.subject}")
            schedule.label(row, f"part of {schedule.subject}")
    schedule.release(*scratch)
    return {"row": row, "scratch": scratch, "moves": moves}
