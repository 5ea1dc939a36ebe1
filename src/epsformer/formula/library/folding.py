"""Asking NumPy: for the value of a call on constants, and for the type of any other call."""

import contextlib
import contextvars
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from epsformer.errors import EpsformerError
from epsformer.formula import render
from epsformer.formula.expression import BOOL, FLOAT, Expr
from epsformer.formula.library.arguments import cast, mapped, plain
from epsformer.formula.reading import current, spend

_NO_MEANING = (TypeError, ValueError, LookupError, ArithmeticError, AttributeError, Warning)
_ROUNDING = 2.0**-46
_SUMS = (  # their spelling differs from NumPy's only in the order of the terms
    *("matmul", "dot", "einsum", "cross", "trace", "sum", "mean", "var", "std", "average"),
    *("log_softmax", "logsumexp"),
)
_CORRECTING = contextvars.ContextVar("correcting", default=False)


@contextlib.contextmanager
def correcting() -> Iterator[None]:
    """Within it, a constant that format 1 misread gets its right value."""
    token = _CORRECTING.set(True)
    try:
        yield
    finally:
        _CORRECTING.reset(token)


def attempt(
    function: Callable[..., Any] | None, args: Sequence[Any], keywords: Mapping[str, Any]
) -> Any:
    """The function's result with ones in place of each expression; None if it has none.

    The library takes more than NumPy does, such as 2.0 for a length.
    """
    if function is None:
        return None
    args, values = mapped(_ones, [args, list(keywords.values())])
    try:
        return function(*args, **dict(zip(keywords, values, strict=True)))
    except _NO_MEANING:
        return None


def folded(name: str, args: Sequence[Any], spelled: Any, right: Any) -> Any:
    """The value of a call on constants, from its spelling's value and from NumPy's, if any."""
    if right is None or not isinstance(spelled, Expr):
        return mapped(plain, spelled) if right is None else right
    ours, theirs = np.asarray(spelled.value), np.asarray(right)
    if theirs.dtype.kind in "iu" and not isinstance(right, int):
        limits = np.iinfo(theirs.dtype)
        if ((ours < limits.min) | (ours > limits.max))[np.isfinite(ours)].any():
            raise EpsformerError(f"{name} overflows {theirs.dtype}; use floats, such as 2.0 for 2")
    same = np.array_equal(ours, theirs.astype(float))
    if same and theirs.dtype == FLOAT and theirs.ndim and not np.signbit(theirs[ours == 0]).any():
        return ours  # it shares its memory with every equal constant
    spend(scratch=theirs.nbytes)
    if current().format == 1 and not same and np.isfinite(ours).all():
        return _as_saved(name, args, ours, theirs.astype(float))
    return right


def typed_as(result: Any, example: Any) -> Any:
    """The result of a call on x, with the type of NumPy's ``example``."""
    if isinstance(result, list | tuple) and isinstance(example, list | tuple):
        return type(result)(map(typed_as, result, example))
    if not isinstance(result, Expr) or example is None:
        return result
    dtype = np.asarray(example).dtype
    if dtype == BOOL and result.reach <= 1:  # no function takes truth values to -1
        return result.typed(True)
    return cast(result, dtype)


def _ones(a: Expr) -> Any:
    spend(scratch=a.size)
    return np.ones(a.shape, a.dtype)


def _as_saved(name: str, args: Sequence[Any], ours: Any, right: Any) -> Any:
    """Format 1 took the spelling's value, and its files depend on the last bit of that."""
    if ours.shape == right.shape:
        allowed = _ROUNDING * np.abs(right)
        if name in _SUMS:
            sizes = [
                np.abs(np.asarray(a, float)).sum() for a in args if not isinstance(a, str | None)
            ]
            allowed += _ROUNDING * math.prod(max(size, 1.0) for size in sizes)
        wrong = ~(np.abs(ours - right) <= allowed)
        if not wrong.any():
            return float(ours) if not ours.ndim else ours
        if _CORRECTING.get():
            return np.where(wrong, right, ours)[()]
        ours, right = ours[wrong][0], right[wrong][0]
    shown = ", ".join(
        repr(a) if isinstance(a, str | bool | None) else render.array(np.asarray(a, float))
        for a in args
    )
    raise EpsformerError(
        f"the constant {name}({shown}) was misread as {render.array(np.asarray(ours))} when this "
        f"file was made, and its value is {render.array(np.asarray(right))}; compile it again"
    )
