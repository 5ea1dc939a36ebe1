"""From a real input to a grid point: guard, normalisation, sentinel and quantiser."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from epsformer.constructions.builder import Builder
from epsformer.constructions.gates import affine, guard, three_piece
from epsformer.constructions.proof.grid import Grid
from epsformer.numeric.rational import Q


def positions(grid: Grid) -> NDArray[Any]:
    """E (n, D), which moves token j's mesh to [j·side, (j + 1)·side]; 0 without positions."""
    mesh, encoding = grid.mesh, np.zeros((grid.problem.tokens, grid.width), object)
    if grid.problem.positions:
        tokens = np.arange(len(encoding)).astype(object)[:, None]
        encoding[:, : mesh.lo.shape[1]] = tokens * (mesh.hi - mesh.lo) - mesh.lo
    return encoding


def add_quantiser(builder: Builder, grid: Grid) -> None:
    """Each entry becomes i/m (plus j for token j, with positions), or the sentinel -M."""
    mesh, tagged = grid.mesh, grid.problem.positions
    sides = dict(enumerate(mesh.hi[0] - mesh.lo[0]))
    if not tagged:
        with builder.stage("guard", "Pull inputs far outside the box in, so none can overflow."):
            corners = dict(enumerate(mesh.lo[0]))
            builder.add(*guard({r: (a - sides[r], a + 2 * sides[r]) for r, a in corners.items()}))
        _label(builder, sides, "x[:, {}], guarded")

    goal = "token j's part of the box to [j, j + 1]" if tagged else "the box to [0, 1]"
    with builder.stage("normalise", f"Map {goal} in every feature."):
        builder.add(*affine({row: (1 / side, 0 if tagged else 2) for row, side in sides.items()}))
    _label(builder, sides, "x[:, {}], normalised")

    if not tagged:
        purpose = f"Replace each entry outside [0, 1) by the sentinel -{grid.sentinel}."
        with builder.stage("sentinel", purpose):
            outside = (-1, -grid.sentinel)  # t + (-t - M) = -M
            gate = three_piece([outside, (0, 0), outside], (0, 1), grid.ramp)
            builder.add(*(gate.block({row: 1}, {row: 1}) for row in sides))
        _label(builder, sides, "x[:, {}], normalised, or the sentinel")

    purpose = f"Round each entry down to a multiple of 1/{grid.size}, one interval a block."
    with builder.stage("quantise", purpose):
        step = Q(1, grid.size)
        points = [level * step for level in range(grid.copies * grid.size)]
        gates = [three_piece([(0, 0), (-1, g), (0, 0)], (g, g + step), grid.ramp) for g in points]
        builder.add(*(gate.block({row: 1}, {row: 1}) for row in sides for gate in gates))
    _label(builder, sides, "x[:, {}], quantised")


def _label(builder: Builder, rows: dict[int, Any], name: str) -> None:
    for row in rows:
        builder.label(row, name.format(row))
