"""The variables of a circuit, from the affine forms of rows that the checker shows to hold them.

A variable is a step of the program, or something that the user has named. That is an affine form
of steps for each number that a token holds of it, its *lanes*.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from epsformer.check.circuit import inspect
from epsformer.interpret.holdings import Holdings, direction, time_of
from epsformer.interpret.variable import Variable, hook_after
from epsformer.model.data import ModelData
from epsformer.numeric.rational import nearest
from epsformer.program.form import Form
from epsformer.program.naming import Names
from epsformer.program.steps import Program

_LANE = re.compile(r"(.*)\[\d+\]", re.DOTALL)


@dataclass(frozen=True, eq=False)
class Entry:
    """``whole`` is the user's name for it, or for the array that it is one lane of."""

    name: str
    lanes: tuple[Form, ...]
    whole: str | None = None


class Numbers:
    """``entries`` says what each of ``variables`` is in ``program``."""

    def __init__(self, data: ModelData) -> None:
        self.program, found = inspect(data)
        self._holdings = Holdings(self.program, found)
        self._names = Names(self.program)
        self.input = self._names.input
        self._owners: dict[int, str] = {}  # step -> the variable that it is, or is a lane of
        self._given: dict[object, str] = {}  # the direction of a user's lane -> its variable
        self.entries = {entry.name: entry for entry in self._entries()}
        made = sorted(map(self._variable, self.entries.values()), key=lambda v: v.time)
        self.variables = {variable.name: variable for variable in made}

    def is_kept(self, name: str) -> bool:
        """Whether the user marked it with ``named``."""
        graph = self.program.graph
        return graph is not None and any(n.kept and n.text == name for n in graph.names)

    def _entries(self) -> Iterator[Entry]:
        holdings = self._holdings
        for whole, lanes in _arrays(self.program, self._names.input).items():
            lanes = {text: form for text, form in lanes.items() if holdings.place([form])}
            together = holdings.place(list(lanes.values()))
            parts = [(whole, lanes.values())] if together else [(t, [f]) for t, f in lanes.items()]
            for name, forms in parts:
                for form in forms:
                    self._given.setdefault(direction(form), name)
                    if form == Form.of(step := next(iter(form.terms))):
                        self._owners.setdefault(step, name)
                yield Entry(name, tuple(forms), whole)
        for step, name in enumerate(self._names.steps):
            if step not in self._owners and holdings.place([Form.of(step)]):
                self._owners[step] = name
                yield Entry(name, (Form.of(step),))

    def _variable(self, entry: Entry) -> Variable:
        holdings = self._holdings
        forms = holdings.place(entry.lanes)
        time = max(map(time_of, forms))
        steps = sorted({step for lane in entry.lanes for step in lane.terms})
        own = [step for step in steps if self._owners.get(step) == entry.name]
        parents = [name for step in own for name in self._operands(step)]
        parents += self._variables_of(steps)
        return Variable(
            name=entry.name,
            named=entry.whole not in (None, self._names.input),
            time=time,
            hook=hook_after(time, alone=holdings.is_fresh(forms, time)),
            directions=holdings.vectors(forms),
            offset=np.array([nearest(form.constant) for form in forms]),
            components=holdings.makers(steps),
            parents=tuple(name for name in dict.fromkeys(parents) if name != entry.name),
            patches=holdings.patches(entry.lanes),
        )

    def _operands(self, step: int) -> Iterator[str]:
        for arg in self.program.steps[step].args:
            given = self._given.get(direction(arg))
            yield from [given] if given else self._variables_of(arg.terms)

    def _variables_of(self, steps: Iterable[int]) -> Sequence[str]:
        return [self._owners[step] for step in steps if step in self._owners]


def _arrays(program: Program, entry: str) -> dict[str, dict[str, Form]]:
    """The input and each array that the user has named, lane by lane."""
    assert program.graph is not None
    texts = {name.text for name in program.graph.names}
    inputs = [(s.detail, k) for k, s in enumerate(program.steps[: program.live]) if s.op == "input"]
    arrays: dict[str, dict[str, Form]] = defaultdict(dict)
    arrays[entry] = {f"{entry}[{feature}]": Form.of(step) for feature, step in sorted(inputs)}
    for text, form in program.names:
        lane = None if text in texts else _LANE.fullmatch(text)
        arrays[lane[1] if lane else text][text] = form
    return arrays
