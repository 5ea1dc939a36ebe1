"""What the kernel executes: a list of operations on the rows of a tile.

A tile holds whole samples, one token a column. Its rows are scratch rows, then the residual
stream. Each operation writes one row for all columns, so the arithmetic is vectorised over tokens
and a zero weight costs nothing.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

VECTOR_BYTES = 64
STRIP = 256  # columns that go from one head to the next together, in the first-level cache

# Rows. A block's units take rows 0 to 3, and its heads' results rows 0 and 1.
QUERY, KEY, VALUE = 2, 3, 4
RESIDUAL = 5  # the first row of the residual stream

# Operations on each token by itself. s = bias + Σ weight × row, over `count` terms from `first`.
SET = 0  # row = s
RELU = 1  # row = max(s, 0)
ADD = 2  # row += s
LOOKUP = 3  # `count` blocks that read only sign × row, where the sign is `bias`: see `lookups`
# Heads: row = Σ_i softmax_i[score_i] VALUE_i over the tokens of each sample.
UNIFORM = 4  # score_i = 0
SHARED = 5  # score_i = bias × KEY_i, for every query alike
GENERAL = 6  # score_i = QUERY × KEY_i


class Program(NamedTuple):
    """Operations in order, and the numbers that they refer to."""

    operations: Array  # (operations,) of `operation_type`
    terms: Array  # (terms,) of `term_type`
    tables: Array  # flat: each lookup's search tree, then its entries
    pos: Array  # (n, D)


def operation_type(dtype: np.dtype) -> np.dtype:
    fields = [("kind", "i4"), ("row", "i4"), ("first", "i8"), ("count", "i8"), ("bias", dtype)]
    return np.dtype(fields, align=True)


def term_type(dtype: np.dtype) -> np.dtype:
    return np.dtype([("row", "i4"), ("weight", dtype)], align=True)
