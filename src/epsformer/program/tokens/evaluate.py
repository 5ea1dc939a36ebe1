"""Runs a token program's tables on one sequence. This is what a certificate speaks of."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from epsformer.program.tokens.details import REALS, UNDEFINED
from epsformer.program.tokens.sets import Sets
from epsformer.program.tokens.values import Value, identity, number


class Run:
    """``undefined`` is the first step that is, or None. Only the steps before it have results."""

    def __init__(self, sets: Sets, ids: NDArray[np.int64]) -> None:
        self._sets, self._ids, n = sets, ids, len(ids)
        self._visible = np.tri(n, dtype=bool) if sets.causal else np.ones((n, n), bool)
        self.results: list[NDArray[Any]] = []  # floats for means, and else places in the set
        self.undefined: int | None = None
        for index in range(len(sets.steps)):
            result = self._step(index)
            if np.isnan(result).any() if sets.op(index) in REALS else result.min() == UNDEFINED:
                self.undefined = index
                break
            self.results.append(result)

    def values(self, index: int) -> list[Value]:
        result = self.results[index].tolist()
        if self._sets.op(index) in REALS:
            return result
        return [self._sets.values(index)[place] for place in result]

    def _places(self, index: int) -> NDArray[np.int64]:
        if self._sets.op(index) in REALS:
            return np.searchsorted(self._sets.numbers(index), self.results[index])
        return self.results[index]

    def _numbers(self, index: int) -> NDArray[np.float64]:
        if self._sets.op(index) in REALS:
            return self.results[index]
        return self._sets.numbers(index)[self.results[index]]

    def _step(self, index: int) -> NDArray[Any]:
        step, args = self._sets.steps[index], self._sets.args[index]
        match step.op:
            case "tokens":
                return self._ids
            case "indices":
                return np.arange(len(self._ids))
            case "table":
                return step.detail.entries[tuple(map(self._places, args))]
            case "linear":
                return step.detail(*map(self._numbers, args))
            case "selector":
                keys, queries = map(self._places, args)
                return step.detail.entries[queries[:, None], keys] * self._visible
        chosen = self._visible.copy()
        for selector in self._sets.selectors(index):
            chosen &= self.results[selector] == 1
        count = chosen.sum(axis=1)
        if step.op == "count":
            return count - self._sets.values(index)[0]
        if step.op == "average":
            sums = np.cumsum(np.where(chosen, self._numbers(args[0]), 0.0), axis=1)[:, -1]
            return np.where(count > 0, sums / np.maximum(count, 1), number(step.detail.value))
        places = self._places(args[0])  # the same in this step's set, which may add the default
        last = step.op == "last"
        picked = places[-1 - chosen[:, ::-1].argmax(axis=1) if last else chosen.argmax(axis=1)]
        if step.op == "aggregate":
            picked = np.where((chosen & (places != picked[:, None])).any(axis=1), UNDEFINED, picked)
        return picked if count.all() else np.where(count, picked, default_place(self._sets, index))


def default_place(sets: Sets, index: int) -> int:
    """Where the default of a step that may select nothing stands among its values."""
    wanted = identity(sets.steps[index].detail.value)
    return next(k for k, value in enumerate(sets.values(index)) if identity(value) == wanted)
