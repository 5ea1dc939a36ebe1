"""Single arguments, turned into plain Python or NumPy values or refused."""

import math
import numbers
import os
import reprlib
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from epsformer.errors import EpsformerError
from epsformer.text import clip


def shown(value: object) -> str:
    """A short rendering of any value, for a message."""
    if isinstance(value, int) and value.bit_length() > 128:
        return f"an integer of {value.bit_length():,} bits"
    return clip(reprlib.repr(value.item() if isinstance(value, np.generic) else value), 100)


def shown_point(x: NDArray[Any]) -> str:
    """A sample (n, d) as text that reads back exactly, unless it is long."""
    if x.size <= 32:
        return str(x.tolist())
    return " ".join(np.array2string(x, threshold=32, edgeitems=2, separator=", ").split())


def whole_number(name: str, value: object, least: int, most: int) -> int:
    """``value`` as an int from ``least`` to ``most``."""
    if isinstance(value, bool) or not isinstance(value, numbers.Integral):
        raise EpsformerError(f"{name} must be a whole number, got {shown(value)}")
    if int(value) < least:
        raise EpsformerError(f"{name} must be at least {least}, got {shown(value)}")
    if int(value) > most:
        raise EpsformerError(f"{name} is limited to {most:,}, got {shown(value)}")
    return int(value)


def finite_number(name: str, value: object) -> float:
    """``value`` as a float that is neither NaN nor infinite."""
    if isinstance(value, np.ndarray) and value.ndim == 0:
        value = value.item()
    if isinstance(value, bool) or not isinstance(value, numbers.Real):
        raise EpsformerError(f"{name} must be a number, got {shown(value)}")
    try:
        number = float(value)
    except OverflowError:
        number = math.inf
    if not math.isfinite(number):
        raise EpsformerError(f"{name} must be finite, got {shown(value)}")
    return number


def flag(name: str, value: object) -> bool:
    """``value`` as a bool. Nothing else counts as true or false."""
    if not isinstance(value, bool | np.bool_):
        raise EpsformerError(f"{name} must be True or False, got {shown(value)}")
    return bool(value)


def choice(name: str, value: object, options: Sequence[str]) -> Any:
    """``value``, which is one of ``options``."""
    if not isinstance(value, str) or value not in options:
        listed = ", ".join(map(repr, options[:-1]))
        raise EpsformerError(f"{name} must be {listed} or {options[-1]!r}, got {shown(value)}")
    return value


def path_name(name: str, value: object) -> str:
    """``value``, a string or a path object, as a string that could name a file."""
    path = os.fspath(value) if isinstance(value, os.PathLike) else value
    if not isinstance(path, str) or not path or "\0" in path:
        raise EpsformerError(f"{name} must be the name of a file, got {shown(value)}")
    return path


def real_array(name: str, value: object) -> NDArray[Any]:
    """``value`` as an array of bools, integers or floats, copied only if it has to be."""
    if isinstance(value, np.ma.MaskedArray) and np.ma.is_masked(value):
        raise EpsformerError(f"{name} has masked entries: fill or drop them first")
    try:
        array = np.asarray(value)
        if array.dtype == object and all(_is_real(entry) for entry in array.flat):
            array = array.astype(np.float64)
    except (TypeError, ValueError, OverflowError, RuntimeError) as error:
        raise EpsformerError(f"{name} must be an array of real numbers: {error}") from None
    if array.dtype.kind not in "biuf":
        got = f"an array of {array.dtype}" if isinstance(value, np.ndarray) else shown(value)
        raise EpsformerError(f"{name} must be real numbers, got {got}")
    return array


def _is_real(entry: object) -> bool:
    return hasattr(entry, "__float__") and not isinstance(entry, complex | str | np.ndarray)


def frozen_copy(array: NDArray[Any]) -> NDArray[np.float64]:
    """A read-only, C-ordered float64 copy. What float64 cannot hold becomes infinite."""
    with np.errstate(over="ignore"):
        copy = np.array(array, np.float64, order="C")
    copy.setflags(write=False)
    return copy
