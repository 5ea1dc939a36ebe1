"""The rule for an output that is written in the very block that finishes its terms.

A term's row gains Σ w·h + b there, from the block's computed units h. The output's row gains the
same from the same units, and one more unit carries over what the terms held before.
"""

from typing import Any

import numpy as np

from epsformer.check.circuit.machine import index
from epsformer.check.circuit.rounding import Load
from epsformer.check.circuit.tape import Tape
from epsformer.check.circuit.value import Error, Value
from epsformer.errors import CheckError
from epsformer.numeric.rational import ONE, ZERO, Q, Span, exact
from epsformer.program.form import Form


def finish(tape: Tape, claim: Any, a: Value) -> Value:
    """The claim's row ends up holding a."""
    machine, w = tape.machine, tape.machine.weights
    row, block = index(claim["row"], w.width, "row"), index(claim["move"][0], w.depth, "block")
    time = 2 * block + 1
    old, bias = machine.atom(row, time), exact(w.b_2[block, row])
    if machine.atom(row, time + 1) == old or len(claim["move"]) != 2 or len(claim["move"][1]) > 1:
        raise CheckError(f"row {row} is not finished by one unit", block)

    wanted: dict[int, Q] = {}  # the weight that each unit should have
    parts, level, error = [(-ONE, Form.of(old))], ZERO, ZERO
    for atom, c in a.form.terms.items():
        if atom[1] == time and atom in machine.noises:
            for slot in np.flatnonzero(w.w_2[block, atom[0]]).tolist():
                wanted[slot] = wanted.get(slot, ZERO) + c * exact(w.w_2[block, atom[0], slot])
            level += c * exact(w.b_2[block, atom[0]])
            error += abs(c) * machine.noises[atom]
            atom = machine.atom(atom[0], time)
        if machine.span(atom).magnitude > 0:
            parts.append((c, Form.of(atom)))
    rest = Form.combine(parts, a.form.constant)
    span = machine.within(rest)

    carried = span  # the part of the rest that no unit carries
    for slot in claim["move"][1]:
        if (block, index(slot, w.units, "unit")) in machine.peaks:
            raise CheckError(f"unit {slot} is claimed twice", block)
        [unit] = tape.units(block, [slot], (rest, span))
        if unit.sign < 0:
            raise CheckError(f"unit {slot} reads its value with the wrong sign", block)
        wanted[slot], carried = ONE, Span(-unit.offset, -unit.offset)
        error += max(-span.lo - unit.offset, ZERO)  # where it is off
        error += unit.noise + unit.relative * machine.peaks[block, slot]
    miss = carried.shifted(level - bias).magnitude
    load = Load.term(ONE, machine.span(old)) + Load.bias(bias)
    scale = abs(level) + abs(bias) + abs(rest.constant) + carried.magnitude
    for slot in sorted({*wanted, *np.flatnonzero(w.w_2[block, row]).tolist()}):
        if (block, slot) not in machine.peaks:
            raise CheckError(f"a unit outside the claim writes to row {row}", block)
        weight, peak = exact(w.w_2[block, row, slot]), machine.peaks[block, slot]
        miss += abs(weight - wanted.get(slot, ZERO)) * peak
        scale += (
            abs(wanted.get(slot, ZERO)) + machine.arithmetic.tiny / machine.arithmetic.unit
        ) * peak
        load += Load.term(weight, Span(ZERO, peak))
    error += tape.compare(miss, scale) + machine.arithmetic.slop(load, block)
    result = Value(
        Form.of((row, time)), a.truth, a.error + Error.of(rounding=tape.charge(error, block))
    )
    machine.learn((row, time), result.span)
    return result
