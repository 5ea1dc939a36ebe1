"""Gadgets that are exact in ReLUs. Each takes forms over rows and returns its claim."""

from epsformer.constructions.circuit.schedule import Claim, Schedule, ramp
from epsformer.numeric.rational import ONE, ZERO, Span, down, exact, up
from epsformer.program.form import Form


def copy(schedule: Schedule, gain: Form, row: int) -> Claim:
    """``row`` gains v = relu(v) - relu(-v)."""
    units = [ramp(gain, sign, ZERO, {row: sign}) for sign in (1, -1)]
    return {"row": row, "move": schedule.feed([units], [row])}


def absolute(schedule: Schedule, a: Form) -> Claim:
    """|a| = relu(a) + relu(-a)."""
    row = schedule.take()
    units = [ramp(a, sign, ZERO, {row: 1}) for sign in (1, -1)]
    return {"row": row, "move": schedule.feed([units], [row])}


def positive_part(schedule: Schedule, a: Form) -> Claim:
    """relu(a). Of a - b it gives both max = b + relu(a - b) and min = a - relu(a - b)."""
    row = schedule.take()
    return {"row": row, "move": schedule.feed([[ramp(a, 1, ZERO, {row: 1})]], [row])}


def select(schedule: Schedule, a: Form, span: Span, mask: Form) -> tuple[Claim, Form]:
    """mask · a = relu(a - lo + (hi - lo)(mask - 1)) + lo · mask, for a mask of 0 or 1."""
    lo, hi = exact(down(span.lo)), exact(up(span.hi))
    claim = positive_part(schedule, Form.combine([(ONE, a), (hi - lo, mask)], -hi))
    return claim | {"lo": down(lo), "hi": up(hi)}, Form.of(claim["row"]) + mask.scaled(lo)
