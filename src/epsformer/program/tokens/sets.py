"""What follows from a token program's steps alone: the values that each can take, and doubts."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from epsformer.errors import EpsformerError
from epsformer.program.form import Form
from epsformer.program.steps import OWN, PAIR, Step
from epsformer.program.tokens import limits
from epsformer.program.tokens.details import COPIES, REALS, UNDEFINED, Vocabulary
from epsformer.program.tokens.means import means
from epsformer.program.tokens.values import Value, identity, number, numbers

TOKENS, INDICES = 0, 1  # the first two steps of every program
_WORDS = {"table": "map", "count": "selector_width", "average": "mean"}


class _Reach(NamedTuple):
    """How many tokens a selector takes at most, and whether always itself, or the first."""

    most: int
    itself: bool
    first: bool


class Sets:
    """Steps are only ever added. A set holds every value that its step can take."""

    def __init__(self, vocab: tuple[Value, ...], tokens: int, causal: bool) -> None:
        self.tokens, self.causal = tokens, causal
        self.steps: list[Step] = []
        self.args: list[tuple[int, ...]] = []
        self.names: dict[int, str] = {}  # the user's
        self._values: dict[int, tuple[Value, ...]] = {}
        self._numbers: dict[int, NDArray[np.float64]] = {}
        self._spans: dict[int, tuple[float, float]] = {}
        self._reach: dict[int, _Reach] = {}
        self._entries = 0
        self.add("tokens", (), Vocabulary(vocab))
        self.add("indices", (), None)

    def add(self, op: str, args: Sequence[int], detail: Any, name: str | None = None) -> int:
        index = len(self.steps)
        if index == limits.MAX_STEPS:
            raise EpsformerError(f"a token program may have at most {limits.MAX_STEPS:,} steps")
        kind = PAIR if op == "selector" else OWN
        self.steps.append(Step(op, tuple(map(Form.of, args)), detail, kind=kind))
        self.args.append(tuple(args))
        if name is not None:
            self.names[index] = name
        if op in ("table", "selector"):
            self._entries += detail.entries.size
            what = "entries in the tables up to it"
            limits.check_size(repr(self.name(index)), what, self._entries, limits.MAX_ENTRIES)
        if op in REALS:
            self._spans[index] = self._span(index)
        elif op == "selector":
            self._reach[index] = self._reach_of(index)
        else:
            self.values(index)
        return index

    def op(self, index: int) -> str:
        return self.steps[index].op

    def name(self, index: int) -> str:
        """The user's name, or else one that no other step has."""
        if index in self.names:
            return self.names[index]
        op = self.op(index)
        name = op if index <= INDICES else f"{_WORDS.get(op, op)}_{index}"
        while name in self.names.values():
            name += "_"
        return name

    def selectors(self, index: int) -> tuple[int, ...]:
        return self.args[index][self.op(index) != "count" :]

    def values(self, index: int) -> tuple[Value, ...]:
        """Raises `TooLarge` for a mean, or a linear function of one, with too many."""
        waiting = [index]
        while index not in self._values:
            missing = [a for a in self.args[waiting[-1]] if self.op(a) in REALS]
            if missing := [a for a in missing if a not in self._values]:
                waiting.append(missing[0])
            else:
                step = waiting.pop()
                self._values[step] = self._infer(step)
        return self._values[index]

    def numbers(self, index: int) -> NDArray[np.float64]:
        """The values as floats, with NaN for those that are no numbers."""
        if index not in self._numbers:
            self._numbers[index] = numbers(self.values(index))
        return self._numbers[index]

    def span(self, index: int) -> tuple[float, float]:
        """Bounds on those of a step's values that are numbers."""
        if index in self._spans:
            return self._spans[index]
        known = self.numbers(index)[~np.isnan(self.numbers(index))]
        return (float(known.min()), float(known.max())) if known.size else (0.0, 0.0)

    def origin(self, index: int, *, named: bool = True) -> tuple[int, NDArray[np.int64]]:
        """The step that ``index`` is a chain of maps of, and its place for each of that one's.

        Without ``named``, the chain stops at a step that the user has named.
        """
        places = np.arange(len(self.values(index)))
        while self.is_map(index) and (named or index not in self.names):
            entries = self.steps[index].detail.entries
            index, places = self.args[index][0], np.append(places, UNDEFINED)[entries]
        return index, places

    def is_map(self, index: int) -> bool:
        return self.op(index) == "table" and len(self.args[index]) == 1

    def most_selected(self, index: int) -> int:
        """A bound on the number of tokens that step ``index`` selects."""
        return min((self._reach[s].most for s in self.selectors(index)), default=self.tokens)

    def never_empty(self, index: int) -> bool:
        """Whether every token is shown to select itself, or every token the first one."""
        reaches = [self._reach[selector] for selector in self.selectors(index)]
        return all(r.itself for r in reaches) or all(r.first for r in reaches)

    def is_doubtful(self, index: int) -> bool:
        """Whether the step might be undefined on some sequence."""
        step, args = self.steps[index], self.args[index]
        if step.op in ("table", "selector"):
            return bool(step.detail.entries.min() == UNDEFINED)
        if step.op == "average":
            no_default = np.isnan(number(step.detail.value)) and not self.never_empty(index)
            return no_default or not self.is_numeric(args[0])
        if step.op != "aggregate" or self.most_selected(index) <= 1:
            return False
        source, places = self.origin(args[0])
        for selector in self.selectors(index):
            if (chosen := self._by_origin(selector, source)) is not None:
                some = places[chosen.argmax(axis=1)]
                if not (chosen & (places != some[:, None])).any():
                    return False
        return len(self.values(args[0])) > 1

    def is_numeric(self, index: int) -> bool:
        return self.op(index) in REALS or not np.isnan(self.numbers(index)).any()

    def _by_origin(self, selector: int, wanted: int) -> NDArray[np.bool_] | None:
        """Which values of step ``wanted`` each query takes, if the key is a map of that step."""
        root, keys = self.origin(self.args[selector][0])
        entries = self.steps[selector].detail.entries
        if root != wanted or len(entries) * len(keys) > limits.MAX_PAIRS:
            return None
        return np.take(entries == 1, keys, axis=1) & (keys != UNDEFINED)

    def _reach_of(self, selector: int) -> _Reach:
        entries, chosen = self.steps[selector].detail.entries, self._by_origin(selector, INDICES)
        (key, keys), (query, queries) = map(self.origin, self.args[selector])
        return _Reach(
            most=self.tokens if chosen is None else int(np.count_nonzero(chosen, axis=1).max()),
            itself=key == query and bool(entries[queries, keys].all()),
            first=key == INDICES and bool(entries[:, keys[0]].all()),
        )

    def _defaults(self, index: int) -> list[Value]:
        return [] if self.never_empty(index) else [self.steps[index].detail.value]

    def _span(self, index: int) -> tuple[float, float]:
        step, args = self.steps[index], self.args[index]
        if step.op == "average":
            ends = [*self.span(args[0]), *numbers(self._defaults(index))]
            lo, hi = float(np.nanmin(ends)), float(np.nanmax(ends))
            size = max(abs(lo), abs(hi))
        else:
            pairs = zip(step.detail.factors, map(self.span, args), strict=True)
            terms = [sorted((a * lo, a * hi)) for a, (lo, hi) in pairs]
            lo, hi = (sum(end) + step.detail.constant for end in zip(*terms, strict=True))
            size = sum(max(-a, b) for a, b in terms) + abs(step.detail.constant)
        if not size < 1e100:
            raise EpsformerError(f"step {self.name(index)!r} may exceed 1e100, which is the limit")
        return lo - size * 2.0**-36, hi + size * 2.0**-36  # which covers all rounding

    def _infer(self, index: int) -> tuple[Value, ...]:
        step, args, name = self.steps[index], self.args[index], repr(self.name(index))
        if step.op in ("tokens", "table"):
            return step.detail.values
        if step.op == "indices":
            return tuple(range(self.tokens))
        if step.op == "count":
            most = self.most_selected(index)
            return tuple(range(min(self.never_empty(index), most), most + 1))
        if step.op in COPIES:
            every = (*self.values(args[0]), *self._defaults(index))
            return tuple({identity(value): value for value in every}.values())
        if step.op == "average":
            most = self.most_selected(index)
            return means(name, self.values(args[0]), self._defaults(index), most)
        operands = [self.numbers(arg) for arg in args]
        pairs = int(np.prod([len(operand) for operand in operands]))
        limits.check_size(name, "pairs of operands", pairs, limits.MAX_CALLS)
        results = np.unique(step.detail(*np.ix_(*operands)))
        limits.check_size(name, "values", len(results), limits.MAX_VALUES)
        return tuple(results.tolist())
