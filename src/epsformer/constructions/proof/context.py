"""The contextual mapping: afterwards a token's code tells both the cell and the token."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from epsformer.constructions.blocks import Block, Head, Number
from epsformer.constructions.builder import Builder
from epsformer.constructions.proof.grid import Grid
from epsformer.numeric.rational import Q, rational


def spread(grid: Grid) -> int:
    """G, which exceeds every code after the sweeps."""
    tokens = grid.problem.tokens
    return ((tokens - 1) * grid.stride + grid.columns) * grid.gain**tokens


def offset(grid: Grid, highest: float) -> int:
    """O, which lifts all codes above those of outputs up to ``highest``.

    Without it a finished token could look like a code, and be hit by a later pulse.
    """
    return grid.form_sum * (math.ceil(max(highest, 0)) + 1) + 1


def final_codes(grid: Grid, cells: NDArray[np.int64], lift: int) -> NDArray[Any]:
    """Sorted or tagged columns (cells, n) -> their codes q after both stages, as Python ints.

    From k_j = jS + c_j the sweeps give h_j = k_j + C (h_{j-1} - k_j), with h_{-1} = k_{n-1}.
    So h_j mod C tells k_j and then h_{j-1}: the last tells the cell. q_j = h_j + G h_{n-1} + mO.
    """
    codes = cells.astype(object) + grid.stride * np.arange(cells.shape[1]).astype(object)
    for token in range(cells.shape[1]):
        codes[:, token] += grid.gain * (codes[:, token - 1] - codes[:, token])
    return codes + spread(grid) * codes[:, -1:] + grid.size * lift


def add_context(builder: Builder, grid: Grid, sharpness: int, lift: int) -> None:
    """A sweep for each possible column, in order, and then the global head."""
    m, form = grid.size, grid.form
    key = {row: sharpness * m * m * weight for row, weight in form.items()}

    def extreme(cut: Number, write: int) -> Head:
        """Gives the largest code to a token whose code is above ``cut``, else the smallest."""
        return Head(query=form, bias=-rational(cut) / m, key=key, value=form, write={0: write})

    purpose = (
        f"For each possible column in turn: a token that equals it gains {grid.gain} times the "
        "largest code minus the smallest. The last to move then encodes the whole input."
    )
    with builder.stage("sweep", purpose):
        half = Q(1, 2)
        for token in range(grid.copies):
            for code in range(token * grid.stride, token * grid.stride + grid.columns):
                heads = (extreme(code - half, grid.gain), extreme(code + half, -grid.gain))
                builder.add(Block(heads=heads))
    builder.label(0, "swept code")

    purpose = "Add a multiple of the largest code to every token, so each one knows the input."
    with builder.stage("global shift", purpose):
        builder.add(Block(heads=(extreme(0, spread(grid)),), bias={0: lift}))
    builder.label(0, "code in context")
