"""The weights as exact fractions, for tools that compute without rounding."""

import math
from functools import cache
from typing import Any, TextIO

from numpy.typing import NDArray

from epsformer.files import PathLike, atomic
from epsformer.model.data import ModelData
from epsformer.model.exact import exact_weights, fractions
from epsformer.numeric.rational import rational

_VALUES_AT_ONCE = 2**16


def to_json(data: ModelData, path: PathLike) -> None:
    """Write one object: tensor names as keys, nested lists of exact "p/q" strings as values."""
    with atomic(path) as draft, draft.open("w", encoding="ascii") as file:
        tensors = data.weights.tensors()  # floats are exact as they stand, and far smaller
        if exact_weights(data) is not None:
            tensors |= fractions(data)
        for index, (name, tensor) in enumerate(tensors.items()):
            file.write(f'{"," if index else "{"}\n"{name}": ')
            _write(file, tensor)
        file.write("\n}\n")


def _write(file: TextIO, tensor: NDArray[Any]) -> None:
    """Write some rows at a time, so that memory does not grow with the text."""
    row = "%s"
    for length in reversed(tensor.shape[1:]):
        row = f"[{','.join([row] * length)}]"
    step = max(1, _VALUES_AT_ONCE // math.prod(tensor.shape[1:]))
    file.write("[")
    for start in range(0, len(tensor), step):
        rows = tensor[start : start + step]
        texts = tuple(map(cache(_fraction), rows.ravel().tolist()))  # most weights repeat
        file.write(("," if start else "") + ",".join([row] * len(rows)) % texts)
    file.write("]")


def _fraction(value: Any) -> str:
    exact = rational(value)  # unlike an int, its parts print any number of digits
    return f'"{exact.p}/{exact.q}"'
