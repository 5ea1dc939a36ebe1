"""NumPy's functions on expressions: the one whitelist for formulas and traced callables."""

import contextlib
import contextvars
import functools
import inspect
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from epsformer.errors import EpsformerError
from epsformer.formula.budget import budget
from epsformer.formula.library import (
    creation,
    elementwise,
    format1,
    products,
    reductions,
    structure,
)

__all__ = ["METHODS", "NAMES", "call", "call_method", "reading"]

NAMES: dict[str, Callable[..., Any]] = {
    **creation.NAMES,
    **elementwise.NAMES,
    **products.NAMES,
    **reductions.NAMES,
    **structure.NAMES,
}
METHODS = (
    *("all", "any", "astype", "clip", "copy", "cumsum", "diagonal", "dot", "flatten", "max"),
    *("mean", "min", "prod", "ravel", "repeat", "reshape", "squeeze", "std", "sum", "swapaxes"),
    *("take", "trace", "transpose", "var"),
)
_signature = functools.cache(inspect.signature)
_FORMAT = contextvars.ContextVar("format", default=2)


@contextlib.contextmanager
def reading(format: int) -> Iterator[None]:
    """The context for reading one function, with the names spelled as in this file format."""
    token = _FORMAT.set(format)
    try:
        with budget():
            yield
    finally:
        _FORMAT.reset(token)


def call(name: str, args: Sequence[Any], keywords: Mapping[str, Any] | None = None) -> Any:
    """The function ``name`` of these arguments, or a refusal that says what it takes."""
    function, keywords = NAMES[name], keywords or {}
    if _FORMAT.get() == 1:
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
            return function(*args, **keywords)
    except (ValueError, TypeError, OverflowError) as error:  # NumPy's refusals of an argument
        raise EpsformerError(f"{name}: {error}") from None


def call_method(name: str, args: Sequence[Any], keywords: Mapping[str, Any]) -> Any:
    """``args[0].name(*args[1:])``, where a shape may be spread over the arguments."""
    if name in ("reshape", "transpose") and len(args) > 2:
        args = [args[0], tuple(args[1:])]
    return call(name, args, keywords)
