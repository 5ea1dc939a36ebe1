"""What every gadget works with."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike

from epsformer.constructions.blocks import Unit
from epsformer.constructions.circuit.netlist import Netlist, Row
from epsformer.numeric.rational import Q, nearest
from epsformer.program.form import Form


class BeyondFloats(ArithmeticError):
    """A gadget cannot be built to its tolerance in floating point."""


@dataclass
class Kit:
    """A ``careful`` circuit gives up true gradients on kinks, for the least rounding."""

    netlist: Netlist
    dtype: str
    causal: bool
    careful: bool
    subject: str = ""  # the name of the value being built
    linear: bool = False  # whether that value is linear in x
    room: int = 4  # the units that it may take in one block
    reach: dict[int, float] = field(default_factory=dict)  # row -> about the most that it holds
    _positions: dict[Hashable, Row] = field(default_factory=dict)

    @property
    def unit(self) -> float:
        """The relative error of one rounding."""
        return float(np.finfo(self.dtype).eps) / 2

    def row(self, reach: float = 0.0) -> Row:
        """Clearing a row has the wrong gradient at 0, so one with a linear value is not reused."""
        self.reach[row := self.netlist.row(reusable=self.careful or not self.linear)] = reach
        return row

    def position(self, values: ArrayLike, label: str) -> Row:
        """A row of the positional encoding."""
        floats = np.asarray(values, float)
        if (key := floats.tobytes()) not in self._positions:
            self._positions[key] = row = self.netlist.given(floats, label, reusable=self.careful)
            self.reach[row] = float(np.abs(floats).max())
        return self._positions[key]

    def size(self, form: Form) -> float:
        """About the most that the terms of ``form`` add up to."""
        terms = (abs(nearest(c)) * self.reach[row] for row, c in form.terms.items())
        return sum(terms, abs(nearest(form.constant)))


def floats(form: Form) -> dict[int, float]:
    """The weights that read ``form``, whose variables are rows."""
    return {row: nearest(coefficient) for row, coefficient in form.terms.items()}


def ramps(form: Form, knots: Sequence[tuple[int, Q, Mapping[int, float]]]) -> list[Unit]:
    """For each sign, knot and vector to write, the unit relu(sign · (form - knot))."""
    reads = {1: floats(form), -1: floats(-form)}
    return [Unit(reads[s], s * nearest(form.constant - knot), write) for s, knot, write in knots]
