"""A token program with its vocabulary: what a token model is asked to compute."""

from collections import Counter
from collections.abc import Iterable
from functools import cached_property
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import NDArray

from epsformer.errors import EpsformerError
from epsformer.program import storage
from epsformer.program.form import Form
from epsformer.program.listing import listing
from epsformer.program.steps import Program
from epsformer.program.tokens import limits
from epsformer.program.tokens.evaluate import Run
from epsformer.program.tokens.sets import TOKENS, Sets
from epsformer.program.tokens.values import Value, identity, is_nan, plain, shown
from epsformer.text import counted
from epsformer.text import listing as listed


class TokenProgram:
    """Step ``output`` of ``sets``, on every sequence of 1 to ``tokens`` tokens.

    A token's id is its place in ``vocab``. The start token's comes after them all.
    """

    def __init__(self, sets: Sets, output: int, numerical: bool) -> None:
        self.sets, self.output, self.numerical = sets, output, numerical
        self.vocab, self.tokens, self.causal = sets.values(TOKENS), sets.tokens, sets.causal
        self.start = len(self.vocab)
        self.spaced = any(len(str(token)) != 1 for token in self.vocab)
        self._ids = {token: place for place, token in enumerate(self.vocab)}
        self._words = {str(token): place for place, token in enumerate(self.vocab)}
        results = () if numerical else sets.values(output)
        limits.check_size(
            repr(self.name), "values to output", len(results), limits.MAX_VOCABULARY + 1
        )
        known = set(map(identity, (*self.vocab, None)))
        self.generates = self.causal and not numerical and known >= set(map(identity, results))
        self.labels: tuple[Value, ...] = (*self.vocab, None) if self.generates else results
        self.outputs = len(self.labels) or 1

    @property
    def name(self) -> str:
        """That of the output, or of the count or mean that it spells out."""
        sets, index = self.sets, self.output
        unnamed = index not in sets.names and sets.is_map(index)
        if unnamed and (source := sets.args[index][0]) in sets.names:
            entries = sets.steps[index].detail.entries
            if np.array_equal(entries, np.arange(len(entries))) and sets.values(
                source
            ) == sets.values(index):
                return sets.name(source)
        return sets.name(index)

    @cached_property
    def program(self) -> Program:
        steps = tuple(self.sets.steps)
        return Program(
            tokens=self.tokens,
            steps=steps,
            live=len(steps),
            needed=len(steps),
            outputs=(Form.of(self.output),),
            names=tuple((name, Form.of(index)) for index, name in self.sets.names.items()),
        )

    @cached_property
    def doubts(self) -> tuple[str, ...]:
        """The steps that are not shown to be defined on every sequence."""
        every = range(len(self.sets.steps))
        return tuple(map(self.sets.name, filter(self.sets.is_doubtful, every)))

    @property
    def region(self) -> str:
        lengths = f"1 to {self.tokens:,} tokens" if self.tokens > 1 else "1 token"
        every = f"every sequence of {lengths} from a vocabulary of {self.start:,}"
        if not self.doubts:
            return every
        verb = "is" if len(self.doubts) == 1 else "are"
        return f"{every} on which {', '.join(map(repr, self.doubts))} {verb} defined"

    def ids(self, sequence: Any) -> NDArray[np.int64]:
        """The start token's id, and then those of a list of tokens or of a text.

        A text is read by characters if every token is one, and otherwise split at white space.
        """
        known: dict[Any, int] = self._ids
        if isinstance(sequence, str):
            known, text = self._words, sequence
            sequence = text.split() if self.spaced else text
            if not self.spaced and " " not in known and set(map(len, text.split())) == {1}:
                sequence = text.split()
        if not isinstance(sequence, Iterable):
            raise EpsformerError(f"expected a sequence of tokens, got {shown(sequence)}")
        items = list(sequence.tolist() if isinstance(sequence, np.ndarray) else sequence)
        if not 1 <= len(items) <= self.tokens:
            raise EpsformerError(
                f"the model takes 1 to {counted(self.tokens, 'token')}, got {len(items):,}"
            )
        ids = [self.start]
        for place, token in enumerate(items):
            try:
                ids.append(known[token])
            except (KeyError, TypeError):
                raise EpsformerError(
                    f"unknown token {shown(token)} at position {place}; "
                    f"the vocabulary is {listed(map(shown, self.vocab))}"
                ) from None
        return np.array(ids, np.int64)

    def decode(self, logits: NDArray[Any]) -> list[Value]:
        """The outputs that the logits (n, outputs) of n tokens stand for."""
        if self.numerical:
            return list(logits[:, 0].tolist())
        return [self.labels[place] for place in logits.argmax(axis=-1).tolist()]

    def undefined(self, ids: NDArray[np.int64]) -> str | None:
        """The first step that is undefined on the sequence, if any. ``ids`` starts as in `ids`."""
        step = Run(self.sets, np.asarray(ids)[1:]).undefined if self.doubts else None
        return None if step is None else self.sets.name(step)

    def evaluate(self, ids: NDArray[np.int64]) -> dict[str, list[Value]]:
        """Each step's values by the tables, up to the first step that is undefined."""
        run, sets = Run(self.sets, np.asarray(ids)[1:]), self.sets
        steps = (index for index in range(len(run.results)) if sets.op(index) != "selector")
        return {sets.name(index): run.values(index) for index in steps}

    def listing(self) -> str:
        return "\n".join(listing(self.program))

    def to_json(self) -> dict[str, Any]:
        return storage.to_json(self.program, whole=True) | {
            "names": [[index, name] for index, name in self.sets.names.items()],
            "tokens": self.tokens,
            "causal": self.causal,
            "numerical": self.numerical,
        }

    @staticmethod
    def from_json(stored: Any) -> "TokenProgram":
        """The inverse of `to_json`, for input that is not trusted."""
        from epsformer.program.tokens.reading import read

        return read(stored)


def checked_length(tokens: Any) -> int:
    if (
        isinstance(tokens, bool)
        or not isinstance(tokens, Integral)
        or not 1 <= int(tokens) <= limits.MAX_LENGTH
    ):
        raise EpsformerError(
            f"tokens must be a whole number from 1 to {limits.MAX_LENGTH:,}, got {shown(tokens)}"
        )
    return int(tokens)


def checked_vocabulary(vocab: Any) -> tuple[Value, ...]:
    if not isinstance(vocab, Iterable):
        raise EpsformerError(f"vocab must be a string or a list of tokens, got {shown(vocab)}")
    tokens = tuple(plain(t) for t, _ in zip(vocab, range(limits.MAX_VOCABULARY + 1), strict=False))
    if not 1 <= len(tokens) <= limits.MAX_VOCABULARY:
        raise EpsformerError(f"vocab must have from 1 to {limits.MAX_VOCABULARY:,} tokens")
    for token in tokens:
        if token is None or isinstance(token, tuple) or is_nan(token) or token == "":
            raise EpsformerError(f"a token must be a string or a number, got {shown(token)}")
    for spelling in (tokens, map(str, tokens)):
        token, times = Counter(spelling).most_common(1)[0]
        if times > 1:
            raise EpsformerError(f"vocab has the token {shown(token)} more than once")
    return tokens
