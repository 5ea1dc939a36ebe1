"""Rules for the operations that ReLUs do exactly: copy, abs, max, min and select."""

from collections.abc import Callable
from typing import Any

from epsformer.check.circuit.machine import index
from epsformer.check.circuit.tape import Tape, corners
from epsformer.check.circuit.value import Error, Value
from epsformer.errors import CheckError
from epsformer.numeric.rational import ZERO, Q, Span, exact
from epsformer.program.form import Form


def _shape(
    tape: Tape, claim: Any, form: Form, span: Span, target: Callable[[Q], Q]
) -> tuple[Form, Error]:
    """The row, and how far its gain is from ``target`` of the variable. That may bend only at 0."""
    [write] = tape.run(claim["move"], [(form, span)], [claim["row"]])
    points = corners(span, tape.units[0]) + [ZERO] * (span.lo < 0 < span.hi)
    miss = max(abs(write.bias + write.gain(0, v) - target(v)) for v in points)
    error = Error.of(rounding=tape.charge(miss + write.noise, tape.block))
    return tape.form(claim["row"]), error


def copy(tape: Tape, claim: Any, a: Value) -> Value:
    """The row gains a minus what it held, so that it holds a alone."""
    machine = tape.machine
    row = index(claim["row"], machine.weights.width, "row")
    time = 2 * index(claim["move"][0], machine.weights.depth, "block") + 1
    old = tape.rows[row] = machine.atom(row, time)
    held = machine.span(old)
    gain = a.form - Form.of(old) if held.magnitude > 0 else a.form
    form, error = _shape(tape, claim, gain, a.span - held, lambda v: v)
    result = Value(form, a.truth, a.error + error)
    tape.leave(row, time, result.span)
    del tape.rows[row]
    return result


def absolute(tape: Tape, claim: Any, a: Value) -> tuple[Form, Error]:
    form, error = _shape(tape, claim, a.form, a.span, abs)
    return form, a.error + error


def excess(tape: Tape, claim: Any, a: Value, b: Value) -> tuple[Form, Error]:
    """relu(a - b), for a and b as they were computed."""
    return _shape(tape, claim, a.form - b.form, a.span - b.span, lambda v: max(v, ZERO))


def extreme(op: str, a: Value, b: Value, over: tuple[Form, Error]) -> tuple[Form, Error]:
    """max = b + relu(a - b) and min = a - relu(a - b). Neither errs more than the worse operand."""
    worse = max(a.error, b.error, key=lambda error: error.total)
    return b.form + over[0] if op == "max" else a.form - over[0], worse + over[1]


def select(tape: Tape, claim: Any, a: Value, mask: Value) -> tuple[Form, Error]:
    """mask · a = relu(a - lo + (hi - lo)(mask - 1)) + lo · mask, for a in [lo, hi]."""
    lo, hi = exact(claim["lo"]), exact(claim["hi"])
    if not lo <= a.truth.lo <= a.truth.hi <= hi or mask.error.total != 0:
        raise CheckError("a mask does not cover the range of its value", claim["move"][0])
    gate = Form.combine([(Q(1), a.form), (hi - lo, mask.form)], -hi)
    span = (a.span + mask.span.scaled(hi - lo)).shifted(-hi)
    form, error = _shape(tape, claim, gate, span, lambda v: max(v, ZERO))
    return form + mask.form.scaled(lo), a.error + error
