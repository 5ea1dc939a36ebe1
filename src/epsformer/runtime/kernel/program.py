"""What the kernel executes: a list of operations on the rows of a tile.

A tile holds whole samples, one token a column. Its rows are five scratch rows, the residual stream,
and work rows. Arithmetic is vectorised over tokens, and an operation lists only the rows it uses.

An operation's weights are *lines* of five numbers, each line with a row. The first line holds the
biases of four units. Then comes a line for each row read, with its weight in each unit. Then comes
a line for each row written, with each unit's weight in it, and a bias.

A narrow sublayer is one BLOCK, or a PROJECT for each head and a MIX. A sublayer of any other size
first fills work rows, and then adds sums of them to the stream.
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

# Rows 0 and 1 hold the results of a narrow sublayer's two heads.
QUERY, KEY, VALUE = 2, 3, 4
RESIDUAL = 5  # the first row of the residual stream

# Operations on each token by itself.
BLOCK = 0  # a feed-forward sublayer: read units, apply ReLU, write them
PROJECT = 1  # read units, and keep the first three as QUERY, KEY and VALUE
MIX = 2  # write the heads' results as if they were units
# One sum or four, each to the row of its last lines: as it is, after a ReLU, or added to the row.
SUM, UNIT, WRITE = 3, 4, 5
# v = one sum. Then come `count` lines of units relu(v + bias), each with its four weights and that
# bias. The first `writes` weighted sums of the units go to the rows from `row` on.
RAMPS = 6
# Operations on a whole tile.
LOOKUP = 7  # `count` blocks that read only `scalar` × one row, with their lines in a `table`
# Heads: Σ_i softmax_i[score_i] value_i over the tokens of each sample. There are `writes` rows of
# values from the row `table` on, and as many of results from `row` on.
ABSENT = 8  # 0, beside a narrow head that is present
UNIFORM = 9  # score_i = 0
RUNNING = 10  # score_i = 0, and causal
SHARED = 11  # score_i = `scalar` × KEY_i, for every query alike
GENERAL = 12  # score_i = QUERY × KEY_i
DOT = 13  # score_i = query · key_i; `reads` rows of queries, then of keys, follow the values
CAUSAL_DOT = 14


class Program(NamedTuple):
    """Operations in order, and the numbers that they refer to."""

    operations: Array  # (operations,) of `operation_type`
    lines: Array  # (lines, 5)
    rows: Array  # (lines,) int32
    tables: Array  # flat: each lookup's search tree, then its blocks' lines
    height: int  # the rows of a tile


def operation_type(dtype: np.dtype) -> np.dtype:
    """``first`` is the operation's first line; ``reads`` and ``writes`` count the later ones."""
    large = [(name, "i8") for name in ("first", "table", "count")]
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
