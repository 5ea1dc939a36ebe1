"""Arguments as users write them: numbers, arrays, nested lists, axes."""

import numbers
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from epsformer.errors import EpsformerError
from epsformer.formula.expression import BOOL, FLOAT, Expr, constant, make
from epsformer.formula.graph import STRUCTURE
from epsformer.formula.limits import MAX_RANK
from epsformer.formula.reading import spend


def lift(value: Any, nesting: int = 0) -> Expr:
    """An expression for a number, an array, or nested lists that may hold expressions."""
    if isinstance(value, Expr):
        return value
    if isinstance(value, list | tuple | range):
        if not value or nesting >= MAX_RANK:
            raise EpsformerError(f"a list must have entries, and at most {MAX_RANK} levels")
        spend(scratch=64 * len(value))
        if all(type(entry) in (int, float) for entry in value):
            entries = np.array(value)
            return constant(entries.astype(float) if entries.dtype == object else entries)
        spend(operations=4 * len(value))
        rows = [lift(entry, nesting + 1) for entry in value]
        return make("concat", [make("reshape", [r], shape=(1, *r.shape)) for r in rows])
    if isinstance(value, numbers.Real) and np.asarray(value).dtype == object:
        return constant(float(value))
    if isinstance(value, dict) or callable(value):
        raise EpsformerError(f"expected a real number or array, not a {type(value).__name__}")
    return constant(value)


def condition(value: Any) -> Expr:
    """An expression that must be true or false."""
    result = lift(value)
    if not result.boolean:
        raise EpsformerError(
            "expected a comparison such as x > 0; around & and |, write (x > 0) & (x < 1)"
        )
    return result


def known(value: Any) -> Any:
    """The entries of an argument that must not depend on x."""
    result = lift(value)
    if result.value is None:
        raise EpsformerError("an axis, index, shape or option cannot depend on the values of x")
    return result.value.astype(bool) if result.boolean else result.value


def whole(value: Any) -> Any:
    """The entries of an array of integers."""
    entries = known(value)
    spend(scratch=4 * entries.size)
    bad = (entries != np.floor(entries)) | (np.abs(entries) > 2**53)
    if bad.any():
        raise EpsformerError(f"expected an integer below 2**53, not {entries[bad][0]:g}")
    return entries.astype(np.int64)


def integer(value: Any) -> int:
    entries = whole(value)
    if entries.ndim:
        raise EpsformerError(f"expected one integer, not an array of shape {entries.shape}")
    return int(entries)


def integers(value: Any) -> tuple[int, ...]:
    """One integer or several, as a tuple."""
    if isinstance(value, tuple | list) and not value:
        return ()
    entries = whole(value)
    if entries.size > MAX_RANK:
        raise EpsformerError(f"{entries.size} axes were given; the limit is {MAX_RANK}")
    return tuple(entries.ravel().tolist())


def axis_of(axis: Any, ndim: int) -> int:
    """An axis as a number from 0."""
    number = integer(axis)
    if not -ndim <= number < ndim:
        raise EpsformerError(f"an array with {ndim} axes has no axis {number}")
    return number % ndim


def axes_of(axis: Any, ndim: int) -> tuple[int, ...]:
    """Distinct axes; None means all."""
    if axis is None:
        return tuple(range(ndim))
    axes = tuple(axis_of(number, ndim) for number in integers(axis))
    if len(set(axes)) < len(axes):
        raise EpsformerError(f"an axis is repeated in {axes}")
    return axes


def members(arrays: Any) -> list[Expr]:
    """The arrays of a list, or the rows of an array."""
    if isinstance(arrays, list | tuple) and arrays:
        spend(operations=len(arrays))
        return [lift(a) for a in arrays]
    a = lift(arrays)
    if not a.ndim:
        raise EpsformerError("expected a list of arrays, not a scalar")
    rows = [make("take", [a], indices=(i,)) for i in range(a.shape[0])]
    return [make("reshape", [row], shape=a.shape[1:]) for row in rows]


def cast(a: Expr, dtype: Any) -> Expr:
    """``a`` as this type, if any is given. A value of x must fit it as it is."""
    if dtype is None:
        return a
    kind = np.dtype(dtype)
    if kind.kind not in "biuf" or kind.itemsize > 8:
        raise EpsformerError(f"only float64 values can be recorded, not {kind}")
    if kind in (a.dtype, FLOAT):
        return replace(a, dtype=kind)
    if a.value is not None:
        return constant(a.value.astype(kind))
    if kind.kind == "f":
        fits = a.reach <= 2 ** np.finfo(kind).nmant or _chosen_from(a, kind)
    else:
        fits = a.boolean or (kind.kind == "i" and a.reach < np.iinfo(kind).max)
    if not fits or a.beyond is not None:
        raise EpsformerError(
            f"only float64 values can be recorded, and NumPy would round or wrap this one to "
            f"{kind}; use floats: 1.0 for 1, (x > 0).astype(float) for x > 0, floor(x) to round"
        )
    return replace(a, dtype=kind)


def _chosen_from(a: Expr, kind: np.dtype) -> bool:
    """Whether each entry is a copy of 0, of 1, or of a value that has this type."""
    op = a.node.op
    copies = op in (*STRUCTURE, "where", "neg", "abs", "minimum", "maximum", "min", "max", "sort")
    masks = op in ("mul", "sqrt") and any(part.boolean for part in a.operands)
    return (copies or masks) and all(
        part.dtype in (kind, BOOL)
        if part.value is None
        else np.array_equal(part.value.astype(kind), part.value)
        for part in a.operands
    )


def leaves(value: Any, nesting: int = 0) -> Iterator[Any]:
    """What nested lists and tuples hold."""
    if not isinstance(value, list | tuple) or nesting > MAX_RANK + 2:
        yield value
        return
    spend(scratch=32 * len(value))
    for entry in value:
        yield from leaves(entry, nesting + 1)


def mapped(function: Callable[[Expr], Any], value: Any) -> Any:
    """``value`` with ``function`` of each expression in its nested lists and tuples."""
    if isinstance(value, list | tuple):
        entries = [mapped(function, entry) for entry in value]
        return entries if isinstance(value, list) else tuple(entries)
    return function(value) if isinstance(value, Expr) else value


def plain(a: Expr) -> Any:
    """A constant as a NumPy array, which is how constants pass from one function to the next."""
    return a if a.value is None else a.value.astype(a.dtype, copy=False)


def is_empty(value: Any) -> bool:
    return isinstance(value, np.ndarray) and not value.size
