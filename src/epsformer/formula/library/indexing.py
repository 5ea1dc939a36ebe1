"""``a[key]`` and ``a[key] = value``, with NumPy's meaning."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from epsformer.errors import EpsformerError
from epsformer.formula.expression import Expr
from epsformer.formula.library.arguments import cast, integer, is_empty, known, lift, plain, whole
from epsformer.formula.library.choices import where
from epsformer.formula.library.folding import attempt, typed_as
from epsformer.formula.library.structure import (
    broadcast_to,
    concatenate,
    pick,
    ravel,
    reshape,
    take,
)
from epsformer.formula.reading import current, spend
from epsformer.formula.shapes import checked


def plain_key(key: Any) -> tuple[Any, ...]:
    """``key`` as a tuple of integers, slices, None, ... and arrays."""
    parts: list[Any] = []
    for part in key if isinstance(key, tuple) else (key,):
        if isinstance(part, slice):
            ends = (part.start, part.stop, part.step)
            part = slice(*(None if end is None else integer(end) for end in ends))
        elif is_empty(part):
            part = part.astype(bool if part.dtype == bool else int)
        elif part is not None and part is not Ellipsis:
            part = lift(part)
            if part.boolean and part.value is None:
                raise EpsformerError(
                    "an index cannot depend on the values of x; for y[mask] = f(y[mask]), write "
                    "y = np.where(mask, f(y), y), and for a sum over a mask, sum(y * mask)"
                )
            part = known(part) if part.boolean else whole(part) if part.ndim else integer(part)
        parts.append(part)
    return tuple(parts)


def has_arrays(key: tuple[Any, ...]) -> bool:
    return any(isinstance(part, np.ndarray) for part in key)


def _selected(a: Any, key: tuple[Any, ...]) -> Any:
    """The flat position in ``a`` of each entry of ``a[key]``."""
    lists = [p.shape for p in key if isinstance(p, np.ndarray) and p.dtype != bool]
    try:
        others = np.broadcast_to(0, a.shape)[
            tuple(0 if isinstance(p, np.ndarray) and p.dtype != bool else p for p in key)
        ]
        sizes = (others.size, *np.broadcast_shapes(*lists))
        spend(scratch=3 * (a.size + math.prod(checked([n or 1 for n in sizes]))))
        return np.arange(a.size).reshape(a.shape)[key]
    except (IndexError, ValueError) as error:
        raise EpsformerError(f"cannot index an array of shape {a.shape}: {error}") from None


def _per_axis(a: Expr, key: tuple[Any, ...], selected: Any) -> list[Any] | None:
    """The entries chosen along each axis, if ``a[key]`` is all their combinations, in order."""
    parts = [part for part in key if part is not None]
    if any(isinstance(p, np.ndarray) and p.dtype == bool and p.ndim != 1 for p in parts):
        return None
    if not any(part is Ellipsis for part in parts):
        parts.append(Ellipsis)
    gap = [slice(None)] * (a.ndim - len(parts) + 1)
    parts = [p for part in parts for p in (gap if part is Ellipsis else [part])]
    chosen = [np.ravel(np.arange(n)[part]) for n, part in zip(a.shape, parts, strict=True)]
    if np.prod([float(len(c)) for c in chosen]) != selected.size:
        return None
    grid = np.arange(a.size).reshape(a.shape)[np.ix_(*chosen)]
    return chosen if np.array_equal(np.ravel(grid), np.ravel(selected)) else None


def index(array: Any, key: Any) -> Any:
    """``array[key]``, which is a plain array if it is constant or has no entries."""
    a, key = array if isinstance(array, np.ndarray) else _array(array), plain_key(key)
    selected = _selected(a, key)
    if not selected.size:
        return np.empty(selected.shape, a.dtype)
    return (
        a[key] if isinstance(a, np.ndarray) else replace(_gather(a, key, selected), dtype=a.dtype)
    )


def getitem(a: Expr, key: Any) -> Expr:
    return lift(index(a, key))


def _array(value: Any) -> Any:
    """An expression or a NumPy array, with NumPy's type for a list."""
    a = lift(value)
    if isinstance(value, list | tuple):
        a = typed_as(a, attempt(np.array, [value], {}))
    return plain(a)


def _gather(a: Expr, key: tuple[Any, ...], selected: Any) -> Expr:
    """One ``take`` for each indexed axis where possible, so that the others stay as they are."""
    chosen = _per_axis(a, key, selected)
    if chosen is None:
        return take(a, selected)
    for axis, indices in enumerate(chosen):
        a = pick(a, indices, axis)
    return reshape(a, selected.shape)


def setitem(array: Any, key: Any, value: Any) -> Any:
    """``array`` after ``array[key] = value``, which keeps its type."""
    if is_empty(array) or (is_empty(value) and not _selected(array, plain_key(key)).size):
        return array
    a = lift(array)
    new = cast(lift(value), a.dtype)
    if isinstance(key, Expr) and key.shape == a.shape and not new.ndim:
        return plain(_retyped(where(key, new, a), a))
    key = plain_key(key)
    selected = _selected(a, key)
    if not selected.size:
        return array
    while new.ndim > selected.ndim and new.shape[0] == 1:
        new = reshape(new, new.shape[1:])
    if not new.ndim and (new.beyond is not None or _is_mask(key)):
        mask = np.zeros(a.size, bool)
        mask[selected] = True
        return plain(_retyped(where(mask.reshape(a.shape), new, a), a))
    new = broadcast_to(new, selected.shape)
    chosen = _per_axis(a, key, selected)
    if chosen is None:
        stored = reshape(_replace(ravel(a), np.ravel(selected), ravel(new), 0), a.shape)
    else:
        stored = _store(a, chosen, reshape(new, [len(c) for c in chosen]), 0)
    return plain(_retyped(stored, a))


def _is_mask(key: tuple[Any, ...]) -> bool:
    """Whether a store is better spelled as a choice than by taking the array apart."""
    arrays = [part for part in key if isinstance(part, np.ndarray)]
    return current().format > 1 and (len(arrays) > 1 or any(part.ndim > 1 for part in arrays))


def _retyped(stored: Expr, a: Expr) -> Expr:
    return stored.typed(True) if a.boolean else cast(stored, a.dtype)


def _store(a: Expr, chosen: list[Any], new: Expr, axis: int) -> Expr:
    if axis == a.ndim:
        return new
    inner = _store(pick(a, chosen[axis], axis), chosen, new, axis + 1)
    return _replace(a, chosen[axis], inner, axis)


def _replace(a: Expr, indices: Any, new: Expr, axis: int) -> Expr:
    """``a`` with the entries ``indices`` along ``axis`` from ``new``, joined run by run."""
    source = np.full(a.shape[axis], -1)
    source[indices] = np.arange(len(indices))
    runs = np.split(np.arange(len(source)), np.flatnonzero(np.diff(source >= 0)) + 1)
    parts = [pick(a, r, axis) if source[r[0]] < 0 else pick(new, source[r], axis) for r in runs]
    return concatenate(parts, axis)
