"""The tables that the checker holds the stream as, and what it does with tables."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from epsformer.check.tokens.rounding import Array
from epsformer.errors import CheckError
from epsformer.program.tokens.details import UNDEFINED

MAX_TABLE = 2**25  # numbers in any one array of the checker's


class TooMuchWork(CheckError):
    """The proof would pass a limit on its size."""


def check_size(*shape: int) -> None:
    if np.prod(shape, dtype=float) > MAX_TABLE:
        sizes = " × ".join(f"{length:,}" for length in shape)
        raise TooMuchWork(f"its proof needs a table of {sizes} numbers; the limit is {MAX_TABLE:,}")


@dataclass(frozen=True, eq=False)
class Part:
    """Adds ``table[value]`` to ``rows``, and noise of up to ``amounts[value, k]`` along axis k.

    The axes are the rows themselves, unless they are given. It adds nothing at the start token.
    """

    rows: NDArray[np.int64]
    table: Array
    amounts: Array | None = None
    axes: Array | None = None

    @staticmethod
    def of(table: Array) -> "Part":
        rows = np.flatnonzero(table.any(axis=0))
        return Part(rows, table[:, rows].astype(np.float64))

    def noise(self, gains: Array) -> Array:
        """For each value, or in one row for all, its size as read by ``gains`` (rows, m)."""
        if self.amounts is None:
            return np.zeros((1, gains.shape[1]))
        return self.amounts @ np.abs(gains if self.axes is None else self.axes @ gains)

    @cached_property
    def size(self) -> Array:
        """A bound on what it adds to each of its rows."""
        size = np.abs(self.table).max(axis=0)
        if self.amounts is None:
            return size
        most = self.amounts.max(axis=0)
        return size + (most if self.axes is None else most @ np.abs(self.axes))


def by_value(table: Array, places: NDArray[np.int64], count: int) -> tuple[Array, Array]:
    """One row of ``table`` for each of ``count`` values, and how far each row is from its own.

    ``places`` gives each row's value. A row without one does not occur.
    """
    cases = np.flatnonzero(places != UNDEFINED)
    chosen = np.zeros(count, np.int64)
    chosen[places[cases]] = cases
    rows = table[chosen]
    return rows, np.abs(table - rows[places]) * (places != UNDEFINED)[:, None]


def largest_by_value(sizes: Array, places: NDArray[np.int64], count: int) -> Array:
    """For each of ``count`` values, the largest of its rows of ``sizes``."""
    order = np.argsort(places, kind="stable")
    values, starts = np.unique(places[order], return_index=True)
    largest = np.zeros((count + 1, sizes.shape[1]))
    largest[values] = np.maximum.reduceat(sizes[order], starts, axis=0)
    return largest[:count]


def line_through(x: Array, y: Array) -> tuple[Array, Array, Array]:
    """(a, b, e): every row of ``y`` is within e of a + b·x, the rounding of that included."""
    low, high = x.argmin(), x.argmax()
    slope = (y[high] - y[low]) / (x[high] - x[low]) if x[high] > x[low] else np.zeros_like(y[low])
    offset = y[low] - slope * x[low]
    reach = np.abs(offset) + np.abs(slope) * np.abs(x).max()
    return offset, slope, np.abs(y - offset - np.outer(x, slope)).max(axis=0) + 2.0**-50 * reach
