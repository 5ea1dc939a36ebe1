"""A matrix that multiplies through BLAS, or by its non-zero entries alone if they are few."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

SPARSE_SHARE = 0.01  # NumPy gathers and adds one entry in the time that BLAS takes for a hundred


class Matrix:
    """Called on z (tokens, inputs), it gives z @ ``matrix``.T."""

    def __init__(self, matrix: Array) -> None:
        self.outputs = len(matrix)
        self._dense = matrix if np.count_nonzero(matrix) >= SPARSE_SHARE * matrix.size else None
        if self._dense is None:
            rows, self._columns = np.nonzero(matrix)
            self._entries = matrix[rows, self._columns]
            self._rows, self._starts = np.unique(rows, return_index=True)

    def __call__(self, z: Array) -> Array:
        if self._dense is not None:
            return z @ self._dense.T
        result = np.zeros((len(z), self.outputs), z.dtype)
        terms = z[:, self._columns] * self._entries
        result[:, self._rows] = np.add.reduceat(terms, self._starts, axis=1)
        return result
