"""Functions that move entries about without changing them."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from epsformer.errors import EpsformerError
from epsformer.formula.expression import Expr, make
from epsformer.formula.library.arguments import (
    axes_of,
    axis_of,
    cast,
    integer,
    integers,
    is_empty,
    lift,
    members,
    whole,
)
from epsformer.formula.reading import spend
from epsformer.formula.shapes import checked


def reshape(a: Any, shape: Any) -> Expr:
    a, lengths = lift(a), integers(shape)
    rest = -math.prod(lengths)
    if lengths.count(-1) == 1 and rest > 0:
        lengths = tuple(max(a.size // rest, 1) if n == -1 else n for n in lengths)
    return make("reshape", [a], shape=lengths)


def ravel(a: Any) -> Expr:
    return reshape(a, -1)


def one_axis(a: Any, axis: Any) -> tuple[Expr, int]:
    """The array and the axis to work along; None means the flattened array."""
    a = lift(a)
    return (ravel(a), 0) if axis is None else (a, axis_of(axis, a.ndim))


def squeeze(a: Any, axis: Any = None) -> Expr:
    a = lift(a)
    axes = [i for i in axes_of(axis, a.ndim) if axis is not None or a.shape[i] == 1]
    return reshape(a, [n for i, n in enumerate(a.shape) if i not in axes])


def expand_dims(a: Any, axis: Any) -> Expr:
    a = lift(a)
    ndim, lengths = a.ndim + len(integers(axis)), iter(a.shape)
    axes = axes_of(axis, ndim)
    return reshape(a, [1 if i in axes else next(lengths) for i in range(ndim)])


def at_least(a: Any, ndim: int) -> Expr:
    """``a`` with leading axes of length 1."""
    a = lift(a)
    return reshape(a, (1,) * (ndim - a.ndim) + a.shape)


def transpose(a: Any, axes: Any = None) -> Expr:
    a = lift(a)
    order = axes_of(axes, a.ndim)
    return make("transpose", [a], indices=order[::-1] if axes is None else order)


def swapaxes(a: Any, axis1: Any, axis2: Any) -> Expr:
    a = lift(a)
    i, j = axis_of(axis1, a.ndim), axis_of(axis2, a.ndim)
    return transpose(a, [{i: j, j: i}.get(k, k) for k in range(a.ndim)])


def moveaxis(a: Any, source: Any, destination: Any) -> Expr:
    a = lift(a)
    order = list(range(a.ndim))
    order.insert(axis_of(destination, a.ndim), order.pop(axis_of(source, a.ndim)))
    return transpose(a, order)


def broadcast_to(array: Any, shape: Any) -> Expr:
    return make("broadcast", [lift(array)], shape=integers(shape))


def pick(a: Expr, indices: Any, axis: int) -> Expr:
    """The entries ``indices`` along ``axis``, which is kept. Negative ones count from the end."""
    flat, length = np.ravel(indices), a.shape[axis]
    outside = (flat < -length) | (flat >= length)
    if outside.any():
        raise EpsformerError(
            f"index {flat[outside][0]} is outside axis {axis}, which has length {length}"
        )
    spend(scratch=4 * flat.size + length)
    flat = flat % length
    if np.array_equal(flat, np.arange(length)):
        return a
    spend(indices=flat.size)
    return make("take", [a], axis=axis, indices=tuple(flat.tolist()))


def take(a: Any, indices: Any, axis: Any = None) -> Expr:
    (a, axis), indices = one_axis(a, axis), whole(indices)
    return reshape(pick(a, indices, axis), a.shape[:axis] + indices.shape + a.shape[axis + 1 :])


def flip(m: Any, axis: Any = None) -> Expr:
    a = lift(m)
    for i in axes_of(axis, a.ndim):
        a = pick(a, np.arange(a.shape[i])[::-1], i)
    return a


def roll(a: Any, shift: Any, axis: Any = None) -> Expr:
    a = lift(a)
    if axis is None:
        return reshape(roll(ravel(a), shift, 0), a.shape)
    for step, number in np.broadcast(integers(shift), integers(axis)):
        i = axis_of(number, a.ndim)
        a = pick(a, np.roll(np.arange(a.shape[i]), step), i)
    return a


def repeat(a: Any, repeats: Any, axis: Any = None) -> Expr:
    (a, axis), count = one_axis(a, axis), integer(repeats)
    shape = checked((*a.shape[:axis], a.shape[axis] * count, *a.shape[axis + 1 :]))
    if a.shape[axis] == 1:
        return broadcast_to(a, shape)
    return pick(a, np.repeat(np.arange(a.shape[axis]), count), axis)


def tile(a: Any, reps: Any) -> Expr:
    counts = integers(reps)
    a = at_least(a, len(counts))
    for axis, count in enumerate(counts, a.ndim - len(counts)):
        length = a.shape[axis]
        checked((a.size, count))
        a = (
            repeat(a, count, axis)
            if length == 1
            else pick(a, np.tile(np.arange(length), count), axis)
        )
    return a


def _filled(arrays: Any) -> list[Expr]:
    """The arrays to join, without those that have no entries, as x[:-1] has for one token."""
    if isinstance(arrays, list | tuple):
        arrays = [a for a in arrays if not is_empty(a)] or arrays
    return members(arrays)


def concatenate(arrays: Any, axis: Any = 0) -> Expr:
    parts = [one_axis(a, axis) for a in _filled(arrays)]
    return make("concat", [a for a, _ in parts], axis=parts[0][1])


def stack(arrays: Any, axis: Any = 0) -> Expr:
    return concatenate([expand_dims(a, integer(axis)) for a in members(arrays)], axis)


def hstack(tup: Any) -> Expr:
    parts = [at_least(a, 1) for a in _filled(tup)]
    return concatenate(parts, min(parts[0].ndim - 1, 1))


def column_stack(tup: Any) -> Expr:
    return concatenate([a if a.ndim > 1 else reshape(a, (-1, 1)) for a in members(tup)], 1)


def array(a: Any, dtype: Any = None) -> Expr:
    return cast(lift(a), dtype)


VIEWS: dict[str, Callable[..., Any]] = {  # in NumPy, these may share memory with their argument
    "reshape": reshape,
    "ravel": ravel,
    "squeeze": squeeze,
    "expand_dims": expand_dims,
    "atleast_1d": lambda a: at_least(a, 1),
    "atleast_2d": lambda a: at_least(a, 2),
    "transpose": transpose,
    "swapaxes": swapaxes,
    "moveaxis": moveaxis,
    "broadcast_to": broadcast_to,
    "flip": flip,
    "flipud": lambda m: flip(m, 0),
    "fliplr": lambda m: flip(m, 1),
    "asarray": array,
    "real": lambda val: lift(val),
    "matrix_transpose": lambda x: swapaxes(x, -1, -2),
}
NAMES: dict[str, Callable[..., Any]] = {
    **VIEWS,
    **dict.fromkeys(("array", "copy", "astype"), array),
    **dict.fromkeys(("concatenate", "concat"), concatenate),
    "flatten": ravel,
    "take": take,
    "roll": roll,
    "repeat": repeat,
    "tile": tile,
    "append": lambda arr, values, axis=None: concatenate([arr, values], axis),
    "stack": stack,
    "hstack": hstack,
    "vstack": lambda tup: concatenate([at_least(a, 2) for a in _filled(tup)]),
    "column_stack": column_stack,
    "shape": lambda a: lift(a).shape,
    "ndim": lambda a: lift(a).ndim,
    "size": lambda a: lift(a).size,
}
