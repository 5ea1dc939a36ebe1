"""What each name of the library means on plain numbers: NumPy's own function, or SciPy's value."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from epsformer.numeric import floats
from epsformer.numeric.functions import FUNCTIONS
from epsformer.numeric.interval import Interval


def _logit(x: Any) -> Any:
    x = np.asarray(x, float)
    near_zero = np.log1p(2 * x - 1) - np.log1p(1 - 2 * x)
    return np.where(np.abs(x - 0.5) < 0.2, near_zero, np.log(x / (1 - x)))


def _gammaln(x: Any) -> Any:
    """The platform's function loses digits near its zeros."""
    x = np.asarray(x, float)
    return np.where(np.abs(x) < 20, _middle("gammaln", x), floats.gammaln(x))


def _middle(name: str, x: Any) -> Any:
    found = FUNCTIONS[name].enclose(Interval.point(x))
    return np.where(found.defined, found.mid, FUNCTIONS[name].numpy(x))


def _shifted(x: Any, axis: Any) -> Any:
    x = np.asarray(x, float)
    return x - np.max(x, axis, keepdims=True)


def _softmax(x: Any, axis: Any = None) -> Any:
    weights = np.exp(_shifted(x, axis))
    return weights / np.sum(weights, axis, keepdims=True)


def _log_softmax(x: Any, axis: Any = None) -> Any:
    below = _shifted(x, axis)
    return below - np.log(np.sum(np.exp(below), axis, keepdims=True))


def _logsumexp(a: Any, axis: Any = None, *, keepdims: Any = False) -> Any:
    """The greatest terms stay out of the sum, so that the small ones are not lost."""
    a = np.asarray(a, float)
    top = np.max(a, axis, keepdims=True)
    ties = np.sum(a == top, axis, keepdims=True)
    rest = np.sum(np.where(a == top, 0.0, np.exp(a - top)), axis, keepdims=True)
    total = np.log1p(rest / ties) + np.log(ties) + top
    return total if keepdims else np.squeeze(total, axis)


def _einsum(subscripts: Any, *operands: Any, optimize: Any = False) -> Any:
    return np.einsum(subscripts, *operands, optimize=len(operands) > 2)


_OWN: dict[str, Callable[..., Any]] = {
    **{name: getattr(np.linalg, name) for name in ("norm", "det", "inv", "solve")},
    "erfc": floats.erfc,
    "ndtr": lambda x: floats.erfc(np.asarray(x, float) * -math.sqrt(0.5)) / 2,
    "logit": _logit,
    "gammaln": _gammaln,
    "softmax": _softmax,
    "log_softmax": _log_softmax,
    "logsumexp": _logsumexp,
    "sliding_window_view": np.lib.stride_tricks.sliding_window_view,
    "ln": np.log,
    "relu": lambda x: np.maximum(x, 0),
    "einsum": _einsum,
    "flatten": np.ravel,
    "astype": np.array,
    "empty_like": np.zeros_like,
}


def meaning(name: str) -> Callable[..., Any] | None:
    """None for a function of floats whose spelling in the graph loses no digits."""
    return _OWN.get(name) or getattr(np, name, None)
