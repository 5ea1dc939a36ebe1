"""Constant arrays. Each size is checked before the array is made."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from epsformer.errors import EpsformerError
from epsformer.formula.expression import Expr, constant
from epsformer.formula.library.arguments import integer, known, lift
from epsformer.formula.library.structure import array, broadcast_to
from epsformer.formula.shapes import checked


def full(shape: Any, fill_value: Any, dtype: Any = None) -> Expr:
    return broadcast_to(array(fill_value, dtype), shape)


def full_like(a: Any, fill_value: Any, dtype: Any = None) -> Expr:
    a = lift(a)
    if a.boolean and dtype is None:
        return full(a.shape, bool(known(fill_value)))
    return full(a.shape, fill_value, dtype or float)


def arange(start: Any, stop: Any = None, step: Any = 1) -> Expr:
    ends = (0, start, step) if stop is None else (start, stop, step)
    first, last, stride = (float(known(end).item()) for end in ends)
    if not stride:
        raise EpsformerError("the step of arange cannot be 0")
    checked((math.ceil((last - first) / stride),))
    return constant(np.arange(first, last, stride))


def linspace(start: Any, stop: Any, num: Any = 50, endpoint: Any = True) -> Expr:
    (count,) = checked((integer(num),))
    ends = known(start).item(), known(stop).item()
    return constant(np.linspace(*ends, count, endpoint=bool(integer(endpoint))))


def eye(rows: Any, columns: Any = None, k: Any = 0) -> Expr:
    shape = checked((integer(rows), integer(rows if columns is None else columns)))
    return constant(np.eye(shape[0], shape[1], integer(k)))


NAMES: dict[str, Callable[..., Any]] = {
    "full": full,
    "zeros": lambda shape, dtype=None: full(shape, 0.0, dtype),
    "ones": lambda shape, dtype=None: full(shape, 1.0, dtype),
    "full_like": full_like,
    **dict.fromkeys(("zeros_like", "empty_like"), lambda a, dtype=None: full_like(a, 0.0, dtype)),
    "ones_like": lambda a, dtype=None: full_like(a, 1.0, dtype),
    "arange": arange,
    "linspace": linspace,
    "eye": eye,
    "identity": lambda n: eye(n),
}
