"""The functions of one variable that a circuit approximates by a spline."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from epsformer.numeric import elementary
from epsformer.numeric.chebyshev import Chebyshev
from epsformer.numeric.functions import FUNCTIONS
from epsformer.numeric.interval import Interval


@dataclass(frozen=True)
class Curve:
    """A unary function of the graph, t**parameter ("power") or parameter**t ("base")."""

    name: str
    parameter: float = 0.0

    @property
    def partial(self) -> bool:
        """Whether the function is undefined somewhere on the real line."""
        return self.name == "power" or (self.name in FUNCTIONS and FUNCTIONS[self.name].partial)

    def evaluate(self, t: NDArray[np.float64]) -> NDArray[np.float64]:
        if self.name == "power":
            return np.power(t, self.parameter)
        if self.name == "base":
            return np.power(self.parameter, t)
        return FUNCTIONS[self.name].numpy(t)

    def enclose(self, t: Interval) -> Interval:
        parameter = Interval.point(np.float64(self.parameter))
        if self.name == "power":
            return elementary.power(t, parameter)
        if self.name == "base":
            return elementary.power(parameter, t)
        return elementary.apply(self.name, t)

    def to_json(self) -> Any:
        return [self.name, self.parameter]

    def text(self, argument: str) -> str:
        """
        >>> Curve("power", -1.0).text("x + 1"), Curve("sin").text("x")
        ('(x + 1)**-1', 'sin(x)')
        """
        if self.name not in ("power", "base"):
            return f"{self.name}({argument})"
        operand = argument if argument.isidentifier() else f"({argument})"
        number = repr(self.parameter).removesuffix(".0")
        return f"{operand}**{number}" if self.name == "power" else f"{number}**{operand}"


@dataclass(frozen=True, kw_only=True)
class Tabulated(Curve):
    """A piecewise Chebyshev series."""

    name: str = "chebyshev"
    series: Chebyshev

    def evaluate(self, t: NDArray[np.float64]) -> NDArray[np.float64]:
        return self.series.evaluate(t)

    def enclose(self, t: Interval) -> Interval:
        return self.series.enclose(t)

    def to_json(self) -> Any:
        return [self.name, self.series.table.tolist()]


EXP, ROOT = Curve("exp"), Curve("power", 0.5)
