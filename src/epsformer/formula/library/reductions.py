"""Functions along axes. Several axes are reduced one by one, so the token axis stays visible."""

import math
from collections.abc import Callable
from typing import Any

from epsformer.errors import EpsformerError, warn
from epsformer.formula.expression import Expr, constant, make
from epsformer.formula.library.arguments import (
    axes_of,
    axis_of,
    cast,
    condition,
    integer,
    known,
    lift,
)
from epsformer.formula.library.structure import one_axis, pick, reshape, squeeze, transpose
from epsformer.formula.reading import current


def reduce(op: str, a: Any, axis: Any = None, keepdims: Any = False) -> Expr:
    a = lift(a)
    axes = axes_of(axis, a.ndim)
    a = a if op in ("min", "max") else a.typed(False)
    for i in sorted(axes, reverse=True):  # features before tokens: one number to gather, not d
        a = make(op, [a], axis=i)
    return a if integer(keepdims) else squeeze(a, axes)


def _reduction(op: str) -> Callable[..., Expr]:
    def function(a: Any, axis: Any = None, *, dtype: Any = None, keepdims: Any = False) -> Expr:
        return cast(reduce(op, cast(lift(a), dtype), axis, keepdims), dtype)

    return function


def var(a: Any, axis: Any = None, *, ddof: Any = 0, keepdims: Any = False) -> Expr:
    a = lift(a)
    centred = a - reduce("mean", a, axis, True)
    if not integer(ddof):
        return reduce("mean", centred * centred, axis, keepdims)
    count = math.prod(a.shape[i] for i in axes_of(axis, a.ndim))
    if count <= integer(ddof):
        raise EpsformerError(f"ddof must be below the number of values, {count}")
    return reduce("sum", centred * centred, axis, keepdims) / constant(count - integer(ddof))


def std(a: Any, axis: Any = None, *, ddof: Any = 0, keepdims: Any = False) -> Expr:
    return make("sqrt", [var(a, axis, ddof=ddof, keepdims=keepdims)])


def average(a: Any, axis: Any = None, weights: Any = None, *, keepdims: Any = False) -> Expr:
    if weights is None:
        return reduce("mean", a, axis, keepdims)
    a, w = lift(a), lift(weights)
    if w.shape != a.shape:
        if axis is None or w.ndim != 1:
            raise EpsformerError(f"weights of shape {w.shape} for shape {a.shape} need one axis")
        along = axis_of(axis, a.ndim)
        w = reshape(w, [n if i == along else 1 for i, n in enumerate(a.shape)])
    return reduce("sum", a * w, axis, keepdims) / reduce("sum", w, axis, keepdims)


def median(a: Any, axis: Any = None, *, keepdims: Any = False) -> Expr:
    a = lift(a)
    axes = axes_of(axis, a.ndim)
    kept = [1 if i in axes else n for i, n in enumerate(a.shape)]
    long = [i for i in axes if a.shape[i] > 1]
    if len(long) > 1:
        order = [i for i in range(a.ndim) if i not in long]
        a = reshape(transpose(a, order + long), [*(a.shape[i] for i in order), -1])
        long = [a.ndim - 1]
    for i in long:
        ordered, half = make("sort", [a], axis=i), a.shape[i] // 2
        middle = pick(ordered, half, i)
        a = middle if a.shape[i] % 2 else (pick(ordered, half - 1, i) + middle) * constant(0.5)
    a = reshape(a, kept).typed(False)
    return a if integer(keepdims) else squeeze(a, axes)


def norm(x: Any, ord: Any = None, axis: Any = None, keepdims: Any = False) -> Expr:
    a = lift(x)
    axes = axes_of(axis, a.ndim)
    if ord is None or (isinstance(ord, str) and ord == "fro"):
        return make("sqrt", [reduce("sum", a * a, axis, keepdims)])
    p = ord if isinstance(ord, float) else float(known(ord).item())
    size = make("abs", [a])
    if len(axes) == 2 and p in (1, math.inf):  # of a matrix: the largest column sum, or row sum
        return reduce("max", reduce("sum", size, axes[p != 1], True), axes, keepdims)
    if len(axes) == 2 and p == 2 and min(a.shape[i] for i in axes) == 1:
        return norm(a, None, axis, keepdims)
    if len(axes) != 1 or p <= 0:
        raise EpsformerError(
            f"a norm with ord={p:g} over {len(axes)} axes is not supported; give one axis and "
            "a positive ord, or leave ord out"
        )
    if p in (1, math.inf):
        return reduce("sum" if p == 1 else "max", size, axis, keepdims)
    if p == 2:
        return norm(a, None, axis, keepdims)
    total = reduce("sum", make("pow", [size, constant(p)]), axis, keepdims)
    return make("cbrt", [total]) if p == 3 else make("pow", [total, constant(1 / p)])


def _along(op: str, a: Any, axis: Any) -> Expr:
    a, number = one_axis(a, axis)
    if a.shape[number] == 1 and current().tokens != 1:
        warn(
            f"{op} acts along an axis of length 1 of an array of shape {a.shape}, so it does "
            f"nothing useful; to {op} over tokens, write axis=0"
        )
    return make(op, [a], axis=number)


def softmax(x: Any, axis: Any = None) -> Expr:
    """As in SciPy, over all entries unless an axis is given."""
    a = lift(x)
    axes = axes_of(axis, a.ndim)
    long = [i for i in axes if a.shape[i] > 1]
    if len(long) > 1 or not axes:
        return make("exp", [a - reduce("logsumexp", a, axis, True)])
    return _along("softmax", a, (long or axes)[0]) if a.size > 1 else make("softmax", [a])


NAMES: dict[str, Callable[..., Any]] = {
    **{op: _reduction(op) for op in ("sum", "mean", "prod", "min", "max", "logsumexp")},
    "amin": _reduction("min"),
    "amax": _reduction("max"),
    "all": lambda a, axis=None, *, keepdims=False: reduce("min", condition(a), axis, keepdims),
    "any": lambda a, axis=None, *, keepdims=False: reduce("max", condition(a), axis, keepdims),
    "ptp": lambda a, axis=None, *, keepdims=False: (
        reduce("max", a, axis, keepdims) - reduce("min", a, axis, keepdims)
    ),
    "var": var,
    "std": std,
    "average": average,
    "median": median,
    "norm": norm,
    "sort": lambda a, axis=-1: _along("sort", a, axis),
    "cumsum": lambda a, axis=None: _along("cumsum", a, axis),
    "softmax": softmax,
    "log_softmax": lambda x, axis=None: lift(x) - reduce("logsumexp", x, axis, True),
}
