"""From codes to values: the detector, the pulses and the clamp."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from epsformer.constructions.blocks import Number
from epsformer.constructions.builder import Builder
from epsformer.constructions.gates import clip_below, guard, shift, three_piece
from epsformer.constructions.proof.grid import Grid
from epsformer.model.weights import UNITS
from epsformer.numeric.rational import Q, exact, rationals

Array = NDArray[Any]

_HALF, _RAMP = Q(1, 2), Q(1, 4)  # in codes; the units read 4 times the code, for whole biases
_CLAMP_BITS = 20


def add_detector(builder: Builder, grid: Grid, codes: Array) -> None:
    """A token whose code is not within 1/2 of the range of valid ``codes`` becomes exactly 0.

    Such codes lie below the range, so the gate's drop exceeds all the token's entries.
    """
    rows, drop = range(builder.width), (0, -2 * (codes.min() // grid.size + 1))
    gate = three_piece(
        [drop, (0, 0), drop], (codes.min() - _HALF, codes.max() + _HALF), _RAMP, "middle"
    )
    purpose = "Set to 0 the inputs that are outside the box or have two tokens in one cell."
    with builder.stage("detect", purpose):
        builder.add(gate.block(_code(grid), dict.fromkeys(rows, 1), 1 / _RAMP), *clip_below(rows))
    for row in rows:
        kept = f"x[:, {row}], filtered," if row else "code in context,"
        builder.label(row, f"{kept} or 0 if invalid" if row < grid.problem.features else "0")


def add_pulses(builder: Builder, grid: Grid, cells: Array, codes: Array, values: Array) -> None:
    """One pulse for each token of each cell: z += (value - z) · [code within 1/2 of q].

    ``cells`` and ``codes`` are (count, n), and ``values`` (count, n, k). A value of 0 needs its
    pulse too, which is what removes the code. In descending order of q, a token meets only units
    that are off until its own pulse, so nothing large has to cancel.
    """
    m, tokens, width = grid.size, cells.shape[1], builder.width
    features, outputs = grid.problem.features, values.shape[2]
    read = np.array([_code(grid).get(row, 0) for row in range(width)], object)
    states = np.zeros((*cells.shape, width), object)
    states[..., :features] = grid.mesh.digits(cells).astype(object) * Q(1, m)
    states[..., :features] += (np.arange(tokens) % grid.copies).astype(object)[:, None]
    states[..., 0] += (codes - states @ read) / m
    moves = -states * Q(1)
    moves[..., :outputs] += rationals(values)

    pulse = three_piece([(0, 0), (0, 1), (0, 0)], (-_HALF, _HALF), _RAMP)
    _, knots, jumps = np.array(pulse.relus, object).T
    order = np.argsort(-codes.ravel())
    purpose = "One block for each token of each cell: replace that code by the value of f there."
    with builder.stage("look up", purpose):
        builder.add_run(
            len(order),
            w_1=np.tile(read / _RAMP, (UNITS, 1)),
            b_1=-(codes.ravel()[order, None] + knots) / _RAMP,
            w_2=moves.reshape(-1, width, 1)[order] * (jumps * _RAMP),
            b_2=Q(0),
        )
    for row in range(width):
        builder.label(row, f"table value {row}" if row < outputs else "0")


def add_clamp(builder: Builder, values: Array) -> None:
    """Keep the outputs in a range that holds 0 and ``values`` (count, n, k).

    An input on a strip misses its pulse and arrives as a huge code, so only clips at 0 will do.
    The ends have few bits, so that the shifts return 0 exactly.
    """
    unit = Q(2) ** (math.frexp(abs(values).max())[1] - _CLAMP_BITS)
    lo = math.floor(exact(min(float(values.min()), 0.0)) / unit) * unit
    hi = math.ceil(exact(max(float(values.max()), 0.0)) / unit) * unit
    rows = range(values.shape[2])
    purpose = "Keep the output in the table's range, even for inputs between cells."
    with builder.stage("clamp", purpose):
        builder.add(*guard(dict.fromkeys(rows, (lo, hi))), *shift(rows, hi))
    for row in rows:
        builder.label(row, f"output {row}")


def _code(grid: Grid) -> dict[int, Number]:
    return {row: grid.size * weight for row, weight in grid.form.items()}
