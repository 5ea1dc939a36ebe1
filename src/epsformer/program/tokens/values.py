"""The values that a step can take: None, bools, ints, floats, strings, and tuples of these."""

import math
import reprlib
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from epsformer.errors import EpsformerError
from epsformer.program.tokens.limits import MAX_NESTING
from epsformer.rasp.interpreter import normal

Value = Any
LARGEST_WHOLE = 2**40  # as a number: sums of such ints are exact in float64


def plain(value: Any, depth: int = 0) -> Value:
    """``value`` in Python's own types."""
    if not isinstance(value, tuple):
        value = normal(value)
    if type(value) in (type(None), bool, float, str):
        return value
    if type(value) is int and value.bit_length() <= 1024:
        return value
    if isinstance(value, tuple) and depth < MAX_NESTING:
        return tuple(plain(entry, depth + 1) for entry in value)
    raise EpsformerError(
        f"a value must be None, a bool, an int of at most 1,024 bits, a float, a str or a tuple "
        f"of these, nested at most {MAX_NESTING} deep; got {type(value).__name__}"
    )


def identity(value: Value) -> tuple[Any, ...]:
    """Equal for values that a function cannot tell apart, which 1, 1.0 and True are not."""
    return tuple(map(identity, value)) if isinstance(value, tuple) else (type(value), value)


def is_nan(value: Value) -> bool:
    return any(map(is_nan, value)) if isinstance(value, tuple) else value != value


def number(value: Value) -> float:
    """``value`` as a finite float, or NaN if it is no number."""
    if isinstance(value, float):
        return value if math.isfinite(value) else math.nan
    return float(value) if isinstance(value, int) and abs(value) <= LARGEST_WHOLE else math.nan


def numbers(values: Iterable[Value]) -> NDArray[np.float64]:
    return np.array([number(value) for value in values], np.float64)


def shown(value: Value) -> str:
    return reprlib.repr(value)


def to_json(value: Value) -> Any:
    """A tuple is a list, and an infinity is {"infinity": its sign}."""
    if isinstance(value, tuple):
        return list(map(to_json, value))
    infinite = isinstance(value, float) and math.isinf(value)
    return {"infinity": 1 if value > 0 else -1} if infinite else value


def from_json(stored: Any, depth: int = 0) -> Value:
    if isinstance(stored, list) and depth < MAX_NESTING:
        return tuple(from_json(entry, depth + 1) for entry in stored)
    if stored in ({"infinity": 1}, {"infinity": -1}):
        return math.inf * stored["infinity"]
    if is_nan(value := plain(stored)):
        raise EpsformerError("a value is NaN")
    return value


def classes(rows: NDArray[Any]) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """A number for each row, equal for equal rows and in order of appearance; and a row of each.

    >>> classes(np.array([[5], [3], [5]]))
    (array([0, 1, 0]), array([0, 1]))
    """
    seen: dict[bytes, int] = {}
    rows = np.ascontiguousarray(rows + 0.0 if rows.dtype.kind == "f" else rows)  # -0.0 is 0.0
    labels = np.array([seen.setdefault(row.tobytes(), len(seen)) for row in rows], np.int64)
    return labels, np.unique(labels, return_index=True)[1]
