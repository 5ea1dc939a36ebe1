"""What the kernel executes: a list of operations on the rows of a tile.

A tile holds whole samples, one token a column. Its rows are scratch rows, then the residual
stream. Arithmetic is vectorised over tokens, and an operation lists only the rows that it uses.

An operation's weights are *lines* of five numbers, each line with a row. The first line holds the
biases of four units. Then comes a line for each row read, with its weight in each unit. Then comes
a line for each row written, with each unit's weight in it, and a bias.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from epsformer.model.weights import UNITS

Array = NDArray[Any]

VECTOR_BYTES = 64
STRIP = 256  # columns that go from one head to the next together, in the first-level cache
LINE = UNITS + 1
ZERO = UNITS  # the last number of a first line

# Rows 0 and 1 hold the results of the two heads.
QUERY, KEY, VALUE = 2, 3, 4
RESIDUAL = 5  # the first row of the residual stream

# Operations on each token by itself.
BLOCK = 0  # a feed-forward sublayer: read units, apply ReLU, write them
PROJECT = 1  # read units, and keep the first three as QUERY, KEY and VALUE
MIX = 2  # write the heads' results as if they were units
# Operations on a whole tile.
LOOKUP = 3  # `blocks` blocks that read only `scalar` × one row, with their lines in a `table`
# Heads: `row` = Σ_i softmax_i[score_i] VALUE_i over the tokens of each sample.
ABSENT = 4  # 0, beside a head that is present
UNIFORM = 5  # score_i = 0
SHARED = 6  # score_i = `scalar` × KEY_i, for every query alike
GENERAL = 7  # score_i = QUERY × KEY_i


class Program(NamedTuple):
    """Operations in order, and the numbers that they refer to."""

    operations: Array  # (operations,) of `operation_type`
    lines: Array  # (lines, 5)
    rows: Array  # (lines,) int32
    tables: Array  # flat: each lookup's search tree, then its blocks' lines
    pos: Array  # (D, stride): the residual rows of a tile before the input is added


def operation_type(dtype: np.dtype) -> np.dtype:
    """``first`` is the operation's first line; ``reads`` and ``writes`` count the later ones."""
    large = [(name, "i8") for name in ("first", "table", "blocks")]
    small = [(name, "i4") for name in ("kind", "row", "reads", "writes")]
    return np.dtype([*large, *small, ("scalar", dtype)], align=True)


def tile_samples(tokens: int) -> int:
    return max(1, STRIP // tokens)


def tile_positions(pos: Array) -> Array:
    """(n, D) -> (D, stride), the stride being the distance between a tile's rows."""
    (tokens, width), lanes = pos.shape, VECTOR_BYTES // pos.itemsize
    columns = tile_samples(tokens) * tokens
    # A spare vector takes overruns, and an odd number spreads the rows over the cache's sets.
    rows = np.zeros((width, ((columns // lanes + 2) | 1) * lanes), pos.dtype)
    # Adding to 0 leaves no -0. Then no state is ever -0, and a skipped "+ 0" changes no bit.
    rows[:, :columns] += np.tile(pos.T, tile_samples(tokens))
    return rows
