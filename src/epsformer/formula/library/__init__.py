"""NumPy's functions on expressions: the one whitelist for formulas and traced callables.

Arguments and results are expressions where they depend on x, and plain Python or NumPy values where
they do not. A call on constants alone has NumPy's own value.
"""

import functools
import inspect
import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from epsformer.errors import EpsformerError
from epsformer.formula.expression import FLOAT, Expr
from epsformer.formula.library import (
    choices,
    creation,
    elementwise,
    format1,
    linear_algebra,
    products,
    reductions,
    sequences,
    structure,
    windows,
)
from epsformer.formula.library.arguments import is_empty, leaves, mapped, plain
from epsformer.formula.library.folding import attempt, folded, typed_as
from epsformer.formula.library.meanings import meaning
from epsformer.formula.reading import current, exactly, spend

__all__ = ["METHODS", "NAMES", "call", "call_method"]

NAMES: dict[str, Callable[..., Any]] = {
    **choices.NAMES,
    **creation.NAMES,
    **elementwise.NAMES,
    **linear_algebra.NAMES,
    **products.NAMES,
    **reductions.NAMES,
    **sequences.NAMES,
    **structure.NAMES,
    **windows.NAMES,
}
METHODS = (
    *("all", "any", "astype", "clip", "copy", "cumprod", "cumsum", "diagonal", "dot", "flatten"),
    *("max", "mean", "min", "prod", "ravel", "repeat", "reshape", "squeeze", "std", "sum"),
    *("swapaxes", "take", "trace", "transpose", "var"),
)
_TAKE_EMPTY = {*elementwise.NAMES, *structure.VIEWS, "where", "copy", "array", "cumsum", "sum"}
_TAKE_EMPTY = (_TAKE_EMPTY - {"polyval"}) | {"shape", "ndim", "size", "matmul", "dot"}
_signature = functools.cache(inspect.signature)


def call(
    name: str,
    args: Sequence[Any],
    keywords: Mapping[str, Any] | None = None,
    python: Callable[..., Any] | None = None,
) -> Any:
    """The function ``name`` of these arguments, or a refusal that says what it takes.

    ``python`` gives the value of an operator on Python's own numbers, in place of NumPy's.
    """
    function, keywords = NAMES[name], keywords or {}
    if current().format == 1:
        function = format1.NAMES.get(name, function)
    signature = _signature(function)
    try:
        signature.bind(*args, **keywords)
    except TypeError as error:
        takes = ", ".join(
            p.name if p.default is p.empty else f"{p.name}={p.default}"
            for p in signature.parameters.values()
        )
        raise EpsformerError(f"{name}({takes}): {error}") from None
    try:
        with np.errstate(all="ignore"):
            return _value(name, function, args, keywords, python)
    except (ValueError, TypeError, OverflowError) as error:  # NumPy's refusals of an argument
        raise EpsformerError(f"{name}: {error}") from None


def call_method(name: str, args: Sequence[Any], keywords: Mapping[str, Any]) -> Any:
    """``args[0].name(*args[1:])``, where a shape may be spread over the arguments."""
    if name in ("reshape", "transpose") and len(args) > 2:
        args = [args[0], tuple(args[1:])]
    return call(name, args, keywords)


def _value(
    name: str,
    function: Callable[..., Any],
    args: Sequence[Any],
    keywords: Mapping[str, Any],
    python: Callable[..., Any] | None,
) -> Any:
    """The spelling comes first even on constants, as it checks each size before NumPy runs."""
    given = list(leaves([*args, *keywords.values()]))
    varying = [a for a in given if isinstance(a, Expr)]
    if name in _TAKE_EMPTY and any(map(is_empty, given)):
        if name in ("matmul", "dot"):  # the result can be larger than both operands
            spend(scratch=math.prod(n or 1 for a in given for n in getattr(a, "shape", ())))
        result = attempt(meaning(name) or np.asarray, args, keywords)
        if result is not None and (is_empty(result) or not varying):
            return result
    if len(varying) == 1 and isinstance(getattr(np, name, None), np.ufunc):
        args = [_weak(a, varying[0].dtype) for a in args]
    with exactly(bool(varying) and current().format > 1):
        spelled = function(*args, **keywords)
    if python and all(np.isfinite(float(a)) for a in args):
        spelled.finite()
    if not varying:
        return folded(name, args, spelled, attempt(python or meaning(name), args, keywords))
    if all(a.dtype != FLOAT for a in varying):
        example = attempt(meaning(name), args, keywords)
        spelled = typed_as(spelled, example)
    return mapped(plain, spelled)


def _weak(value: Any, beside: np.dtype) -> Any:
    """A ufunc rounds a Python number to the type of a narrower float beside it."""
    narrow = beside.kind == "f" and beside != FLOAT
    return beside.type(value) if narrow and type(value) in (int, float) else value
