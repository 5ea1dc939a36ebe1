"""What is known of the residual stream, at every token of every sequence in the region.

At the start token it is ``start`` + noise. At any other it is

    base + Σ over parts of table[the value of the part's step at that token] + noise,

where noise = Σ ε·generator + ε·box, each ε being some number in [-1, 1]. The tables are worked out
from the weights. No basis is special, so a rotated model is checked like any other.
"""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from epsformer.check.tokens.rounding import FLOOR, SLACK, Arithmetic, Array
from epsformer.errors import CheckError
from epsformer.program.tokens.details import REALS, UNDEFINED
from epsformer.program.tokens.sets import INDICES, TOKENS, Sets

MAX_TABLE = 2**25  # numbers in any one array of the checker's


class TooMuchWork(CheckError):
    """The proof would pass a limit on its size."""


def check_size(*shape: int) -> None:
    if np.prod(shape, dtype=float) > MAX_TABLE:
        sizes = " × ".join(f"{length:,}" for length in shape)
        raise TooMuchWork(f"its proof needs a table of {sizes} numbers; the limit is {MAX_TABLE:,}")


@dataclass(frozen=True, eq=False)
class Part:
    """Adds ``table[value]`` to ``rows``. Each ``wobble`` times ``amounts[value]`` is noise."""

    rows: NDArray[np.int64]
    table: Array
    amounts: Array | None = None
    wobble: Array | None = None

    @staticmethod
    def of(table: Array) -> "Part":
        rows = np.flatnonzero(table.any(axis=0))
        return Part(rows, table[:, rows].astype(np.float64))


@dataclass(frozen=True, eq=False)
class Reading:
    """w·z + bias is ``constant`` + Σ ``tables``[k][value of step k], or ``start``, ± ``error``.

    Of that error, ``drift`` comes from the stream and the rest from the read's own rounding.
    ``relief[value]`` of it does not apply, if one step was read.
    """

    constant: Array
    tables: list[Array]
    start: Array
    drift: Array
    rounding: Array
    relief: Array | None
    sources: list[int]  # the steps in the stream that make a difference to it

    @property
    def error(self) -> Array:
        return self.drift + self.rounding

    @property
    def table(self) -> Array:
        """With one step or none: a row for each value."""
        return self.constant + (self.tables[0] if self.tables else np.zeros((1, 1)))


@dataclass
class Write:
    """What a sublayer adds. ``reach`` bounds the sum of the magnitudes of each row's terms."""

    start: Array
    box: Array
    reach: Array
    generators: list[Array] = field(default_factory=list)
    parts: dict[Hashable, Part | None] = field(default_factory=dict)  # None takes one away


class Stream:
    def __init__(self, sets: Sets, embed: Array, pos: Array, arithmetic: Arithmetic) -> None:
        self.sets, self.arithmetic = sets, arithmetic
        self.parts: dict[Hashable, Part] = {TOKENS: Part.of(embed[:-1]), INDICES: Part.of(pos[1:])}
        self.base = np.zeros(pos.shape[1])
        self.start = embed[-1].astype(np.float64) + pos[0]
        self.generators = np.zeros((0, pos.shape[1]))
        a, b = (np.abs(x).max(axis=0).astype(np.float64) for x in (embed, pos))
        self.box = arithmetic.gamma(1) * (a + b) * ((a > 0) & (b > 0)) + FLOOR
        self._listed = {
            arg
            for step, args in zip(sets.steps, sets.args, strict=True)
            for arg in args
            if step.op not in REALS
        }
        self._measure()

    def points(self, step: int) -> Array:
        """The numbers at which a step's table is given. Between two ends it is a straight line."""
        ends = self.sets.op(step) in REALS and step not in self._listed
        return np.array(self.sets.span(step)) if ends else self.sets.numbers(step)

    def blank(self) -> Write:
        return Write(*np.zeros((3, len(self.base))))

    def add(self, write: Write, terms: NDArray[Any], bias: Any = 0.0) -> None:
        """Ends a sublayer, which adds ``terms`` products and ``bias`` to each row, in any order."""
        count = terms + (bias != 0)
        reach = write.reach + np.abs(bias) + self.size
        rounding = self.arithmetic.gamma(count + 4) * reach * (count > 0)
        self.box = self.box + SLACK * (write.box + rounding) + FLOOR
        self.base, self.start = self.base + bias, self.start + write.start + bias
        self.generators = np.vstack([self.generators, *(SLACK * g for g in write.generators)])
        self.parts = {k: p for k, p in (self.parts | write.parts).items() if p is not None}
        self._measure()

    def read(self, w: Array, bias: Any, steps: Sequence[int] = ()) -> Reading:
        """Whatever else the weights meet, and whatever the steps do not say, counts as drift."""
        rounding = self.arithmetic.of_read(w, bias, self.size, len(self.parts))
        w = self.arithmetic.effective(w)
        located: dict[Any, Any] = dict(map(self._locate, steps))
        if len(located) < len(steps):
            raise CheckError("two operands share one place in the stream")
        constant, relief = w @ self.base + bias, None
        tables = {  # a step that is not in the stream yet makes no difference
            key: np.zeros((len(self.points(step)), len(w)))
            for key, step in zip(located, steps, strict=True)
            if key not in self.parts
        }
        drift = np.abs(w) @ self.box + np.abs(self.generators @ w.T).sum(axis=0)
        for key, part in self.parts.items():
            gains = w[:, part.rows].T
            if key not in located and not gains.any():
                continue
            check_size(len(part.table), len(w))
            table, wanted = part.table @ gains, located.get(key)
            if key not in located:
                constant, drift = constant + table[0], drift + np.abs(table - table[0]).max(axis=0)
            elif wanted is None:
                tables[key] = table
            else:
                tables[key], spread = by_value(table, *wanted)
                drift = drift + spread
            if part.amounts is not None and part.wobble is not None:
                most = np.abs(part.wobble @ gains).sum(axis=0)
                drift = drift + part.amounts.max() * most
                if list(steps) == [key]:
                    relief = np.outer(part.amounts.max() - part.amounts, most)
        seen = [k for k in located if (np.ptp(tables[k], axis=0) > 4 * (drift + rounding)).any()]
        start = w @ self.start + bias
        found = [tables[key] for key in located]
        return Reading(constant, found, start, SLACK * drift, rounding, relief, seen)

    def _locate(self, step: int) -> tuple[int, tuple[NDArray[np.int64], int] | None]:
        """The part that ``step`` is, or is unnamed maps of, and its value for each of that's."""
        if step in self.parts:
            return step, None
        root, count = step, len(self.sets.values(step)) if self.sets.is_map(step) else 0
        places = np.arange(count)
        while root not in self.parts:
            if not self.sets.is_map(root) or root in self.sets.names:
                return step, None
            entries = self.sets.steps[root].detail.entries
            root, places = self.sets.args[root][0], np.append(places, UNDEFINED)[entries]
        return root, (places, count)

    def _measure(self) -> None:
        """``size`` bounds each row, and also the sum of the magnitudes of its terms."""
        real = np.abs(self.base)
        for part in self.parts.values():
            real[part.rows] += np.abs(part.table).max(axis=0)
            if part.amounts is not None and part.wobble is not None:
                real[part.rows] += part.amounts.max() * np.abs(part.wobble).sum(axis=0)
        noise = self.box + np.abs(self.generators).sum(axis=0)
        self.size = SLACK * (np.maximum(real, np.abs(self.start)) + noise)


def by_value(table: Array, places: NDArray[np.int64], count: int) -> tuple[Array, Array]:
    """One row of ``table`` for each of ``count`` values, and how far the others of it are off."""
    cases = np.flatnonzero(places != UNDEFINED)
    chosen = np.zeros(count, np.int64)
    chosen[places[cases]] = cases
    rows = table[chosen]
    return rows, np.abs(table[cases] - rows[places[cases]]).max(axis=0, initial=0.0)


def line_through(x: Array, y: Array) -> tuple[Array, Array, Array]:
    """(a, b, e): every row of ``y`` is within e of a + b·x, the rounding of that included."""
    low, high = x.argmin(), x.argmax()
    slope = (y[high] - y[low]) / (x[high] - x[low]) if x[high] > x[low] else np.zeros_like(y[low])
    offset = y[low] - slope * x[low]
    reach = np.abs(offset) + np.abs(slope) * np.abs(x).max()
    return offset, slope, np.abs(y - offset - np.outer(x, slope)).max(axis=0) + 2.0**-50 * reach
