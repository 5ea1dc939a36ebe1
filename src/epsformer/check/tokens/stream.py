"""What is known of the residual stream, at every token of every sequence in the region.

At the start token it is ``start`` + noise. At any other it is

    base + Σ over parts of table[the value of the part's step at that token] + noise,

where noise = Σ ε·generator + ε·box, each ε being some number in [-1, 1], and each part may have
more of its own. The tables are worked out from the weights. No basis is special, so a rotated model
is checked like any other.
"""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from epsformer.check.tokens.parts import Part, by_value, check_size, largest_by_value
from epsformer.check.tokens.rounding import FLOOR, SLACK, Arithmetic, Array
from epsformer.errors import CheckError
from epsformer.program.tokens.details import REALS, UNDEFINED
from epsformer.program.tokens.sets import INDICES, TOKENS, Sets


@dataclass(frozen=True, eq=False)
class Reading:
    """w·z + bias is ``constant`` + Σ ``tables``[k][value of step k], or ``start``, ± ``error``.

    Of that error, ``drift`` comes from the stream and the rest from the read's own rounding.
    """

    constant: Array
    tables: list[Array]
    start: Array
    drift: Array
    rounding: Array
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
    """What a sublayer adds. Summing a row errs by ``gamma`` times the magnitudes of its terms.

    A rule either adds those magnitudes to ``reach``, or counts that error in its part's noise.
    """

    gamma: Array
    bias: Array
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

    def begin(self, w: Array, bias: Any = 0.0) -> Write:
        """A sublayer that adds multiples of the rows of ``w``, and ``bias``, in any order."""
        count = np.count_nonzero(w, axis=0) + (bias != 0)
        gamma = self.arithmetic.gamma(count + 4) * (count > 0)
        return Write(gamma, bias, *np.zeros((3, len(self.base))))

    def end(self, write: Write) -> None:
        bias = write.bias
        rounding = write.gamma * (write.reach + np.abs(bias) + self.size)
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
        constant = w @ self.base + bias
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
                drift = drift + spread.max(axis=0)
            drift = drift + part.noise(gains).max(axis=0)
        seen = [k for k in located if (np.ptp(tables[k], axis=0) > 4 * (drift + rounding)).any()]
        start = w @ self.start + bias
        found = [tables[key] for key in located]
        return Reading(constant, found, start, SLACK * drift, rounding, seen)

    def read_by_value(self, w: Array, bias: Any, steps: Sequence[int]) -> tuple[Reading, Array]:
        """Of one step or none, with a smaller error for each value, and then for the start token.

        A part adds its own noise, and terms to round, only as far as each value has them.
        """
        reading = self.read(w, bias, steps)
        errors = np.tile(reading.error, (len(reading.table) + 1, 1))
        for key, wanted in map(self._locate, steps):
            if (part := self.parts.get(key)) is not None:
                noise = part.noise(self.arithmetic.effective(w)[:, part.rows].T)
                rates = np.abs(w[:, part.rows].T) * self.arithmetic.rate(w, bias)
                own = noise + np.abs(part.table) @ rates
                errors[-1] -= noise.max(axis=0)
                errors[:-1] -= noise.max(axis=0) + np.abs(part.table).max(axis=0) @ rates
                errors[:-1] += own if wanted is None else largest_by_value(own, *wanted)
        return reading, errors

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
            real[part.rows] += part.size
        noise = self.box + np.abs(self.generators).sum(axis=0)
        self.size = SLACK * (np.maximum(real, np.abs(self.start)) + noise)
