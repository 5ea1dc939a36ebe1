"""Range reduction for sin and cos.

Both are symmetric about each of their extremes, which are π apart. Reflecting at k of those,
evenly spaced, divides the argument's range by k + 1 and changes nothing.
"""

import math
from dataclasses import dataclass

from epsformer.constructions.circuit.gadgets.kit import Kit, ramps
from epsformer.constructions.circuit.netlist import Claim, Feed
from epsformer.numeric.rational import exact
from epsformer.program.form import Form


@dataclass(frozen=True)
class Reflections:
    """Maps the argument into [``start``, ``start`` + π], by the knots of each block in turn."""

    start: float
    blocks: tuple[tuple[float, ...], ...]


def plan_reflections(name: str, lo: float, hi: float, units: int) -> Reflections | None:
    """None if the curve is not periodic, or [lo, hi] is too short to gain from it."""
    if name not in ("sin", "cos") or hi - lo < 1.5 * math.pi:
        return None
    phase = 0.5 if name == "sin" else 0.0
    first = math.floor(lo / math.pi - phase)
    count = math.ceil(hi / math.pi - phase) - first  # half periods
    blocks = []
    depth = math.ceil(math.log(max(count, 2)) / math.log(units + 1))
    units = min(units, max(4, math.ceil(count ** (1 / depth))))
    while count > 1:
        step = -(-count // (units + 1))
        blocks.append(tuple((first + k + phase) * math.pi for k in range(step, count, step)))
        count = step
    return Reflections((first + phase) * math.pi, tuple(blocks))


def reflect(kit: Kit, a: Form, reflections: Reflections, reach: float) -> tuple[Claim, Form]:
    """The reduced argument is a plus a scratch row."""
    row = kit.row(2 * reach + 2 * math.pi)
    moves: list[Feed] = []
    for knots in reflections.blocks:
        t = a + Form.of(row) if moves else a
        units = ramps(t, [(1, exact(k), {row: -2 * (-1) ** j}) for j, k in enumerate(knots)])
        moves.append(kit.netlist.feed([units], {row: f"fold for {kit.subject}"}))
    return {"scratch": row, "moves": moves}, a + Form.of(row)
