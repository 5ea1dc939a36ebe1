"""``a[key]`` and ``a[key] = value``, with NumPy's meaning."""

import math
from typing import Any

import numpy as np

from epsformer.errors import EpsformerError
from epsformer.formula.budget import spend
from epsformer.formula.expression import Expr
from epsformer.formula.library.arguments import integer, known, lift, whole
from epsformer.formula.library.elementwise import where
from epsformer.formula.library.structure import (
    broadcast_to,
    concatenate,
    pick,
    ravel,
    reshape,
    take,
)
from epsformer.formula.shapes import checked


def plain_key(key: Any) -> tuple[Any, ...]:
    """``key`` as a tuple of integers, slices, None, ... and arrays."""
    parts: list[Any] = []
    for part in key if isinstance(key, tuple) else (key,):
        if isinstance(part, slice):
            ends = (part.start, part.stop, part.step)
            part = slice(*(None if end is None else integer(end) for end in ends))
        elif part is not None and part is not Ellipsis:
            part = lift(part)
            part = known(part) if part.boolean else whole(part) if part.ndim else integer(part)
        parts.append(part)
    return tuple(parts)


def has_arrays(key: tuple[Any, ...]) -> bool:
    return any(isinstance(part, np.ndarray) for part in key)


def _selected(a: Expr, key: tuple[Any, ...]) -> Any:
    """The flat position in ``a`` of each entry of ``a[key]``."""
    lists = [p.shape for p in key if isinstance(p, np.ndarray) and p.dtype != bool]
    try:
        others = np.broadcast_to(0, a.shape)[
            tuple(0 if isinstance(p, np.ndarray) and p.dtype != bool else p for p in key)
        ]
        spend(
            scratch=3 * (a.size + math.prod(checked((others.size, *np.broadcast_shapes(*lists)))))
        )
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


def getitem(array: Any, key: Any) -> Expr:
    """One ``take`` for each indexed axis where possible, so that the others stay as they are."""
    a, key = lift(array), plain_key(key)
    selected = _selected(a, key)
    chosen = _per_axis(a, key, selected)
    if chosen is None:
        return take(a, selected)
    for axis, indices in enumerate(chosen):
        a = pick(a, indices, axis)
    return reshape(a, selected.shape)


def setitem(a: Expr, key: Any, value: Any) -> Expr:
    """``a`` after ``a[key] = value``."""
    new = lift(value)
    if a.boolean and not new.boolean:
        raise EpsformerError("only truth values can be stored in an array of truth values")
    if isinstance(key, Expr) and key.value is None and key.shape == a.shape and not new.ndim:
        return where(key, new, a)
    key = plain_key(key)
    selected = _selected(a, key)
    while new.ndim > selected.ndim and new.shape[0] == 1:
        new = reshape(new, new.shape[1:])
    new = broadcast_to(new, selected.shape)
    chosen = _per_axis(a, key, selected)
    if chosen is None:
        return reshape(_replace(ravel(a), np.ravel(selected), ravel(new), 0), a.shape)
    return _store(a, chosen, reshape(new, [len(c) for c in chosen]), 0).typed(a.boolean)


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
