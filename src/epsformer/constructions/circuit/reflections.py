"""Range reduction for sin and cos.

Both are symmetric about each of their extremes, which are π apart. Reflecting at four of those,
evenly spaced, divides the argument's range by five and changes nothing.
"""

import math
from dataclasses import dataclass

from epsformer.constructions.circuit.schedule import Claim, Schedule, ramp
from epsformer.model.weights import UNITS
from epsformer.numeric.rational import exact
from epsformer.program.form import Form


@dataclass(frozen=True)
class Reflections:
    """Maps the argument into [``start``, ``start`` + π], by the knots of each block in turn."""

    start: float
    blocks: tuple[tuple[float, ...], ...]


def plan_reflections(name: str, lo: float, hi: float) -> Reflections | None:
    """None if the curve is not periodic, or [lo, hi] is too short to gain from it."""
    if name not in ("sin", "cos") or hi - lo < 1.5 * math.pi:
        return None
    phase = 0.5 if name == "sin" else 0.0
    first = math.floor(lo / math.pi - phase)
    count = math.ceil(hi / math.pi - phase) - first  # half periods
    blocks = []
    while count > 1:
        step = -(-count // (UNITS + 1))
        blocks.append(tuple((first + k + phase) * math.pi for k in range(step, count, step)))
        count = step
    return Reflections((first + phase) * math.pi, tuple(blocks))


def reflect(schedule: Schedule, a: Form, reflections: Reflections) -> tuple[Claim, Form]:
    """The reduced argument is a plus a scratch row."""
    row = schedule.take()
    moves: list[list[object]] = []
    for knots in reflections.blocks:
        t = a + Form.of(row) if moves else a
        units = [ramp(t, 1, exact(k), {row: -2 * (-1) ** j}) for j, k in enumerate(knots)]
        moves.append(schedule.feed([units], [row]))
        if len(moves) == 1:
            schedule.label(row, f"fold for {schedule.subject}")
    return {"scratch": row, "moves": moves}, a + Form.of(row)
