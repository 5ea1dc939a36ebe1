"""The rows of a table: all cells of a mesh, or one cell for each orbit of token permutations."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from epsformer.errors import EpsformerError
from epsformer.problem import Problem

Ints = NDArray[np.int64]

MAX_ROWS = 1 << 25  # over which an error is integrated, those with duplicate columns included


@dataclass(frozen=True)
class Cells:
    """Tuples of ``tokens`` codes below ``codes``, in lexicographic order.

    With ``orbits`` only sorted tuples are listed, and without ``ties`` only strictly sorted ones.

    >>> cells = Cells(tokens=2, codes=3, orbits=True, ties=False)
    >>> cells.count, cells.take(np.arange(3)).tolist()
    (3, [[0, 1], [0, 2], [1, 2]])
    """

    tokens: int
    codes: int
    orbits: bool
    ties: bool = True

    @classmethod
    def of(cls, problem: Problem, size: int, ties: bool = True) -> "Cells":
        """The rows of a table for ``problem`` on ``size`` cells a side."""
        orbits = not problem.positions
        return cls(problem.tokens, int(size) ** problem.features, orbits, ties or not orbits)

    @classmethod
    def every(cls, problem: Problem, size: int) -> "Cells":
        """The rows with ties, which cover the whole mesh. Refuses more than can be visited."""
        cells = cls.of(problem, size)
        if cells.codes > MAX_ROWS or cells.count > MAX_ROWS:
            raise EpsformerError(
                f"a mesh of {size:,} cells a side has more than {MAX_ROWS:,} different cells to "
                "bound the error on; use a coarser mesh, or fewer tokens or features"
            )
        return cells

    @cached_property
    def count(self) -> int:
        if not self.orbits:
            return self.codes**self.tokens
        return math.comb(self.codes + (self.tokens - 1 if self.ties else 0), self.tokens)

    def take(self, rows: Ints) -> Ints:
        """Row numbers (batch,) -> codes (batch, n)."""
        rows = np.asarray(rows, np.int64)
        if not self.orbits or self.tokens == 1:
            return rows[:, None] // self._places % self.codes
        rest = self.count - 1 - rows
        codes = np.empty((len(rows), self.tokens), np.int64)
        for token, tails in enumerate(self._tails):
            higher = np.searchsorted(tails, rest, side="right") - 1
            rest = rest - tails[higher]
            codes[:, token] = len(tails) - 1 - higher
        return codes if self.ties else codes + np.arange(self.tokens)

    def rank(self, codes: Ints) -> Ints:
        """The inverse of `take`. Each tuple must be one of the rows."""
        codes = np.asarray(codes, np.int64)
        if not self.orbits or self.tokens == 1:
            return codes @ self._places
        if not self.ties:
            codes = codes - np.arange(self.tokens)
        later = self._tails[np.arange(self.tokens), self._tails.shape[1] - 1 - codes]
        return self.count - 1 - later.sum(axis=1)

    def chunks(self, size: int = 1 << 16) -> Iterator[tuple[slice, Ints]]:
        """All rows, ``size`` at a time: their place in the table, and their codes (batch, n)."""
        for start in range(0, self.count, size):
            stop = min(start + size, self.count)
            yield slice(start, stop), self.take(np.arange(start, stop))

    def log_multiplicity(self, codes: Ints) -> NDArray[np.float64]:
        """(batch,): the log of how many cells each row stands for, n! / Π (length of a tie)!."""
        logs, run = np.zeros(len(codes)), np.ones(len(codes))
        for token in range(1, self.tokens if self.orbits else 0):
            run = np.where(codes[:, token] == codes[:, token - 1], run + 1, 1)
            logs += np.log((token + 1) / run)
        return logs

    def locate(self, codes: Ints) -> tuple[Ints, Ints]:
        """For any cells (batch, n): their rows, and the order of their tokens in those rows."""
        if self.orbits:
            order = np.argsort(codes, axis=1, kind="stable")
        else:
            order = np.broadcast_to(np.arange(self.tokens), codes.shape)
        return self.rank(np.take_along_axis(codes, order, axis=1)), order

    @cached_property
    def _places(self) -> Ints:
        return np.array([self.codes**power for power in reversed(range(self.tokens))], np.int64)

    @cached_property
    def _tails(self) -> Ints:
        """[j, h]: the number of sorted tuples of n - j codes that use only the h highest codes.

        Subtracting j from code j turns strictly sorted tuples into sorted ones of fewer codes.
        """
        tails = [np.arange(self.codes - (0 if self.ties else self.tokens - 1), dtype=np.int64)]
        for _ in range(self.tokens - 1):
            tails.append(np.cumsum(tails[-1]))
        return np.array(tails[::-1])


def tied(codes: Ints) -> NDArray[np.bool_]:
    """(batch,): whether sorted codes (batch, n) hold a duplicate."""
    return np.asarray((codes[:, 1:] == codes[:, :-1]).any(axis=1))
