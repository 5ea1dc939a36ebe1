"""Calls that use every name of the library, and the real function behind each name."""

import itertools

import numpy as np
import scipy.spatial.distance
import scipy.special

from epsformer.formula import library

OWN = {
    "ln": np.log,
    "sigmoid": scipy.special.expit,
    "relu": lambda a: np.maximum(a, 0),
    "silu": lambda a: a * scipy.special.expit(a),
    "gelu": lambda a: a * scipy.special.ndtr(a),
    "softplus": lambda a: np.logaddexp(0.0, np.asarray(a, float)),
    "sech": lambda a: 1 / np.cosh(np.asarray(a, float)),
    "flatten": lambda a: np.asarray(a).flatten(),
    "empty_like": np.zeros_like,
    "sliding_window_view": np.lib.stride_tricks.sliding_window_view,
    "cdist": scipy.spatial.distance.cdist,
}


def real(name):
    places = (np, np.linalg, scipy.special)
    return OWN.get(name) or next(getattr(p, name) for p in places if hasattr(p, name))


SCOPE = {name: real(name) for name in library.NAMES} | {"inf": np.inf, "nan": np.nan}
_UFUNCS = {name: f for name, f in SCOPE.items() if isinstance(f, np.ufunc) and not f.signature}
OF_ONE = [name for name, f in _UFUNCS.items() if f.nin == 1]
OF_ONE += ["relu", "silu", "gelu", "softplus", "sech", "sinc", "real"]
OF_TWO = [name for name, f in _UFUNCS.items() if f.nin == 2]

_WHOLE = ("sum", "mean", "prod", "min", "max", "amin", "amax", "ptp", "var", "std", "median")
_WHOLE += ("average", "norm", "logsumexp", "softmax", "log_softmax", "cumsum", "cumprod", "sort")
_WHOLE += ("flip", "all", "any")
_PLAIN = ("ravel", "flatten", "squeeze", "transpose", "matrix_transpose", "flipud", "fliplr")
_PLAIN += ("array", "asarray", "copy", "atleast_1d", "atleast_2d", "zeros_like", "ones_like")
_PLAIN += ("empty_like", "diag", "diagonal", "trace", "tril", "triu", "det", "inv", "diff")
_PLAIN += ("shape", "ndim", "size", "trapezoid", "gradient")
_PAIRS = ("matmul", "dot", "inner", "outer", "cross", "tensordot", "append", "solve", "cdist")
_JOINS = ("concatenate", "concat", "stack", "hstack", "vstack", "column_stack")

# a and b stand for 3 × 3 arrays
OF_ARRAYS = [
    *(f"{name}(a{axis})" for name in _WHOLE for axis in ("", ", axis=0", ", axis=-1")),
    *(f"{name}(a)" for name in _PLAIN),
    *(f"{name}(a, b)" for name in _PAIRS),
    *(f"{name}([a, b])" for name in _JOINS),
    *(f"pad(a, ((1, 4), (0, 2)), '{m}')" for m in ("edge", "reflect", "symmetric", "wrap")),
    *(
        f"{name}({u}, {v}, '{mode}')"
        for name in ("convolve", "correlate")
        for u, v in itertools.permutations(("ravel(a)", "b[0]", "b[1, :2]"), 2)
        for mode in ("full", "same", "valid")
    ),
    *(f"cdist(a, b[:2], '{m}')" for m in ("sqeuclidean", "cityblock", "chebyshev")),
    *("sliding_window_view(a, 2, 0)", "sliding_window_view(a, (2, 3))", "vecdot(a, b[0])"),
    *("hsplit(a, 3)[1]", "vsplit(a, [1])[1]", "a[:0].T @ b[:0] + a"),
    *("pad(a, 1)", "pad(a, ((2, 0), (1, 3)), constant_values=((1, 2), (3, 4.5)))"),
    *("pad(a[:0], ((1, 0), (0, 0)), constant_values=b[0, 0])", "concatenate([a[:0], b])"),
    *("gradient(a, 0.1, axis=0)", "gradient(a, 0.5, 2)", "gradient(a[:2], axis=0)"),
    *("gradient(ravel(a), edge_order=2)", "gradient(a, [0, 0.1, 1], axis=1)"),
    *("gradient(ravel(a)[:5], [0, 1, 1.5, 4, 4.1], edge_order=2)", "trapezoid(a, b, axis=0)"),
    *("trapezoid(a, [0, 0.1, 1], axis=0)", "trapezoid(a, dx=0.1)", "trapezoid(a[:1], axis=0)"),
    *("interp(a, [-1, 0.1, 0.3, 2], [1, -3, 0.7, 5])", "interp(a, [0, 1, 2], b[0], -7, 7)"),
    *("interp(a, [1], [2])", "select([a > 0, b > 0], [a, b], 0.5)", "select([a > b], [2])"),
    *("select([a < b, a >= b], [a, 2*b], nan)", "piecewise(a, [a > 0, b > 0], [1.5, 2, 3])"),
    *("piecewise(a, [a > 0], [sin])", "piecewise(a, a > 0, [2, negative])"),
    *("where(a > b, a, 2)", "where(a > 0, 1, 0)", "where(eye(3), a, b)", "clip(a, 0, 1)"),
    *("clip(a, b, 0.5)", "clip(a, [-inf, 0, 1], [0, inf, 2])", "polyval(b[0], a)"),
    *("det(a[:2, :2])", "inv(a[:2, :2])", "inv(a[:1, :1])", "solve(a, b[0])", "det([a, b])"),
    *("solve([[2, 0.1], [0.3, 1]], a[:2])", "solve([a, b], b[0])", "tril(stack([a, b]), -1)"),
    *("split(ravel(a), 3)", "array_split(ravel(a), 2)[1]", "split(a, [1], axis=1)[1]"),
    *("einsum('ij,jk', a, b)", "einsum('...i,...i', a, b)", "einsum('ij->', a)", "diag(a[0])"),
    *("diff(a, 2, 0)", "diff(a, prepend=0, append=b)", "average(a, 0, [1, 2, 0.1])"),
    *("reshape(a, (1, 9))", "expand_dims(a, 1)", "swapaxes(a, 0, 1)", "moveaxis(a, 0, 1)"),
    *("broadcast_to(a[0], (2, 3))", "take(a, [2, -1], 1)", "roll(a, 1)", "repeat(a, 2, 0)"),
    *("tile(a, 2)", "astype(a, float)", "astype(a, int)", "astype(a, bool)", "sum(a, dtype=float)"),
    *("full_like(a, 0.5)", "full_like(a, b[0, 0])", "full_like([1], a[0, 0])", "full(2, a[0, 0])"),
    *("a + zeros(3, int)", "a + ones(3, bool)", "a*arange(3)", "a*linspace(0, 1, 3)"),
    *("a + identity(3)", "a + tri(3, 3, -1)", "a[tril_indices(3)]", "a[triu_indices(3, 1)]"),
    *("var(a, ddof=1)", "norm(a, 1)", "norm(a, 3, 0)", "norm(a, inf, 1)", "[a, b][1][0]"),
]
