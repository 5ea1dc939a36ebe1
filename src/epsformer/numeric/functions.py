"""The graph's functions of one operand, in float64."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

SMOOTH = (
    *("sqrt", "cbrt", "exp", "expm1", "log", "log2", "log10", "log1p"),
    *("sin", "cos", "tan", "arcsin", "arccos", "arctan"),
    *("sinh", "cosh", "tanh", "arcsinh", "arccosh", "arctanh"),
    *("erf", "sigmoid", "gelu", "softplus"),
)
JUMPS = ("sign", "floor", "ceil")
UNARY = ("neg", "abs", *SMOOTH, *JUMPS)

Array = NDArray[np.float64]


@dataclass(frozen=True)
class Function:
    """``numpy`` acts on each entry of an array, with no promise of accuracy."""

    numpy: Callable[[Array], Array]


def _each(function: Callable[[float], float], x: Array) -> Array:
    x = np.asarray(x, np.float64)
    return np.fromiter(map(function, x.ravel().tolist()), np.float64, x.size).reshape(x.shape)


def _sigmoid(x: Array) -> Array:
    small = np.exp(-np.abs(x))
    return np.where(x < 0, small, 1.0) / (1 + small)


_OWN: dict[str, Callable[[Array], Array]] = {
    "neg": np.negative,
    "erf": lambda x: _each(math.erf, x),
    "sigmoid": _sigmoid,
    "gelu": lambda x: 0.5 * x * _each(math.erfc, -x / math.sqrt(2)),
    "softplus": lambda x: np.logaddexp(0.0, x),
}
FUNCTIONS = {name: Function(_OWN.get(name) or getattr(np, name)) for name in UNARY}
