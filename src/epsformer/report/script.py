"""Arrays and numbers in the forms that the page's script reads."""

import json
import math
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from epsformer.model.exact import format_rational

Array = NDArray[Any]


def to_text(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))


def plain(value: float) -> float | str:
    """JSON has no NaN or infinity, so they are text that JavaScript's Number reads."""
    if math.isfinite(value):
        return float(value)
    return "NaN" if math.isnan(value) else "Infinity" if value > 0 else "-Infinity"


def plain_list(values: Iterable[float]) -> list[float | str]:
    return list(map(plain, values))


def without_repeats(matrix: Array) -> Array:
    """One row if all are the same, and likewise one column.

    >>> without_repeats(np.array([[1, 2], [1, 2]])).tolist()
    [[1, 2]]
    """
    matrix = matrix[:1] if (matrix == matrix[:1]).all() else matrix
    return matrix[:, :1] if (matrix == matrix[:, :1]).all() else matrix


def sparse(matrices: Array, biases: Array | None = None) -> dict[str, Any]:
    """(count, height, width), with ``biases`` as a last column: the entries that are not 0.

    >>> sparse(np.array([[[0.0, 2.0], [0.0, 0.0]]]), np.array([[0.0, 5.0]]))
    {'shape': [1, 2, 3], 'gaps': [1, 4], 'values': [2.0, 5.0]}
    """
    count, height, width = matrices.shape
    stride = width + (biases is not None)
    matrix, row, column = np.nonzero(matrices)
    places, values = (matrix * height + row) * stride + column, matrices[matrix, row, column]
    if biases is not None:
        places = np.append(places, np.flatnonzero(biases) * stride + width)
        values = np.append(values, biases[np.nonzero(biases)])
    order = np.argsort(places, kind="stable")
    kept = values[order].tolist()
    return {
        "shape": [count, height, stride],
        "gaps": np.diff(places[order], prepend=0).tolist(),
        "values": list(map(format_rational, kept)) if matrices.dtype == object else kept,
    }
