"""Runs of entries along an axis: sliding windows, convolutions and splits."""

from collections.abc import Callable
from typing import Any

import numpy as np

from epsformer.errors import EpsformerError
from epsformer.formula.expression import Expr
from epsformer.formula.library.arguments import axis_of, integers, lift, whole
from epsformer.formula.library.extension import pad
from epsformer.formula.library.reductions import reduce
from epsformer.formula.library.sequences import part
from epsformer.formula.library.structure import at_least, flip, pick, stack
from epsformer.formula.reading import spend
from epsformer.formula.shapes import checked


def sliding_window_view(x: Any, window_shape: Any, axis: Any = None) -> Expr:
    a = lift(x)
    axes = [axis_of(i, a.ndim) for i in (range(a.ndim) if axis is None else integers(axis))]
    for width, i in zip(integers(window_shape), axes, strict=True):
        if not 1 <= width <= a.shape[i]:
            raise EpsformerError(f"a window of {width} does not fit axis {i} of shape {a.shape}")
        count = a.shape[i] - width + 1
        checked((a.size // a.shape[i], count, width))
        a = stack([part(a, i, k, k + count) for k in range(width)], -1)
    return a


def convolve(a: Any, v: Any, mode: Any = "full") -> Expr:
    signal, kernel = sorted((at_least(a, 1), at_least(v, 1)), key=lambda e: -e.size)
    m = kernel.size
    margins = {"full": (m - 1, m - 1), "same": (m // 2, (m - 1) // 2), "valid": (0, 0)}
    if signal.ndim != 1 or kernel.ndim != 1 or mode not in margins:
        raise EpsformerError('convolve takes two 1-D arrays, and mode "full", "same" or "valid"')
    windows = sliding_window_view(pad(signal, margins[mode]), m)
    return reduce("max" if signal.boolean and kernel.boolean else "sum", windows * flip(kernel), 1)


def correlate(a: Any, v: Any, mode: Any = "valid") -> Expr:
    if lift(a).size < lift(v).size:
        return flip(correlate(v, a, mode))
    return convolve(a, flip(v), mode)


def array_split(ary: Any, indices_or_sections: Any, axis: Any = 0) -> list[Any]:
    a, cuts = lift(ary), whole(indices_or_sections)
    axis = axis_of(axis, a.ndim)
    spend(operations=cuts.size if cuts.ndim else max(int(cuts), 0))
    runs = np.array_split(np.arange(a.shape[axis]), cuts if cuts.ndim else int(cuts))
    nothing = np.empty((*a.shape[:axis], 0, *a.shape[axis + 1 :]), a.dtype)
    return [pick(a, run, axis) if run.size else nothing for run in runs]


def split(ary: Any, indices_or_sections: Any, axis: Any = 0) -> list[Any]:
    parts = array_split(ary, indices_or_sections, axis)
    if not lift(indices_or_sections).ndim and len({p.shape for p in parts}) > 1:
        raise EpsformerError("split does not divide the axis equally; use array_split")
    return parts


NAMES: dict[str, Callable[..., Any]] = {
    "sliding_window_view": sliding_window_view,
    "convolve": convolve,
    "correlate": correlate,
    "split": split,
    "array_split": array_split,
    "hsplit": lambda ary, sections: split(ary, sections, min(lift(ary).ndim - 1, 1)),
    "vsplit": lambda ary, sections: split(ary, sections),
}
