"""Feed-forward units as exact piecewise-linear functions of a few variables.

A claim's *move* is [block, units, units, ...], with one list of units for each variable v. Each
unit is read as relu(±v + offset). Whatever else its weights do is charged as noise, like rounding.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from epsformer.check.circuit.machine import Atom, Machine, index
from epsformer.check.circuit.ramps import Ramp, Unit, corners, heights, worst_piece
from epsformer.check.circuit.rounding import Load
from epsformer.errors import CheckError
from epsformer.numeric.rational import ZERO, Q, Span, coarse, exact
from epsformer.program.form import Form

Variable = tuple[Form, Span]
"""A form over atoms, and an interval that holds its value."""


@dataclass(frozen=True, slots=True)
class Write:
    """The row gains bias + Σ over variables of Σ weight · unit(v), give or take ``noise``."""

    bias: Q
    ramps: list[list[Ramp]]
    noise: Q


class Tape:
    """Follows the rows that one gadget writes, and confirms that nothing else writes between."""

    def __init__(self, machine: Machine) -> None:
        self.machine = machine
        self.rows: dict[int, Atom] = {}
        self.block = 0  # of the latest move
        self.points: list[list[Q]] = []  # of the latest move: each variable's ends and knots
        self.fault = ZERO  # the largest miss of a weight that its own rounding does not explain
        self.suspect: tuple[Q, int | None] = (-Q(1), None)  # the largest error, and its block

    def form(self, row: int) -> Form:
        """What the gadget has written to ``row`` so far."""
        return Form.of(self.rows[row]) if row in self.rows else Form()

    def charge(self, amount: Q, block: int) -> Q:
        """Note where an error arises, so that a failed claim can name its block."""
        if amount > self.suspect[0]:
            self.suspect = (amount, block)
        return amount

    def compare(self, miss: Q, scale: Q, excused: Q = ZERO) -> Q:
        """Note a ``miss`` that rounding weights of this ``scale`` should account for.

        The caller charges it in any case. The compiler takes a larger one for its own fault.
        """
        arithmetic = self.machine.arithmetic
        if miss > excused + 16 * (arithmetic.unit * scale + arithmetic.tiny):
            self.fault = max(self.fault, miss)
        return miss

    def mismatch(self, reads: Form, wanted: Form) -> Q:
        """A bound on how far ``reads`` is from ``wanted``."""
        machine = self.machine
        if reads == wanted:
            return ZERO
        underflow = machine.arithmetic.tiny * machine.size(Form(dict.fromkeys(wanted.terms, Q(1))))
        return self.compare(machine.size(reads - wanted), machine.size(wanted), underflow)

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
        slots = [index(slot, weights.units, "unit") for group in move[1:] for slot in group]
        if len(set(slots)) < len(slots) or len(set(rows)) < len(rows):
            raise CheckError("a claim names a unit or a row twice", block)
        if len(move) != 1 + len(variables):
            raise CheckError("a claim needs one list of units for each variable", block)
        groups = [self.units(block, *pair) for pair in zip(move[1:], variables, strict=True)]
        self.points = [corners(v[1], units) for v, units in zip(variables, groups, strict=True)]
        writes = []
        for row in rows:
            before = self.machine.span(self.enter(row, 2 * block + 1))
            if not set(np.flatnonzero(weights.w_2[block, row]).tolist()) <= set(slots):
                raise CheckError(f"a unit outside the claim writes to row {row}", block)
            write = self._write(block, row, before, groups)
            after = before.shifted(write.bias).widened(write.noise)
            for ramps, points in zip(write.ramps, self.points, strict=True):
                after = after + Span.of(heights(ramps, points))
            self.leave(row, 2 * block + 1, after)
            self.machine.noises[row, 2 * block + 1] = self.charge(write.noise, block)
            writes.append(write)
        return writes

    def units(self, block: int, slots: Sequence[int], variable: Variable) -> list[Unit]:
        """Each of ``slots`` as a function of ``variable``, in the order of their knots."""
        machine, arithmetic, (form, span) = self.machine, self.machine.arithmetic, variable
        found, readings = [], dict[bytes, tuple[int, Q, Load]]()
        for slot in slots:
            vector = machine.weights.w_1[block, slot]
            if (key := vector.tobytes()) not in readings:
                reads, load = machine.read(vector, 2 * block + 1)
                agreement = sum((c * form.terms.get(a, ZERO) for a, c in reads.terms.items()), ZERO)
                sign = -1 if agreement < 0 else 1
                readings[key] = sign, self.mismatch(reads, form.linear.scaled(Q(sign))), load
            sign, noise, load = readings[key]
            bias = exact(machine.weights.b_1[block, slot])
            total, relative = load + Load.bias(bias), ZERO
            slop = arithmetic.slop(total, block)
            if total.count == 2 and total.inexact == 0 and total.shrunk == 0:
                # One rounding in all: its error is relative to the result, and keeps the sign.
                relative, slop = arithmetic.unit, noise * arithmetic.unit
            unit = Unit(slot, sign, bias - sign * form.constant, coarse(noise + slop), relative)
            peak = unit(span.hi if sign > 0 else span.lo)
            machine.seen_units[block, slot] = True
            machine.peaks[block, slot] = peak * (1 + relative) + unit.noise
            found.append(unit)
        return sorted(found, key=lambda unit: unit.knot)

    def _write(self, block: int, row: int, before: Span, groups: list[list[Unit]]) -> Write:
        weights, arithmetic = self.machine.weights, self.machine.arithmetic
        out, bias = weights.w_2[block, row], exact(weights.b_2[block, row])
        ramps = [[(exact(out[u.slot]), u) for u in units if out[u.slot]] for units in groups]
        load, noise = Load.term(Q(1), before) + Load.bias(bias), ZERO
        for terms, points in zip(ramps, self.points, strict=True):
            worst = worst_piece(terms, points, arithmetic.tiny)
            load, noise = load + worst[0], noise + worst[1]
        later = arithmetic.gamma(max(16, 4 + 3 * sum(map(len, ramps))))  # roundings of the noise
        return Write(bias, ramps, coarse(noise * (1 + later) + arithmetic.slop(load, block)))
