"""Decides what the stream holds of each step: only the functions of its value that are read.

A feature is a column with a number for each of a step's values. Going backwards through the
program, each step says which features it wants of its operands. Going forwards, it gives rows to
a basis of those that are wanted of it. Every form is 0 at the start token.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence

import numpy as np
from numpy.typing import NDArray

from epsformer.constructions.blocks import Vector
from epsformer.constructions.circuit.netlist import Claim, Netlist
from epsformer.constructions.tokens.basis import Basis
from epsformer.constructions.tokens.codes import Array, Style, coordinate
from epsformer.program.tokens.details import REALS, UNDEFINED
from epsformer.program.tokens.limits import check_size
from epsformer.program.tokens.sets import TOKENS, Sets
from epsformer.program.tokens.writer import ANALOGUE

MAX_FEATURES = 2**25  # numbers in the features of one step

Wanted = Callable[[], list[Vector]]
"""Gives the forms of some features, once the step that holds them has its rows."""


def combine(terms: Iterable[tuple[float, Vector]]) -> dict[int, float]:
    total: dict[int, float] = defaultdict(float)
    for factor, vector in terms:
        for row, weight in vector.items():
            total[row] += factor * weight
    return {row: weight for row, weight in total.items() if weight != 0}


class Layout:
    """A netlist in the making. ``real`` is 1 but at the start token, and ``start`` is 1 there."""

    def __init__(self, sets: Sets, style: Style, dtype: str, units: int) -> None:
        self.sets, self.style, self.dtype, self.units = sets, style, dtype, units
        self.netlist = Netlist(sets.tokens + 1, 0)
        self.embedding: dict[int, Array] = {}
        is_start = np.arange(len(sets.values(0)) + 1) == len(sets.values(0))
        self.real = self.embedded(1.0 - is_start, "not the start")
        self.start = self.embedded(1.0 * is_start, "the start")
        self.claims: dict[str, list[Claim]] = {"heads": [], "units": []}
        self.forms: dict[int, Sequence[Vector]] = {}  # of a basis, or of an analogue step's number
        self.finest = 1.0  # the smallest gap that units must resolve, as a share of its range
        self._wanted: dict[int, list[Array]] = defaultdict(list)
        self._bases: dict[int, Basis] = {}

    def embedded(self, values: Array, label: str) -> Vector:
        self.embedding[row := self.netlist.given(0.0, label)] = values
        return {row: 1.0}

    def rows(self, step: int, count: int) -> dict[int, str]:
        """New rows, with their labels."""
        return {self.netlist.row(reusable=False): label for label in self.labels(step, count)}

    def labels(self, step: int, count: int) -> list[str]:
        name = self.sets.name(step)
        return [name] if count == 1 else [f"{name}[{k}]" for k in range(count)]

    def hold(self, step: int, rows: Iterable[int], offsets: Iterable[float]) -> None:
        """The step's basis is what ``rows`` hold, plus ``offsets``."""
        pairs = zip(rows, offsets, strict=True)
        self.forms[step] = [combine([(1, {row: 1}), (c, self.real)]) for row, c in pairs]

    def is_view(self, step: int) -> bool:
        """An unnamed map needs no units: its features are features of its operand."""
        sets = self.sets
        plain = sets.is_map(step) and step not in sets.names
        return plain and sets.op(sets.args[step][0]) not in ANALOGUE

    def want(self, step: int, features: NDArray[np.generic]) -> Wanted:
        """``features`` has a row for each value."""
        columns = np.asarray(features, np.float64).reshape(len(features), -1)
        while self.is_view(step):
            entries = self.sets.steps[step].detail.entries
            step = self.sets.args[step][0]
            self._check(step, len(entries) * columns.shape[1])
            columns = columns[np.where(entries == UNDEFINED, entries.max(), entries)]
        self._wanted[step].append(columns)

        def form(feature: Array) -> Vector:
            constant, terms = self._bases[step].express(feature)
            return combine([(constant, self.real), *((c, self.forms[step][k]) for c, k in terms)])

        return lambda: list(map(form, columns.T))

    def want_number(self, step: int) -> Wanted:
        """The step's own value. What stands for a value that is no number does not matter."""
        if self.sets.op(step) in REALS:
            self._wanted[step].append(np.zeros((0, 0)))
            return lambda: list(self.forms[step])
        return self.want(step, np.nan_to_num(self.sets.numbers(step), nan=self.sets.span(step)[0]))

    def want_axis(self, step: int) -> tuple[Array, Wanted]:
        """A number for each value that tells them apart. A count c is held as -1/(c + 1)."""
        numbers = self.sets.numbers(step)
        if self.sets.op(step) not in ANALOGUE:
            return coordinate(numbers), self.want(step, coordinate(numbers))
        self._wanted[step].append(np.zeros((0, 0)))
        axis = -1 / (numbers + 1) if self.sets.op(step) == "count" else numbers
        return axis, lambda: list(self.forms[step])

    def is_needed(self, step: int) -> bool:
        return step in self.sets.names or step in self._wanted or step == TOKENS

    def basis(self, step: int) -> Array:
        """What to hold of a step, once its readers have spoken: all, if named or the tokens."""
        sets, wanted = self.sets, self._wanted[step]
        count = len(sets.values(step))
        self._check(step, count * sum(columns.shape[1] for columns in wanted))
        basis = Basis(np.hstack([np.zeros((count, 0)), *wanted]))
        if (step in sets.names or step == TOKENS) and not basis.separates:
            numbers = sets.numbers(step)
            smooth = sets.is_numeric(step) and any(sets.op(a) in REALS for a in sets.args[step])
            whole = numbers if smooth else coordinate(numbers)
            basis = Basis(np.hstack([*wanted, whole[:, None]]))
        self._bases[step] = basis
        return basis.columns

    def _check(self, step: int, size: int) -> None:
        check_size(repr(self.sets.name(step)), "numbers in its code", size, MAX_FEATURES)
