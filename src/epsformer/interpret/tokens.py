"""The variables of a token model, and what its program makes of a swap."""

from collections.abc import Collection
from typing import Any

import numpy as np
from numpy.typing import NDArray

from epsformer.check import tokens as checked
from epsformer.interpret.variable import Patch, Variable, hook_after
from epsformer.model.data import ModelData
from epsformer.program.tokens.details import REALS
from epsformer.program.tokens.evaluate import Run
from epsformer.program.tokens.sets import Sets


def token_variables(data: ModelData) -> dict[str, Variable]:
    """Each has a subspace of its own, so a swap replaces the stream's projection on it."""
    found = checked.variables(data)[:-1]
    names = {variable.name for variable in found}
    return {variable.name: _variable(variable, names) for variable in found}


def _variable(found: checked.Variable, names: Collection[str]) -> Variable:
    makers = {f"a{block}.h{head}": 2 * block for block, head in found.heads}
    makers |= {f"m{block}": 2 * block + 1 for block, _ in found.units}
    time = max(makers.values(), default=-1)
    return Variable(
        name=found.name,
        named=found.named,
        time=time,
        hook=hook_after(time, alone=True),
        directions=found.directions,
        components=tuple(makers) or ("input",),
        parents=tuple(name for name in found.parents if name in names),
        patches=(Patch(time, found.directions, found.directions),),
        coded=found,
    )


class Beyond(Exception):
    """A step has left the set of values that was worked out for it. The message names it."""


class Swapped(Run):
    """A run in which the steps of ``given`` have those results."""

    def __init__(self, sets: Sets, ids: NDArray[np.int64], given: dict[int, NDArray[Any]]) -> None:
        self._given = given
        super().__init__(sets, ids)

    def _places(self, index: int) -> NDArray[np.int64]:
        places = super()._places(index)
        if self._sets.op(index) in REALS:
            listed = self._sets.numbers(index)
            if (listed[np.minimum(places, len(listed) - 1)] != self.results[index]).any():
                raise Beyond(repr(self._sets.name(index)))
        return places

    def _step(self, index: int) -> NDArray[Any]:
        if index in self._given:
            return self._given[index]
        sets = self._sets
        try:
            result = super()._step(index)
        except StopIteration:  # it selects nothing, so it needs a default that its set lacks
            raise Beyond(repr(sets.name(index))) from None
        if sets.op(index) == "count" and not 0 <= result.min() <= result.max() < len(
            sets.values(index)
        ):
            raise Beyond(repr(sets.name(index)))
        return result
