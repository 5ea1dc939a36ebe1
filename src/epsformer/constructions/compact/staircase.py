"""From real numbers to integers, by a descending staircase.

A step at the edge a, with a ramp r that is a power of two and an integer target t, is

    z += w·relu(z - a + r) - (w + 1)·relu(z - a),     w = (t - a)/r.

It leaves z <= a - r exactly as it is, and sends every z >= a to t. The targets lie below all the
edges and the highest step comes first, so a token is moved once, by its own step. The two terms
cancel, which costs float64 about |t - a|·(z - a)/r·2^-49; `snap` removes that if it is below 1/2.
"""

import numpy as np

from epsformer.constructions.compact.draft import Array, Draft
from epsformer.model.weights import UNITS

OUTSIDE = -(2.0**60)  # no later sum of tags can lift a token from here to a code


def separate_steps(draft: Draft, edges: Array, ramps: Array, targets: Array) -> None:
    """One step a block on row 0, at ascending ``edges`` any distance apart."""
    knots = np.repeat(edges[:, None], UNITS, axis=1)
    knots[:, 0] -= ramps
    w_2 = np.zeros((len(edges), draft.width, UNITS))
    w_2[:, 0, 0] = (targets - edges) / ramps
    w_2[:, 0, 1] = -1 - w_2[:, 0, 0]
    draft.descend("staircases", 0, knots, w_2)


def cell_steps(draft: Draft, row: int, edges: Array, ramp: float, floor: int) -> int:
    """Send cell i, from edges[i] to edges[i + 1] - ramp, to i - offset, and return the offset.

    A block takes two neighbouring cells: the second is one more than the first, after a ramp of
    its own. One unit before them all, and one after, send what lies above the last edge, or
    between ``floor`` + 1 and the first ramp, to `OUTSIDE` or below.
    """
    cells = len(edges) - 1
    offset = cells - floor
    lower, pairs = edges[:-1:2], cells // 2
    upper = edges[1 : 2 * pairs : 2, None]
    knots = np.empty((len(lower) + 2, UNITS))
    knots[0], knots[1:-1], knots[-1] = floor, lower[:, None], edges[-1] - ramp
    knots[1:-1, 0] -= ramp
    knots[1 : 1 + pairs, 2:] = upper - [ramp, 0]
    w_2 = np.zeros((len(knots), draft.width, UNITS))
    w = w_2[:, row]
    w[0, 0], w[-1, 0] = OUTSIDE, OUTSIDE / ramp
    w[1:-1, 0] = (np.arange(0, cells, 2) - offset - lower) / ramp
    w[1:-1, 1] = -1 - w[1:-1, 0]
    w[1 : 1 + pairs, 2:] = 1 / ramp, -1 / ramp
    draft.descend("staircases", row, knots, w_2)
    return offset


def cell_blocks(cells: int) -> int:
    """The depth of `cell_steps`."""
    return (cells + 1) // 2 + 2
