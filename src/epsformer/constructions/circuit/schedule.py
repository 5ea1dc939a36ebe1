"""Hands out residual rows, and packs units and heads into the earliest block that can take them."""

from collections import deque
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby
from typing import Any

import numpy as np

from epsformer.constructions.blocks import Block, Head, Unit
from epsformer.constructions.builder import Builder
from epsformer.model.data import RowLabel, Stage
from epsformer.model.weights import HEADS, TENSOR_NAMES, UNITS, Weights
from epsformer.numeric.rational import Q, nearest
from epsformer.program.form import Form

SCRATCH_ROWS = 14  # beyond this many, a used row is cleared rather than a new one added

Task = tuple[str, str]
"""A stage's name and purpose."""

Claim = dict[str, Any]

_CLEARING: Task = ("clear", "Set used rows back to 0, so that they can be used again.")


def floats(form: Form) -> dict[int, float]:
    """The weights that read ``form``, whose variables are rows."""
    return {row: nearest(coefficient) for row, coefficient in form.terms.items()}


def ramp(form: Form, sign: int, knot: Q, write: Mapping[int, float]) -> Unit:
    """The unit relu(sign · (form - knot))."""
    turned = form.shifted(-knot).scaled(Q(sign))
    return Unit(floats(turned), nearest(turned.constant), write)


@dataclass
class _Draft:
    units: list[Unit] = field(default_factory=list)
    heads: list[Head] = field(default_factory=list)
    bias: dict[int, float] = field(default_factory=dict)
    tasks: dict[Task, None] = field(default_factory=dict)


class Schedule:
    """Time counts sublayers: block b attends at time 2b and feeds forward at time 2b + 1."""

    def __init__(self, tokens: int, reserved: int, dtype: str) -> None:
        self.tokens, self.dtype = tokens, dtype
        self.task: Task = _CLEARING
        self.subject = ""  # the value being built, for the labels of rows that help with it
        self.labels: list[RowLabel] = []
        self._drafts = [_Draft()]
        self._positions: dict[int, list[float]] = {}
        self._reserved = reserved
        self._written = [-1] * reserved
        self._read = [-1] * reserved
        self._used: deque[int] = deque()

    @property
    def width(self) -> int:
        return len(self._written)

    @property
    def depth(self) -> int:
        return len(self._drafts)

    @property
    def attention(self) -> int:
        return sum(bool(draft.heads) for draft in self._drafts)

    def take(self) -> int:
        """A row that holds 0."""
        if self._used and self.width - len(self._positions) >= self._reserved + SCRATCH_ROWS:
            self.clear(row := self._used.popleft())
            return row
        return self._new_row()

    def take_position(self, values: Iterable[Q]) -> int:
        """A row that the positional encoding fills with ``values``."""
        self._positions[row := self._new_row()] = list(map(nearest, values))
        return row

    def release(self, *rows: int) -> None:
        """Nothing later reads these rows."""
        self._used.extend(row for row in rows if row >= self._reserved)

    def clear(self, row: int) -> None:
        """z - relu(z) + relu(-z) is 0 in any arithmetic."""
        task, self.task = self.task, _CLEARING
        self.feed([[Unit({row: sign}, 0, {row: -sign}) for sign in (1, -1)]], [row])
        self.label(row, "0")
        self.task = task

    def label(self, row: int, name: str) -> None:
        """Say what ``row`` holds from its latest write on."""
        self.labels.append(RowLabel(row, self._written[row] // 2 + 1, name))

    def feed(
        self,
        groups: Sequence[Sequence[Unit]],
        rows: Sequence[int],
        bias: Mapping[int, float] | None = None,
    ) -> list[Any]:
        """Put the units in one block, as its only writers of ``rows``. Returns the claim's move."""
        units = [unit for group in groups for unit in group]
        reads = {row for unit in units for row in unit.read}
        block = self._earliest(reads, rows) // 2
        while len(self._draft(block).units) + len(units) > UNITS:
            block += 1
        draft = self._occupy(2 * block + 1, reads, rows)
        slots = iter(range(len(draft.units), UNITS))
        draft.units += units
        draft.bias.update(bias or {})
        return [block, *([next(slots) for _ in group] for group in groups)]

    def attend(self, key: Form, sharpness: float, value: Form, row: int) -> Claim:
        """Place a head whose query is ``sharpness`` for every token."""
        reads = {*key.terms, *value.terms}
        block = (self._earliest(reads, [row]) + 1) // 2
        while len(self._draft(block).heads) == HEADS:
            block += 1
        heads = self._occupy(2 * block, reads, [row]).heads
        heads.append(
            Head(query={}, bias=sharpness, key=floats(key), value=floats(value), write={row: 1})
        )
        return {"block": block, "head": len(heads) - 1, "row": row}

    def weights(self) -> Weights:
        builder = Builder(self.tokens, self.width)
        for draft in self._drafts:
            builder.add(Block(units=tuple(draft.units), heads=tuple(draft.heads), bias=draft.bias))
        wide = builder.weights()
        for row, values in self._positions.items():
            wide.pos[:, row] = values
        with np.errstate(over="ignore"):
            arrays = {name: getattr(wide, name).astype(self.dtype) for name in TENSOR_NAMES}
        if not all(np.isfinite(array).all() for array in arrays.values()):
            raise OverflowError(f"a weight exceeds the largest {self.dtype}")
        return replace(wide, **arrays | {"attn_block": wide.attn_block})  # type: ignore[arg-type]

    def stages(self) -> tuple[Stage, ...]:
        """Runs of blocks that work on the same sub-expressions. Clearing joins its neighbour."""
        work: list[tuple[Task, ...]] = []
        for draft in self._drafts:
            tasks = tuple(task for task in draft.tasks if task != _CLEARING)
            work.append(tasks or (work[-1] if work else (("output", "Keep the input as it is."),)))
        stages: list[Stage] = []
        for tasks, run in groupby(work):
            names, purposes = (dict.fromkeys(words) for words in zip(*tasks, strict=True))
            start = stages[-1].stop if stages else 0
            stop = start + len(list(run))
            stages.append(Stage(" | ".join(names), start, stop, " ".join(purposes)))
        return tuple(stages)

    def _new_row(self) -> int:
        self._written.append(-1)
        self._read.append(-1)
        return self.width - 1

    def _earliest(self, reads: Iterable[int], writes: Sequence[int]) -> int:
        """A sublayer reads before it writes, so it may overwrite a row that it also reads."""
        after_writes = (self._written[row] + 1 for row in (*reads, *writes))
        return max(0, *after_writes, *(self._read[row] for row in writes))

    def _draft(self, block: int) -> _Draft:
        while block >= self.depth:
            self._drafts.append(_Draft())
        return self._drafts[block]

    def _occupy(self, time: int, reads: Iterable[int], writes: Sequence[int]) -> _Draft:
        for row in reads:
            self._read[row] = max(self._read[row], time)
        for row in writes:
            self._written[row] = time
        self._drafts[time // 2].tasks[self.task] = None
        return self._drafts[time // 2]
