"""Sums of ReLUs of one variable, in one sweep over their sorted knots."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from epsformer.check.circuit.rounding import Load
from epsformer.numeric.rational import ZERO, Q, Span


@dataclass(frozen=True, slots=True)
class Unit:
    """Computes relu(sign · v + offset) · (1 ± relative) ± noise."""

    slot: int
    sign: int
    offset: Q
    noise: Q
    relative: Q

    @property
    def knot(self) -> Q:
        return -self.offset if self.sign > 0 else self.offset

    def __call__(self, v: Q) -> Q:
        return max(self.sign * v + self.offset, ZERO)


Ramp = tuple[Q, Unit]
"""A weight and its unit. Lists of them, like lists of units, are in the order of their knots."""


def corners(span: Span, units: Sequence[Unit]) -> list[Q]:
    """The ends of ``span`` and the knots between them, ascending."""
    knots = [unit.knot for unit in units]
    points = [span.lo, *knots[bisect_right(knots, span.lo) : bisect_left(knots, span.hi)], span.hi]
    return [points[0], *(b for a, b in pairwise(points) if a != b)]


def heights(ramps: Sequence[Ramp], points: Sequence[Q]) -> list[Q]:
    """Σ weight · unit(v) at each of the ascending ``points``. At a knot the slope gains weight."""
    slope = -sum((weight for weight, unit in ramps if unit.sign < 0), ZERO)
    level = sum((weight * unit.offset for weight, unit in ramps if unit.sign < 0), ZERO)
    found, waiting = [], [(unit.knot, weight) for weight, unit in reversed(ramps)]
    for v in points:
        while waiting and waiting[-1][0] < v:
            knot, weight = waiting.pop()
            slope, level = slope + weight, level - weight * knot
        found.append(slope * v + level)
    return found


def worst_piece(ramps: Sequence[Ramp], points: Sequence[Q], tiny: Q) -> tuple[Load, Q]:
    """The load of adding up the ramps, and their noise, each at its worst between two ``points``.

    On a piece, only the units that are on count as terms. One that is off can be stirred by its
    noise, but only at the end of the piece that it faces. It then adds at most that noise, and
    rounding it in errs by no more again.
    """
    if not ramps:
        return Load(), ZERO
    ends = list(points) * (2 if len(points) == 1 else 1)
    rising, stirs_above = _one_side([r for r in ramps if r[1].sign > 0], ends, tiny)
    mirrored = [-v for v in reversed(ends)]
    falling, stirs_below = _one_side([r for r in ramps[::-1] if r[1].sign < 0], mirrored, tiny)
    sums = [
        [a + b for a, b in zip(*pair, strict=True)]
        for pair in zip(rising, falling[::-1], strict=True)
    ]
    stirred = map(max, stirs_above, stirs_below[::-1])
    noise = max(piece[-1] + stir for piece, stir in zip(sums, stirred, strict=True))
    return Load(*(max(field) for field in list(zip(*sums, strict=True))[:-1])), noise


def _one_side(ramps: Sequence[Ramp], ends: Sequence[Q], tiny: Q) -> tuple[list[list[Q]], list[Q]]:
    """For units relu(v + offset), by piece: a `Load`'s fields and the steady noise; the stirring.

    The units that are on are largest at the piece's upper end b, so each field is linear in b.
    """
    slopes, levels = [ZERO] * 4, [ZERO] * 4  # positive, negative, inexact, noise
    count = shrunk = 0
    pieces: list[list[Q]] = []
    waiting = list(reversed(ramps))
    for b in ends[1:]:
        while waiting and waiting[-1][1].offset > -b:
            weight, unit = waiting.pop()
            size = abs(weight)
            drift = size * unit.relative
            noise = drift * unit.offset + size * unit.noise
            slopes[3], levels[3] = slopes[3] + drift, levels[3] + noise
            slope, level = size + drift, size * unit.offset + noise
            rounds = abs(int(weight.p)).bit_count() != 1  # as in `Load.term`
            for field in (int(weight.p < 0), 2)[: 1 + rounds]:
                slopes[field], levels[field] = slopes[field] + slope, levels[field] + level
            count, shrunk = count + 1, shrunk + (weight.q != 1)
        up, down, inexact, noise = (s * b + level for s, level in zip(slopes, levels, strict=True))
        pieces.append([count, up, down, inexact, shrunk, noise])
    stirs = [ZERO] * len(pieces)
    for weight, unit in ramps:
        if unit.noise == 0:
            continue
        stir, at = 2 * (abs(weight) * unit.noise + tiny), bisect_right(ends, -unit.offset) - 1
        while at > 0 and ends[at] + unit.offset + unit.noise > 0:
            if 2 * unit.noise < ends[at] - ends[at - 1]:
                stirs[at - 1] += stir
            else:
                pieces[at - 1][-1] += stir
            at -= 1
    return pieces, stirs
