"""A program while it is being written."""

import numpy as np

from epsformer.model.weights import UNITS, Weights
from epsformer.runtime.kernel import program as p
from epsformer.runtime.kernel.program import Array


class Listing:
    """Operations, added for many blocks at a time. Those of one block run in the order added."""

    def __init__(self, weights: Weights) -> None:
        self.dtype, self.width = weights.pos.dtype, weights.width
        self.blocks = [np.empty(0, np.int64)]
        self.operations = [np.empty(0, p.operation_type(self.dtype))]
        self.lines = [np.empty((0, p.LINE), self.dtype)]
        self.rows = [np.empty(0, np.int32)]
        self.size = 0  # lines so far
        self.stream = p.RESIDUAL + np.arange(self.width)  # the residual rows
        self.work = self.height = p.RESIDUAL + self.width  # the first work row; the rows in use

    def add(self, blocks: Array, kind: Array | int, row: int = 0, scalar: Array | int = 0) -> Array:
        new = np.zeros(len(blocks), p.operation_type(self.dtype))
        new["kind"], new["row"], new["scalar"] = kind, row, scalar
        self.blocks.append(blocks)
        self.operations.append(new)
        return new

    def blank(self, count: int) -> tuple[Array, Array, Array, Array]:
        """All possible lines of ``count`` operations; then views of their biases (count, 4),
        reads (count, D, 4) and writes (count, D, 5)."""
        lines = np.zeros((count, 1 + 2 * self.width, p.LINE), self.dtype)
        split = 1 + self.width
        return lines, lines[:, 0, :UNITS], lines[:, 1:split, :UNITS], lines[:, split:]

    def add_lines(self, blocks: Array, kind: int, lines: Array) -> Array:
        """Operations with those of their ``lines`` that are not all zero."""
        kept = np.logical_or.reduce(lines != 0, axis=2)
        kept[:, 0] = True
        counts, rows = kept.sum(axis=1), self.stream[(np.nonzero(kept)[1] - 1) % self.width]
        new = self.add_packed(blocks, kind, counts, lines[kept], rows)
        new["reads"] = kept[:, 1 : 1 + self.width].sum(axis=1)
        new["writes"] = counts - 1 - new["reads"]
        return new

    def add_packed(
        self, blocks: Array, kind: int, counts: Array, lines: Array, rows: Array
    ) -> Array:
        """Operations that take ``counts`` of the ``lines`` and their ``rows`` in turn."""
        new = self.add(blocks, kind)
        new["first"] = self.size + np.cumsum(counts) - counts
        self.size += len(lines)
        self.lines.append(lines)
        self.rows.append(rows.astype(np.int32))
        return new

    def work_rows(self, start: int, count: int) -> Array:
        """The rows of the tile that are the work rows ``start`` to ``start + count - 1``."""
        self.height = max(self.height, self.work + start + count)
        return self.work + start + np.arange(count)

    def add_sums(
        self, block: int, kind: int, matrix: Array, biases: Array, sources: Array, targets: Array
    ) -> None:
        """``matrix`` @ rows ``sources`` + ``biases``, to the rows ``targets``.

        Four sums in a row are taken together if they read much the same rows.
        """
        fours = np.arange(len(matrix) // UNITS * UNITS).reshape(-1, UNITS)
        reads = (matrix != 0)[fours]
        fours = fours[reads.sum(axis=(1, 2)) >= 2 * reads.any(axis=1).sum(axis=1)]
        for sums in (fours, np.setdiff1d(np.arange(len(matrix)), fours)[:, None]):
            if not len(sums):
                continue
            size = sums.shape[1]
            index, column = np.nonzero((matrix != 0)[sums].any(axis=1))
            counts = np.bincount(index, minlength=len(sums)) + 1 + size
            ends, places = np.cumsum(counts), np.arange(len(index)) + index * (1 + size) + 1
            lines, rows = np.zeros((ends[-1], p.LINE), self.dtype), np.zeros(ends[-1], np.int32)
            lines[ends - counts, :size] = biases[sums]
            lines[places, :size] = matrix[sums[index], column[:, None]]
            rows[places] = sources[column]
            rows[ends[:, None] + np.arange(-size, 0)] = targets[sums]
            new = self.add_packed(np.full(len(sums), block), kind, counts, lines, rows)
            new["reads"], new["writes"] = counts - 1 - size, size

    def add_writes(self, block: int, matrix: Array, biases: Array) -> None:
        """Add ``matrix`` @ the first work rows + ``biases`` to the stream."""
        rows = np.flatnonzero(np.logical_or(matrix.any(axis=1), biases))
        sources = self.work_rows(0, matrix.shape[1])
        self.add_sums(block, p.WRITE, matrix[rows], biases[rows], sources, self.stream[rows])

    def finish(self) -> tuple[Array, Array, Array]:
        order = np.argsort(np.concatenate(self.blocks), kind="stable")
        operations = np.concatenate(self.operations, dtype=p.operation_type(self.dtype))
        return operations[order], np.concatenate(self.lines), np.concatenate(self.rows)
