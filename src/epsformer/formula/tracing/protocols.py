"""What NumPy hands over when one of its ufuncs or functions meets a traced array."""

import sys
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from epsformer.formula.expression import Expr
from epsformer.formula.library import ufuncs
from epsformer.formula.tracing.memory import refusal
from epsformer.formula.tracing.traced import Traced, apply, recorded, store, unwrap

_SUBMODULES = ("norm", "det", "inv", "solve", "sliding_window_view")


def call_ufunc(ufunc: Any, method: str, inputs: Any, keywords: dict[str, Any]) -> Any:
    name, out = ufunc.__name__, keywords.pop("out", None)
    if all(
        getattr(sys.modules.get(m), name, None) is not ufunc for m in ("numpy", "scipy.special")
    ):
        raise refusal(f"it calls {name}, a ufunc that is neither NumPy's nor SciPy's")
    out = out[0] if isinstance(out, tuple) else out
    mask = keywords.pop("where", True) if method == "__call__" and out is not None else True
    if method == "__call__":
        result = apply(name, inputs, keywords)
    else:
        options = {key: unwrap(value) for key, value in keywords.items()}
        result = Traced(recorded(ufuncs.call_method, method, (name, *inputs), options))
    if mask is not True:
        result = apply("where", (mask, result, out), {})
    if not result.ndim:
        result.mutable = False
    return result if out is None else store(out, result)


def call_function(function: Any, args: Any, keywords: dict[str, Any]) -> Any:
    name = function.__name__
    if function.__module__ != "numpy" and name not in _SUBMODULES:
        name = f"{function.__module__}.{name}"
    if name == "fill_diagonal" and len(args) == 2 and not keywords:
        return _fill_diagonal(*args)
    if name == "putmask" and len(args) == 3 and np.shape(args[2]) in ((), np.shape(args[0])):
        return _copy_to(args[0], args[2], where=apply("reshape", (args[1], args[0].shape), {}))
    if name == "copyto" and len(args) == 2 and set(keywords) <= {"where"}:
        return _copy_to(*args, **keywords)
    if name == "piecewise" and len(args) == 3 and isinstance(args[2], list | tuple):
        args = (*args[:2], [partial(_piece, p) if callable(p) else p for p in args[2]])
    if name in ("tril_indices_from", "triu_indices_from"):
        return function(np.broadcast_to(0, args[0].shape), *args[1:], **keywords)
    return apply(name, args, keywords)


def _copy_to(a: Any, value: Any, where: Any = True) -> None:
    store(a, apply("where", (where, apply("array", (value, a.dtype), {}), a), {}))


def _fill_diagonal(a: Any, value: Any) -> None:
    if np.ndim(a) != 2 or np.ndim(value):
        raise refusal("fill_diagonal takes a matrix and one value")
    _copy_to(a, value, where=np.eye(*a.shape) == 1)


def _piece(function: Callable[[Any], Any], value: Any) -> Any:
    """NumPy hands it a flat copy of some of the entries."""
    return unwrap(function(Traced(value) if isinstance(value, Expr) else np.array(value)))
