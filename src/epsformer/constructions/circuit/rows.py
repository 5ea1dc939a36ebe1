"""Gives a schedule its real rows, and so its weights, stages, labels and claims."""

from collections.abc import Iterator
from itertools import groupby
from typing import Any

import numpy as np
from numpy.typing import NDArray

from epsformer.constructions.blocks import Vector
from epsformer.constructions.circuit.netlist import CLEAR, Feed, Look, Row, Task
from epsformer.constructions.circuit.scheduling import Draft, Schedule
from epsformer.model.data import RowLabel, Stage
from epsformer.model.weights import Weights, shapes
from epsformer.text import clip

LONGEST_NAME = 200  # characters of a stage's name


class Assembly:
    """``rows`` maps each virtual row that is used to its real one."""

    def __init__(self, schedule: Schedule) -> None:
        self.schedule = schedule
        numbers = {home: row for row, home in enumerate(sorted(set(schedule.homes.values())))}
        self.rows = {row: numbers[home] for row, home in schedule.homes.items()}
        self._places: dict[Feed | Look, list[Any]] = {}
        for block, draft in enumerate(schedule.blocks):
            slots = iter(range(draft.units))
            for feed in draft.feeds:
                self._places[feed] = [block, *([next(slots) for _ in g] for g in feed.groups)]
            for head, looks in enumerate(draft.heads):
                channel = 0
                for look in looks:
                    self._places[look] = [block, head, channel]
                    channel += len(look.values)

    def resolved(self, claim: Any) -> Any:
        """``claim`` as plain JSON values."""
        if isinstance(claim, Row):
            return self.rows[claim]
        if isinstance(claim, Feed | Look):
            return self._places[claim]
        if isinstance(claim, dict):
            return {key: self.resolved(value) for key, value in claim.items()}
        return list(map(self.resolved, claim)) if isinstance(claim, list | tuple) else claim

    @np.errstate(over="ignore", under="ignore")
    def weights(self, dtype: str, *, causal: bool = False) -> Weights:
        """A weight beyond the range of ``dtype`` is infinite."""
        schedule, sizes = self.schedule, self.schedule.architecture
        assert sizes.heads and sizes.head_size and sizes.units
        lengths = schedule.netlist.tokens, schedule.width, schedule.depth, schedule.attention
        expected = shapes(*lengths, sizes.heads * sizes.head_size, sizes.units)
        w: dict[str, Any] = {name: np.zeros(shape, dtype) for name, shape in expected.items()}
        w["attn_block"] = np.flatnonzero([bool(draft.heads) for draft in schedule.blocks])
        for row, (values, _) in schedule.netlist.starts.items():
            w["pos"][:, self.rows[row]] = values
        for block, draft in enumerate(schedule.blocks):
            for feed in draft.feeds:
                self._put(w["b_2"][block], feed.bias)
            for slot, unit in enumerate(u for feed in draft.feeds for u in feed.units):
                self._put(w["w_1"][block, slot], unit.read)
                self._put(w["w_2"][block, :, slot], unit.write)
                w["b_1"][block, slot] = unit.bias
        for layer, block in enumerate(w["attn_block"].tolist()):
            for head, looks in enumerate(schedule.blocks[block].heads):
                for channel, score in enumerate(looks[0].scores, head * sizes.head_size):
                    self._put(w["w_q"][layer, channel], score.query)
                    self._put(w["w_k"][layer, channel], score.key)
                    w["b_q"][layer, channel] = score.bias
                carried = (value for look in looks for value in look.values)
                for channel, (read, write) in enumerate(carried, head * sizes.head_size):
                    self._put(w["w_v"][layer, channel], read)
                    self._put(w["w_o"][layer, channel], write)
        return Weights(**w, heads=sizes.heads, causal=causal)

    def labels(self) -> tuple[RowLabel, ...]:
        """A label for each write that changes what a row is called."""
        starts = self.schedule.netlist.starts
        every = [RowLabel(self.rows[row], 0, name) for row, (_, name) in starts.items()]
        for block, draft in enumerate(self.schedule.blocks):
            names = {self.rows[r]: name for part in _parts(draft) for r, name in part.rows.items()}
            every += (RowLabel(row, block + 1, name) for row, name in names.items())
        labels, current = [], dict[int, str]()
        for label in every:
            if current.get(label.row) != label.name:
                current[label.row] = label.name
                labels.append(label)
        return tuple(labels)

    def stages(self) -> tuple[Stage, ...]:
        """Runs of blocks that work on the same values. Clearing joins its neighbour."""
        work: list[tuple[Task, ...]] = []
        for draft in self.schedule.blocks:
            tasks = tuple(dict.fromkeys(p.task for p in _parts(draft) if p.task != CLEAR))
            work.append(tasks or (work[-1] if work else (("output", "Keep the input as it is."),)))
        stages: list[Stage] = []
        for tasks, run in groupby(work):
            names, purposes = (dict.fromkeys(words) for words in zip(*tasks, strict=True))
            start = stages[-1].stop if stages else 0
            name = clip(" | ".join(names), LONGEST_NAME)
            stages.append(Stage(name, start, start + len(list(run)), " ".join(purposes)))
        return tuple(stages)

    def _put(self, target: NDArray[Any], vector: Vector) -> None:
        for row, value in vector.items():
            target[self.rows[row]] = value


def _parts(draft: Draft) -> Iterator[Feed | Look]:
    """In the order in which they write."""
    yield from (look for looks in draft.heads for look in looks)
    yield from draft.feeds
