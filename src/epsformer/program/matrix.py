"""Exact constant matrices with a row and a column for each token."""

import hashlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from epsformer.numeric.rational import ONE, ZERO, Q, exact, nearest
from epsformer.program.storage import digest, spelled


class Matrix:
    """Entry (j, i) is ``values[index[j, i]]``. The values are 0, then the others as they come.

    >>> Matrix.lower(3).row_sums(), Matrix.lower(3).T.row(1)
    ((1, 2, 3), {1: 1, 2: 1})
    """

    def __init__(self, values: Sequence[Q], index: NDArray[Any]) -> None:
        first = np.full(len(values), index.size)
        np.minimum.at(first, index.ravel(), np.arange(index.size))
        numbers, kept = {(ZERO.p, ZERO.q): 0}, [ZERO]
        renumbered = np.zeros(len(values), "<i4")
        for old in np.argsort(first)[: np.count_nonzero(first < index.size)].tolist():
            renumbered[old] = numbers.setdefault((values[old].p, values[old].q), len(kept))
            if len(numbers) > len(kept):
                kept.append(values[old])
        self.values: tuple[Q, ...] = tuple(kept)
        self.index: NDArray[Any] = renumbered[index]

    @staticmethod
    def of(entries: NDArray[Any]) -> "Matrix":
        """From floats or truth values."""
        values, index = np.unique(entries, return_inverse=True)
        return Matrix([exact(value) for value in values], index.reshape(entries.shape))

    @staticmethod
    def lower(tokens: int) -> "Matrix":
        """1 where i <= j."""
        return Matrix([ZERO, ONE], np.tri(tokens, dtype=int))

    @staticmethod
    def of_rows(rows: Sequence[Mapping[int, Q]]) -> "Matrix":
        values, index = [ZERO], np.zeros((len(rows), len(rows)), int)
        for j, row in enumerate(rows):
            index[j, list(row)] = range(len(values), len(values) + len(row))
            values += row.values()
        return Matrix(values, index)

    @staticmethod
    def by_row(table: Sequence[Q]) -> "Matrix":
        """Entry (j, i) is ``table[j]``."""
        return Matrix(table, np.indices((len(table), len(table)))[0])

    @property
    def T(self) -> "Matrix":
        return Matrix(self.values, self.index.T)

    @property
    def is_lower(self) -> bool:
        return not np.triu(self.index, 1).any()

    def cut(self, tokens: int) -> "Matrix":
        """The first rows and columns."""
        return Matrix(self.values, self.index[:tokens, :tokens])

    def map(self, function: Callable[[Q], Q]) -> "Matrix":
        return Matrix(list(map(function, self.values)), self.index)

    def where(
        self, keep: NDArray[np.bool_], otherwise: NDArray[np.bool_] | bool = False
    ) -> "Matrix":
        """The entries to ``keep``, and elsewhere 1 or 0."""
        rest = np.where(otherwise, len(self.values), 0)
        return Matrix([*self.values, ONE], np.where(keep, self.index, rest))

    def combine(self, other: "Matrix", function: Callable[[Q, Q], Q]) -> "Matrix":
        """``function`` of each pair of entries."""
        size = len(other.values)
        pairs, index = np.unique(self.index.astype(int) * size + other.index, return_inverse=True)
        values = [function(self.values[p // size], other.values[p % size]) for p in pairs.tolist()]
        return Matrix(values, index.reshape(self.index.shape))

    def entries(self, numbers: NDArray[Any]) -> tuple[Q, ...]:
        """The values of some entries of `index`."""
        return tuple(self.values[number] for number in numbers.tolist())

    def row(self, j: int) -> dict[int, Q]:
        """The entries that are not 0."""
        columns = np.flatnonzero(self.index[j])
        return dict(zip(columns.tolist(), self.entries(self.index[j, columns]), strict=True))

    def row_sums(self) -> tuple[Q, ...]:
        sums = []
        for numbers, counts in (np.unique(row, return_counts=True) for row in self.index):
            terms = zip(self.entries(numbers), counts.tolist(), strict=True)
            sums.append(sum((value * count for value, count in terms), ZERO))
        return tuple(sums)

    def floats(self, rounding: Callable[[Q], float] = nearest) -> NDArray[np.float64]:
        return np.array(list(map(rounding, self.values)))[self.index]

    @cached_property
    def name(self) -> str:
        """Equal matrices, and only those, have equal names."""
        places = hashlib.sha256(np.ascontiguousarray(self.index).tobytes()).hexdigest()
        return digest([spelled(self.values), places])

    def to_json(self) -> Any:
        small = self.index.size <= 16
        return spelled(list(map(self.entries, self.index))) if small else {"sha256": self.name}

    def text(self, *operands: str) -> str:
        matrix = f"<{len(self.index)}×{len(self.index)} matrix>"
        return " @ ".join([matrix, *(f"({operand})" for operand in operands)])


@dataclass(frozen=True, eq=False)
class Focus:
    """Token j weighs token i by weights[j, i] · exp(bias[j, i]), besides its scores.

    No weight is negative, and each row has one that is positive. None stands for all 1 or all 0.
    """

    weights: Matrix | None = None
    bias: Matrix | None = None

    @cached_property
    def name(self) -> str:
        return digest(self.to_json())

    def to_json(self) -> Any:
        return spelled((self.weights, self.bias))

    def text(self, value: str, *channels: str) -> str:
        half = len(channels) // 2
        parts = [value]
        if channels:
            parts += [f"queries=[{', '.join(channels[:half])}]"]
            parts += [f"keys=[{', '.join(channels[half:])}]"]
        for key, matrix in (("weights", self.weights), ("bias", self.bias)):
            parts += [] if matrix is None else [f"{key}={matrix.text()}"]
        return f"attend({', '.join(parts)})"
