"""Functions of neighbouring entries along an axis."""

from collections.abc import Callable
from typing import Any

import numpy as np

from epsformer.errors import EpsformerError
from epsformer.formula.expression import Expr, constant, make
from epsformer.formula.library.arguments import axes_of, axis_of, integer, lift
from epsformer.formula.library.elementwise import equal, logical_not
from epsformer.formula.library.extension import interp, pad
from epsformer.formula.library.reductions import reduce
from epsformer.formula.library.structure import (
    concatenate,
    one_axis,
    pick,
    reshape,
)
from epsformer.formula.reading import current

_TWO = constant(2.0)


def part(a: Expr, axis: int, start: int | None, stop: int | None) -> Expr:
    return pick(a, np.arange(a.shape[axis])[start:stop], axis)


def diff(a: Any, n: Any = 1, axis: Any = -1, prepend: Any = None, append: Any = None) -> Any:
    a, count = lift(a), integer(n)
    axis = axis_of(axis, a.ndim)
    edge = (*a.shape[:axis], 1, *a.shape[axis + 1 :])
    if count:
        parts = [lift(p) for p in (prepend, a, append) if p is not None]
        a = concatenate([p if p.ndim else make("broadcast", [p], shape=edge) for p in parts], axis)
    if count >= a.shape[axis] and (axis == 0 and 1 <= current().tokens <= count):
        return np.empty((0, *a.shape[1:]))
    if not 0 <= count < min(a.shape[axis], 100):
        raise EpsformerError(
            f"cannot take {count} difference(s) along axis {axis} of shape {a.shape}; "
            "for differences between tokens, write axis=0"
        )
    for _ in range(count):
        later, earlier = part(a, axis, 1, None), part(a, axis, None, -1)
        a = logical_not(equal(later, earlier)) if a.boolean else later - earlier
    return a


def scan(op: str, a: Any, axis: Any = None) -> Expr:
    """Running results of ``op``, in log n rounds, each of which doubles the run that one covers."""
    a, axis = one_axis(a, axis)
    for shift in (2**i for i in range((a.shape[axis] - 1).bit_length())):
        later = make(op, [part(a, axis, shift, None), part(a, axis, None, -shift)])
        a = concatenate([part(a, axis, None, shift), later], axis)
    return a


def trapezoid(y: Any, x: Any = None, dx: Any = 1.0, axis: Any = -1) -> Expr:
    a = lift(y)
    number = axis_of(axis, a.ndim)
    if a.boolean:
        raise EpsformerError("trapezoid takes numbers, not truth values")
    if a.shape[number] == 1:
        return reduce("sum", a * constant(0.0), number)
    if x is None:
        steps = lift(dx)
    elif lift(x).ndim == 1:
        steps = reshape(diff(x), [-1 if i == number else 1 for i in range(a.ndim)])
    else:
        steps = diff(x, axis=axis)
    sums = part(a, number, 1, None) + part(a, number, None, -1)
    return reduce("sum", steps * sums / _TWO, axis)


def gradient(f: Any, *spacings: Any, axis: Any = None, edge_order: Any = 1) -> Any:
    a = lift(f)
    axes = axes_of(axis, a.ndim)
    if len(spacings) < 2 and not any(lift(h).ndim for h in spacings):
        spacings = (spacings or (1.0,)) * len(axes)
    if len(spacings) != len(axes) or integer(edge_order) not in (1, 2) or a.boolean:
        raise EpsformerError("gradient takes numbers, a spacing for each axis, edge_order 1 or 2")
    found = [
        _slopes(a, lift(h), i, integer(edge_order)) for h, i in zip(spacings, axes, strict=True)
    ]
    return found[0] if len(found) == 1 else tuple(found)


def _slopes(a: Expr, spacing: Expr, axis: int, order: int) -> Expr:
    """Those of the parabola through each three points; at the ends, with order 1, the chords'."""
    n = a.shape[axis]
    if n <= order or spacing.shape not in ((), (n,)):
        raise EpsformerError(
            f"gradient needs more than {order} value(s) along axis {axis} of shape {a.shape}, and "
            "a number or a coordinate for each as the spacing; over tokens, write axis=0"
        )
    along = [-1 if i == axis else 1 for i in range(a.ndim)]
    steps = reshape(diff(spacing), along) if spacing.ndim else spacing
    chords = diff(a, axis=axis) / steps
    first, last = part(chords, axis, None, 1), part(chords, axis, -1, None)
    if n == 2:
        return concatenate([first, last], axis)
    share = constant(0.5)
    if spacing.ndim:
        share = part(steps, axis, None, -1) / (
            part(steps, axis, None, -1) + part(steps, axis, 1, None)
        )
    bend = diff(chords, axis=axis)
    turn = bend * share
    if order == 2:
        first, last = first - part(turn, axis, None, 1), last + part(bend - turn, axis, -1, None)
    return concatenate([first, part(chords, axis, None, -1) + turn, last], axis)


NAMES: dict[str, Callable[..., Any]] = {
    "diff": diff,
    "cumprod": lambda a, axis=None: scan("mul", a, axis).typed(False),
    "trapezoid": trapezoid,
    "gradient": gradient,
    "pad": pad,
    "interp": interp,
}
