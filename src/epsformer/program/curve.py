"""The functions of one variable that a circuit approximates by a spline."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from epsformer.numeric import elementary
from epsformer.numeric.functions import FUNCTIONS, JUMPS
from epsformer.numeric.interval import Interval

_PARTIAL = (
    *("power", "log", "log2", "log10", "log1p"),
    *("tan", "arcsin", "arccos", "arccosh", "arctanh"),
)


@dataclass(frozen=True)
class Curve:
    """A unary function of the graph, t**parameter ("power") or parameter**t ("base")."""

    name: str
    parameter: float = 0.0

    @property
    def partial(self) -> bool:
        """Whether the function is undefined somewhere on the real line."""
        return self.name in _PARTIAL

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

    def continuous(self, values: Interval) -> NDArray[np.bool_]:
        """Given ``enclose(t)``: on which intervals t the curve is finite and has no jump."""
        finite = np.isfinite(values.lo) & np.isfinite(values.hi)
        return finite & (values.lo == values.hi) if self.name in JUMPS else finite


EXP, ROOT = Curve("exp"), Curve("power", 0.5)
