"""Constant arrays. Each size is checked before the array is made."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from epsformer.errors import EpsformerError
from epsformer.formula.expression import Expr, constant
from epsformer.formula.library.arguments import cast, integer, integers, known, lift
from epsformer.formula.library.structure import array, broadcast_to
from epsformer.formula.shapes import checked


def full(shape: Any, fill_value: Any, dtype: Any = None) -> Any:
    if 0 in (lengths := integers(shape)):
        checked([length or 1 for length in lengths])
        return np.empty(lengths, dtype)
    value = array(fill_value, dtype)
    return cast(broadcast_to(value, shape), value.dtype)


def full_like(a: Any, fill_value: Any, dtype: Any = None) -> Any:
    a = a if isinstance(a, np.ndarray) else lift(a)
    return full(a.shape, fill_value, a.dtype if dtype is None else dtype)


def arange(start: Any, stop: Any = None, step: Any = 1, dtype: Any = None) -> Any:
    ends = (0, start, step) if stop is None else (start, stop, step)
    first, last, stride = (float(known(end).item()) for end in ends)
    if not stride:
        raise EpsformerError("the step of arange cannot be 0")
    if (count := math.ceil((last - first) / stride)) < 1:
        return np.empty(0)
    checked((count,))
    return cast(constant(np.arange(first, last, stride)), dtype)


def linspace(start: Any, stop: Any, num: Any = 50, endpoint: Any = True) -> Expr:
    (count,) = checked((integer(num),))
    ends = known(start).item(), known(stop).item()
    return constant(np.linspace(*ends, count, endpoint=bool(integer(endpoint))))


def _matrix(
    function: Callable[..., Any], N: Any, M: Any = None, k: Any = 0, dtype: Any = None
) -> Expr:
    shape = checked((integer(N), integer(N if M is None else M)))
    return cast(constant(function(*shape, integer(k))), dtype)


def eye(rows: Any, columns: Any = None, k: Any = 0, dtype: Any = None) -> Expr:
    return _matrix(np.eye, rows, columns, k, dtype)


def _indices(function: Callable[..., Any], n: Any, k: Any = 0, m: Any = None) -> Any:
    rows, columns = checked((integer(n), integer(n if m is None else m)))
    return function(rows, integer(k), columns)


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
    "identity": lambda n, dtype=None: eye(n, dtype=dtype),
    "tri": partial(_matrix, np.tri),
    "tril_indices": partial(_indices, np.tril_indices),
    "triu_indices": partial(_indices, np.triu_indices),
}
