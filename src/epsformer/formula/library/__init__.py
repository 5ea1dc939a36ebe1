"""NumPy's functions on expressions: the one whitelist for formulas and traced callables."""

import functools
import inspect
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from epsformer.errors import EpsformerError
from epsformer.formula.library import creation, elementwise, products, reductions, structure

__all__ = ["METHODS", "NAMES", "call", "call_method"]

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


def call(name: str, args: Sequence[Any], keywords: Mapping[str, Any] | None = None) -> Any:
    """The function ``name`` of these arguments, or a refusal that says what it takes."""
    function, keywords = NAMES[name], keywords or {}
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
