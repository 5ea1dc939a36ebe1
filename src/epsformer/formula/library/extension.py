"""Extending values: an array beyond its edges, and a table between its points."""

from typing import Any

import numpy as np

from epsformer.errors import EpsformerError
from epsformer.formula.expression import Expr, constant, make
from epsformer.formula.library.arguments import cast, is_empty, known, lift, whole
from epsformer.formula.library.choices import where
from epsformer.formula.library.elementwise import clip, less
from epsformer.formula.library.indexing import getitem
from epsformer.formula.library.reductions import reduce
from epsformer.formula.library.structure import broadcast_to, concatenate, expand_dims, pick
from epsformer.formula.shapes import checked

_COPYING = ("edge", "reflect", "symmetric", "wrap")


def pad(array: Any, pad_width: Any, mode: Any = "constant", *, constant_values: Any = 0) -> Expr:
    a = array if is_empty(array) else lift(array)
    widths = np.broadcast_to(whole(pad_width), (a.ndim, 2)).tolist()
    if mode not in ("constant", *_COPYING) or min(map(min, widths), default=0) < 0:
        raise EpsformerError(
            f"pad takes widths of 0 or more, and the modes constant, {', '.join(_COPYING)}"
        )
    shape = checked([n + sum(pair) for n, pair in zip(a.shape, widths, strict=True)])
    dtype, values = a.dtype, broadcast_to(constant_values, (max(a.ndim, 1), 2))
    for axis, pair in enumerate(widths):
        if mode != "constant":
            a = pick(lift(a), np.pad(np.arange(a.shape[axis]), pair, mode), axis)
            continue
        sides = [(*shape[:axis], width, *a.shape[axis + 1 :]) for width in pair]
        before, after = (
            [broadcast_to(cast(getitem(values, (axis, i)), dtype), side)] if all(side) else []
            for i, side in enumerate(sides)
        )
        if before or after:
            a = concatenate([*before, a, *after], axis)
        elif is_empty(a):
            a = np.empty((*shape[: axis + 1], *a.shape[axis + 1 :]))
    return cast(lift(a), dtype)


def interp(x: Any, xp: Any, fp: Any, left: Any = None, right: Any = None) -> Expr:
    """The first value, plus a ramp between each two points."""
    t, points, values = lift(x), known(xp).astype(float), lift(fp).typed(False)
    if points.ndim != 1 or values.shape != points.shape or not (np.diff(points) > 0).all():
        raise EpsformerError("interp takes increasing points xp, and a value in fp for each")
    result = broadcast_to(getitem(values, 0), t.shape)
    if len(points) > 1:
        starts, stops = constant(points[:-1]), constant(points[1:])
        rises = getitem(values, slice(1, None)) - getitem(values, slice(-1))
        ramps = (clip(expand_dims(t, -1), starts, stops) - starts) * (rises / (stops - starts))
        result = getitem(values, 0) + reduce("sum", ramps, -1)
    if left is not None:
        result = where(less(t, points[0]), left, result)
    if right is not None:
        result = where(less(points[-1], t), right, result)
    return make("broadcast", [result], shape=t.shape)
