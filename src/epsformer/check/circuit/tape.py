"""Feed-forward units as exact piecewise-linear functions of a few variables.

A claim's *move* is [block, units, units, ...], with one list of units for each variable v. Each
unit is read as relu(±v + offset). Whatever else its weights do is charged as noise, like rounding.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np

from epsformer.check.circuit.machine import Atom, Machine, index
from epsformer.check.circuit.rounding import Load
from epsformer.errors import CheckError
from epsformer.model.weights import UNITS
from epsformer.numeric.rational import ZERO, Q, Span, coarse, exact
from epsformer.program.form import Form

Variable = tuple[Form, Span]
"""A form over atoms, and an interval that holds its value."""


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
        return -self.sign * self.offset

    def __call__(self, v: Q) -> Q:
        return max(self.sign * v + self.offset, ZERO)


@dataclass(frozen=True, slots=True)
class Write:
    """The row gains bias + Σ over variables of Σ weight · unit(v), give or take ``noise``."""

    bias: Q
    ramps: list[list[tuple[Q, Unit]]]
    noise: Q

    def gain(self, variable: int, v: Q) -> Q:
        return sum((weight * unit(v) for weight, unit in self.ramps[variable]), ZERO)


def corners(span: Span, units: Sequence[Unit]) -> list[Q]:
    """The ends of ``span`` and the knots between them, ascending."""
    points = sorted([span.lo, span.hi, *(u.knot for u in units if span.lo < u.knot < span.hi)])
    return [points[0], *(b for a, b in pairwise(points) if a != b)]


class Tape:
    """Follows the rows that one gadget writes, and confirms that nothing else writes between."""

    def __init__(self, machine: Machine) -> None:
        self.machine = machine
        self.rows: dict[int, Atom] = {}
        self.block = 0  # of the latest move
        self.units: list[list[Unit]] = []  # of the latest move, by variable
        self.suspect: tuple[Q, int | None] = (-Q(1), None)  # the largest error, and its block

    def form(self, row: int) -> Form:
        """What the gadget has written to ``row`` so far."""
        return Form.of(self.rows[row]) if row in self.rows else Form()

    def charge(self, amount: Q, block: int) -> Q:
        """Note where an error arises, so that a failed claim can name its block."""
        if amount > self.suspect[0]:
            self.suspect = (amount, block)
        return amount

    def enter(self, row: int, time: int) -> Atom:
        """The atom that a write at ``time`` adds to: this gadget's own, or else a 0."""
        before = self.machine.atom(index(row, self.machine.weights.width, "row"), time)
        if row not in self.rows:
            self.machine.require_clean(before, time // 2)
        elif self.rows[row] != before:
            raise CheckError(f"row {row} is written out of turn", time // 2)
        return before

    def leave(self, row: int, time: int, span: Span) -> None:
        """Record that the write at ``time``, if there is one, leaves ``row`` within ``span``."""
        self.rows[row] = self.machine.atom(row, time + 1)
        if self.rows[row][1] == time:
            self.machine.learn(self.rows[row], span)

    def run(self, move: Any, variables: Sequence[Variable], rows: Sequence[int]) -> list[Write]:
        """What ``move`` writes to each of ``rows``."""
        weights = self.machine.weights
        self.block = block = index(move[0], weights.depth, "block")
        slots = [index(slot, UNITS, "unit") for group in move[1:] for slot in group]
        if len(set(slots)) < len(slots) or len(set(rows)) < len(rows):
            raise CheckError("a claim names a unit or a row twice", block)
        self.units = [
            [self._unit(block, slot, form) for slot in group]
            for group, (form, _) in zip(move[1:], variables, strict=True)
        ]
        points = [corners(v[1], units) for v, units in zip(variables, self.units, strict=True)]
        writes = []
        for row in rows:
            before = self.machine.span(self.enter(row, 2 * block + 1))
            if not set(np.flatnonzero(weights.w_2[block, row]).tolist()) <= set(slots):
                raise CheckError(f"a unit outside the claim writes to row {row}", block)
            write = self._write(block, row, before, points)
            after = before.shifted(write.bias).widened(write.noise)
            for variable, ends in enumerate(points):
                after = after + Span.of(write.gain(variable, v) for v in ends)
            self.leave(row, 2 * block + 1, after)
            self.charge(write.noise, block)
            writes.append(write)
        return writes

    def _unit(self, block: int, slot: int, variable: Form) -> Unit:
        machine, arithmetic = self.machine, self.machine.arithmetic
        machine.seen_units[block, slot] = True
        reads, load = machine.read(machine.weights.w_1[block, slot], 2 * block + 1)
        bias = exact(machine.weights.b_1[block, slot])
        agreement = sum((c * variable.terms.get(a, ZERO) for a, c in reads.terms.items()), ZERO)
        sign = -1 if agreement < 0 else 1
        noise = machine.size(reads - variable.linear.scaled(Q(sign)))
        offset = bias - sign * variable.constant
        total = load + Load.bias(bias)
        slop = arithmetic.slop(total, block)
        if total.count == 2 and total.inexact == 0 and total.shrunk == 0:
            # One rounding in all: its error is relative to the result, and keeps the sign.
            return Unit(slot, sign, offset, coarse(noise * (1 + arithmetic.unit)), arithmetic.unit)
        return Unit(slot, sign, offset, coarse(noise + slop), ZERO)

    def _write(self, block: int, row: int, before: Span, points: list[list[Q]]) -> Write:
        """On each piece, only the units that are on count as terms of the row's sum.

        One that is off can be stirred by its noise, but only at the end of the piece that it
        faces. It then adds at most that noise, and rounding it in errs by no more again.
        """
        weights, arithmetic = self.machine.weights, self.machine.arithmetic
        out, bias = weights.w_2[block, row], exact(weights.b_2[block, row])
        ramps = [[(exact(out[u.slot]), u) for u in units if out[u.slot]] for units in self.units]
        load, noise = Load.term(Q(1), before) + Load.bias(bias), ZERO
        for terms, ends in zip(ramps, points, strict=True):
            loads, noises = [], []
            for a, b in pairwise(ends) if len(ends) > 1 else [(ends[0], ends[0])]:
                piece, steady, stirred = Load(), ZERO, [ZERO, ZERO]
                for weight, unit in terms:
                    peak = unit.sign * (b if unit.sign > 0 else a) + unit.offset
                    if peak > 0:
                        error = unit.noise + unit.relative * peak
                        piece += Load.term(weight, Span(ZERO, peak + error))
                        steady += abs(weight) * error
                    elif peak + unit.noise > 0:
                        stir = 2 * (abs(weight) * unit.noise + arithmetic.tiny)
                        if 2 * unit.noise < b - a:
                            stirred[unit.sign > 0] += stir
                        else:
                            steady += stir
                loads.append(piece)
                noises.append(steady + max(stirred))
            load, noise = load + Load.worst(loads), noise + max(noises)
        noise = noise * (1 + arithmetic.gamma(16)) + arithmetic.slop(load, block)
        return Write(bias, ramps, coarse(noise))
