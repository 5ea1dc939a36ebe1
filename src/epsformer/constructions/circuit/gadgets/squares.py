"""Squares and products, by folding.

Reflecting y at ±w, ±3w, ... maps it to a y' in [-w, w], and y² - y'² is 4w times the sum of the
ReLUs at those knots. So k units divide the range by k + 1, and what is left of the square by
(k + 1)². A product is two squares, side by side:
ab = ((a + rb)² - (a - rb)²) / 4r, where r makes rb as large as a.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from epsformer.constructions.blocks import Unit
from epsformer.constructions.circuit.gadgets.kit import Kit, ramps
from epsformer.constructions.circuit.netlist import Claim, Feed, Row
from epsformer.numeric.rational import Q, Span, exact, nearest
from epsformer.program.form import Form

MAX_FOLDS = 64  # the remainder is then far below any rounding

Terms = Sequence[tuple[float, Span]]
"""The weight of each square, and the range of what is squared."""


@dataclass(frozen=True)
class Fold:
    """Into [-w, w], with ``left`` knots below 0 and ``right`` knots above."""

    w: float
    left: int
    right: int

    @staticmethod
    def tightest(lo: float, hi: float, units: int) -> "Fold":
        share = -lo / (hi - lo) if lo < 0 < hi else float(hi <= 0)
        near = int(share * (units + 1))
        w, left = min(
            (max(-lo / (2 * left + 1), hi / (2 * (units - left) + 1)), left)
            for left in range(max(near - 2, 0), min(near + 1, units) + 1)
        )
        mantissa, exponent = math.frexp(w)  # few bits, so that every knot is a float32 too
        return Fold(math.ldexp(math.ceil(mantissa * 1024), exponent - 10), left, units - left)

    def units(self, y: Form, weight: float, scratch: int, row: int) -> list[Unit]:
        gain = 4 * self.w * weight
        sides = [(side, j) for side, n in ((-1, self.left), (1, self.right)) for j in range(n)]
        w = exact(self.w)
        return ramps(
            y,
            [(s, s * (2 * j + 1) * w, {scratch: -2 * s * (-1) ** j, row: gain}) for s, j in sides],
        )


def plan_folds(terms: Terms, tolerance: float, room: int) -> list[list[Fold]]:
    """For each block, a fold of each y, until Σ weight · y'² varies by at most 2 · tolerance.

    The blocks are as few as ``room`` units allow, and then the units as few as those blocks allow.
    """
    low, high = max(min(room, 4) // len(terms), 2) - 1, max(room // len(terms), 2)
    best = _folds(terms, tolerance, high)
    while high - low > 1:
        trial = _folds(terms, tolerance, middle := (low + high) // 2)
        low, high, best = (middle, high, best) if len(trial) > len(best) else (low, middle, trial)
    return best


def _folds(terms: Terms, tolerance: float, units: int) -> list[list[Fold]]:
    ends = [(nearest(span.lo), nearest(span.hi)) for _, span in terms]
    blocks: list[list[Fold]] = []
    while len(blocks) < MAX_FOLDS:
        blocks.append([Fold.tightest(lo, hi, units) for lo, hi in ends])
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


def add_product(
    kit: Kit,
    row: Row,
    forms: Sequence[Form],
    spans: Sequence[Span],
    tolerance: float,
    label: str = "",
) -> Claim:
    """``row`` gains the product of the two forms."""
    ratio, terms = product_terms(*spans)
    sums = [forms[0] + forms[1].scaled(sign * exact(ratio)) for sign in (Q(1), Q(-1))]
    return add_squares(kit, row, sums, terms, tolerance, 0.0, label) | {"ratio": ratio}


def add_squares(
    kit: Kit,
    row: Row,
    forms: Sequence[Form],
    terms: Terms,
    tolerance: float,
    constant: float = 0.0,
    label: str = "",
) -> Claim:
    """``row`` gains ``constant`` + Σ weight · y².

    y' is kept as y plus a scratch row. The last block adds the middle of what is left.
    """
    sizes = [nearest(span.magnitude) for _, span in terms]
    scratch, weights = [kit.row(2 * size) for size in sizes], [weight for weight, _ in terms]
    kit.reach[row] += constant + sum(abs(w) * s * s for w, s in zip(weights, sizes, strict=True))
    blocks = plan_folds(terms, tolerance, kit.room)
    rest = sum(w * fold.w * fold.w / 2 for w, fold in zip(weights, blocks[-1], strict=True))
    moves: list[Feed] = []
    words = (f"fold for {kit.subject}", f"fold for {kit.subject} (second)")
    labels: dict[int, str] = dict(zip(scratch, words, strict=False))
    for folds in blocks:
        groups = [
            fold.units(y + Form.of(s) if moves else y, weight, s, row)
            for fold, y, weight, s in zip(folds, forms, weights, scratch, strict=True)
        ]
        turns = [groups]
        if sum(map(len, groups)) > kit.room:  # one unit alone shortens nothing, so they take turns
            turns = [[units * (units is own) for units in groups] for own in groups]
        for turn in turns:
            moves.append(kit.netlist.feed(turn, labels | {row: f"part of {kit.subject}"}))
    moves[-1].bias, moves[-1].rows = {row: constant + rest}, labels | {row: label or kit.subject}
    return {"row": row, "scratch": scratch, "moves": moves}
