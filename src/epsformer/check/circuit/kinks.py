"""Rules for the operations that ReLUs do exactly: copy, abs, max, min and select."""

from collections.abc import Callable
from typing import Any

from epsformer.check.circuit.machine import index
from epsformer.check.circuit.ramps import heights
from epsformer.check.circuit.tape import Tape
from epsformer.check.circuit.value import Error, Outcome, Value
from epsformer.errors import CheckError
from epsformer.numeric.rational import ONE, ZERO, Q, Span, exact
from epsformer.program.form import Form


def _shape(
    tape: Tape, claim: Any, form: Form, span: Span, target: Callable[[Q], Q], excused: Q = ZERO
) -> Error:
    """How far the row's gain is from ``target`` of the variable. That may bend only at 0."""
    span = tape.machine.within(form, span)
    [write] = tape.run(claim["move"], [(form, span)], [claim["row"]])
    points = sorted(tape.points[0] + [ZERO] * (span.lo < 0 < span.hi))
    gains = zip(points, heights(write.ramps[0], points), strict=True)
    miss = max(abs(write.bias + gain - target(v)) for v, gain in gains)
    tape.compare(miss, abs(form.constant) + abs(write.bias) + span.magnitude, excused)
    return Error.of(rounding=tape.charge(miss + write.noise, tape.block))


def copy(tape: Tape, claim: Any, a: Value) -> Value:
    """The row gains a minus what it held, so that it holds a alone."""
    machine = tape.machine
    row = index(claim["row"], machine.weights.width, "row")
    time = 2 * index(claim["move"][0], machine.weights.depth, "block") + 1
    old = tape.rows[row] = machine.atom(row, time)
    held = machine.span(old)
    gain = a.form - Form.of(old) if held.magnitude > 0 else a.form
    error = _shape(tape, claim, gain, a.span - held, lambda v: v, a.error.total)
    result = Value(tape.form(row), a.truth, a.error + error)
    tape.leave(row, time, result.span)
    del tape.rows[row]
    return result


def absolute(tape: Tape, claim: Any, a: Value) -> Outcome:
    error = _shape(tape, claim, a.form, a.span, abs)
    return Outcome(tape.form(claim["row"]), error, (ONE,))


def excess(tape: Tape, claim: Any, a: Value, b: Value) -> Outcome:
    """relu(a - b), for a and b as they were computed."""
    error = _shape(tape, claim, a.form - b.form, a.span - b.span, lambda v: max(v, ZERO))
    return Outcome(tape.form(claim["row"]), error)


def extreme(op: str, a: Value, b: Value, over: Outcome) -> Outcome:
    """max = b + relu(a - b) and min = a - relu(a - b). Neither errs more than the worse operand."""
    form = b.form + over.form if op == "max" else a.form - over.form
    return Outcome(form, over.own, (ONE, ONE), either=True)


def select(tape: Tape, claim: Any, a: Value, mask: Value) -> Outcome:
    """mask · a = relu(a - lo + (hi - lo)(mask - 1)) + lo · mask, for a in [lo, hi]."""
    lo, hi = exact(claim["lo"]), exact(claim["hi"])
    if not lo <= a.truth.lo <= a.truth.hi <= hi or mask.error.total != 0:
        raise CheckError("a mask does not cover the range of its value", claim["move"][0])
    gate = Form.combine([(ONE, a.form), (hi - lo, mask.form)], -hi)
    span = (a.span + mask.span.scaled(hi - lo)).shifted(-hi)
    error = _shape(tape, claim, gate, span, lambda v: max(v, ZERO))
    return Outcome(tape.form(claim["row"]) + mask.form.scaled(lo), error, (ONE,))
