"""The weights as exact fractions, for tools that compute without rounding."""

from typing import Any, TextIO

from gmpy2 import mpq
from numpy.typing import NDArray

from epsformer.files import PathLike, atomic
from epsformer.model.data import ModelData
from epsformer.model.exact import exact_weights, fractions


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
    """Write a row at a time, so that memory does not grow with the text."""
    file.write("[")
    for index in range(len(tensor)):
        file.write(("," if index else "") + _text(tensor[index : index + 1].tolist()[0]))
    file.write("]")


def _text(value: Any) -> str:
    if isinstance(value, list):
        return f"[{','.join(map(_text, value))}]"
    exact = mpq(value)  # unlike an int, it prints any number of digits
    return f'"{exact.numerator}/{exact.denominator}"'
