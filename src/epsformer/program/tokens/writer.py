"""Adds steps to a token program, each once, and in the forms that have gadgets."""

import json
from collections.abc import Sequence
from typing import Any

import numpy as np

from epsformer.errors import EpsformerError
from epsformer.program.tokens import limits
from epsformer.program.tokens.details import REALS, UNDEFINED, Table
from epsformer.program.tokens.sets import INDICES, Sets
from epsformer.program.tokens.tables import tidy

ANALOGUE = (*REALS, "count")  # steps that a network holds as one number, with no code


class Writer:
    def __init__(self, sets: Sets) -> None:
        self.sets = sets
        self.compared: set[int] = set()  # by a selector, even one that makes no difference
        self._known: dict[Any, int] = {}

    def add(self, op: str, args: Sequence[int], detail: Any, name: str | None = None) -> int:
        if op == "selector":
            content = detail.entries.tobytes()
        elif op == "table":
            content = (repr(detail.values), detail.entries.tobytes())
        else:
            content = detail and json.dumps(detail.to_json())
        if (key := (op, tuple(args), name, content)) not in self._known:
            self._known[key] = self.sets.add(op, args, detail, name)
        return self._known[key]

    def table(self, args: Sequence[int], table: Table, name: str | None = None) -> int:
        """Unnamed maps merge into the map that reads them, and a named one absorbs any table."""
        sets = self.sets
        if len(args) == 2:
            (x, xs), (y, ys) = (sets.origin(arg, named=False) for arg in args)
            if x != y:
                return self.add("table", list(map(self.coded, args)), table, name)
            entries = np.where(np.minimum(xs, ys) == UNDEFINED, UNDEFINED, table.entries[xs, ys])
            args, table = [x], tidy(table.values, entries)
        root, places = sets.origin(args[0], named=False)
        entries = np.append(table.entries, UNDEFINED)[places]
        if name is not None and sets.op(root) == "table" and root not in sets.names:
            inner = np.append(entries, UNDEFINED)[sets.steps[root].detail.entries]
            args, table = sets.args[root], tidy(table.values, inner)
        else:
            args, table = [root], tidy(table.values, entries)
        if not table.values:
            raise EpsformerError(f"step {name or 'map'!r} is defined on no value")
        return self.add("table", args, table, name)

    def coded(self, index: int) -> int:
        """A step with the same values, of which a network can hold any code."""
        if self.sets.op(index) not in ANALOGUE:
            return index
        values = self.sets.values(index)
        return self.add("table", [index], Table(values, np.arange(len(values))))

    def as_number(self, index: int) -> int:
        """A step with the same values, which a network can hold as they are."""
        return self.coded(index) if self.sets.op(index) == "count" else index

    def pruned(self, output: int) -> tuple[Sets, int]:
        """The steps that are used, and the output's new place. A repeated name gets a number."""
        old, needed = self.sets, {output, *self.compared}
        for index in range(max(needed), INDICES, -1):
            if index in needed:
                needed.update(old.args[index])
        new = Sets(old.values(0), old.tokens, old.causal)
        places = {index: index for index in range(INDICES + 1)}
        taken = {"tokens", "indices", "logits"}
        for index in sorted(needed - places.keys()):
            if (name := old.names.get(index)) is not None:
                numbered = (
                    f"{name}_{k}" if k > 1 else name for k in range(1, 2 * limits.MAX_STEPS)
                )
                taken.add(name := next(text for text in numbered if text not in taken))
            step, args = old.steps[index], [places[arg] for arg in old.args[index]]
            places[index] = new.add(step.op, args, step.detail, name)
        return new, places[output]
