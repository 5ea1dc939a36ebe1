"""Reads a function of numbers as a linear one, where there are too many values for a table."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any, NoReturn

import numpy as np
from numpy.typing import NDArray

from epsformer.program.tokens.details import Linear


@dataclass(frozen=True, eq=False)
class _Term:
    """Factors, and then a constant. Anything but +, - and scaling raises."""

    vector: NDArray[np.float64]

    def __add__(self, other: Any) -> "_Term":
        if isinstance(other, _Term):
            return _Term(self.vector + other.vector)
        return _Term(np.append(self.vector[:-1], self.vector[-1] + float(other)))

    def __mul__(self, other: Any) -> "_Term":
        return _Term(self.vector * float(other))

    def __truediv__(self, other: Any) -> "_Term":
        return self * (1 / float(other))

    def __neg__(self) -> "_Term":
        return self * -1

    def __sub__(self, other: Any) -> "_Term":
        return self + -other

    def __rsub__(self, other: Any) -> "_Term":
        return -self + other

    def _refuse(self, *_: Any) -> NoReturn:
        raise TypeError("not linear")

    __radd__, __rmul__ = __add__, __mul__
    __bool__ = __eq__ = __ne__ = __repr__ = _refuse


def as_linear(f: Callable[..., Any], spans: Sequence[tuple[float, float]]) -> Linear | None:
    """f, if it only adds and scales, and agrees with that at the ends of its operands' spans.

    >>> as_linear(lambda x, y: (x - y) / 2 + 1, [(0, 1), (0, 1)])
    Linear(factors=(0.5, -0.5), constant=1.0)
    >>> as_linear(abs, [(0, 1)])
    """
    try:
        *factors, constant = f(*map(_Term, np.eye(len(spans), len(spans) + 1))).vector.tolist()
        linear = Linear(tuple(factors), constant)
        agrees = (math.isclose(f(*x), linear(*x), abs_tol=1e-12) for x in product(*spans))
        return linear if all(agrees) else None
    except Exception:
        return None
