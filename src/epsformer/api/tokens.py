"""Running a token model: from tokens to their numbers, through the weights, and back."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from epsformer.api.running import Runner
from epsformer.api.trace import Trace, record
from epsformer.errors import EpsformerError, warn
from epsformer.model.data import ModelData
from epsformer.problem.limits import MAX_CALLS
from epsformer.problem.values import shown, whole_number
from epsformer.text import counted

Ids = NDArray[np.int64]  # the numbers of a sequence's tokens, after that of the start token

_PIECE_VALUES = 2**20


class TokenRunner:
    """Refuses what a token model cannot read, and warns, once, of what its program leaves open.

    ``place`` gives the words for the sequence of a batch with a given index.
    """

    def __init__(self, data: ModelData, place: Callable[[int], str] = "sequence {}".format) -> None:
        weights, program = data.weights, data.problem.token_program
        assert program is not None and weights.embed is not None and weights.unembed is not None
        self._data, self._program, self._place = data, program, place
        self._embed, self._unembed = weights.embed, weights.unembed
        self._stream = Runner(data, outputs=weights.width)
        self._texts = frozenset(map(str, program.vocab))
        self._watching = True

    def __call__(self, x: object, runtime: str) -> list[Any]:
        """A value for each token or, for a batch, a list of those for each sequence."""
        batch, single = self.accept(x)
        results = self.outputs(batch, runtime)
        return results[0] if single else results

    def accept(self, x: Any) -> tuple[list[Ids], bool]:
        """The sequences in x, and whether it was a single one."""
        if hasattr(x, "tolist"):
            x = x.tolist()
        if not (isinstance(x, list | tuple) and any(map(self._is_sequence, x))):
            return [self._watched(self._program.ids(x), "the sequence")], True
        return self.accept_all(x), False

    def accept_all(self, sequences: Sequence[Any]) -> list[Ids]:
        """The numbers of each of ``sequences``."""
        batch = []
        for index, sequence in enumerate(sequences):
            try:
                ids = self._program.ids(sequence)
            except EpsformerError as error:
                raise EpsformerError(f"{self._place(index)}: {error}") from None
            batch.append(self._watched(ids, self._place(index)))
        return batch

    def outputs(self, batch: Sequence[Ids], runtime: str) -> list[list[Any]]:
        """Sequences of one length run together, as padding would change their outputs."""
        by_length = defaultdict(list)
        for index, ids in enumerate(batch):
            by_length[len(ids)].append(index)
        results: list[list[Any]] = [[]] * len(batch)
        for length, indices in by_length.items():
            step = max(1, _PIECE_VALUES // (length * max(self._unembed.shape)))
            for start in range(0, len(indices), step):
                piece = indices[start : start + step]
                stream = self._stream(self._embed[np.stack([batch[i] for i in piece])], runtime)
                for index, logits in zip(piece, stream[:, 1:] @ self._unembed.T, strict=True):
                    results[index] = self._program.decode(logits)
        return results

    def trace(self, x: object, by: str) -> Trace:
        """The stream, with the start token first, and each variable as it is read from there."""
        batch, single = self.accept(x)
        if len(set(map(len, batch))) > 1:
            raise EpsformerError("the sequences of one trace must be equally long")
        inputs = self._embed[np.stack(batch)]
        by_block = record(self._data, inputs, False, "block").states
        values = {
            variable.name: [variable.decode(z[1:]) for z in by_block[variable.block]]
            for variable in self._variables
        }
        if single:
            values = {name: found[0] for name, found in values.items()}
        return replace(record(self._data, inputs, single, by), values=values)

    def generate(self, prompt: object, count: object) -> list[Any]:
        """Up to ``count`` tokens, each the output at the last one so far. None ends them."""
        self._require_generator()
        batch, single = self.accept(prompt)
        if not single:
            raise EpsformerError(f"generate takes one prompt, got {shown(prompt)}")
        ids = batch[0].tolist()
        room = self._program.tokens + 2 - len(ids)  # the last token to come is never read
        count = room - 1 if count is None else whole_number("count", count, 0, MAX_CALLS)
        if count > room:
            raise EpsformerError(
                f"the model reads at most {counted(self._program.tokens, 'token')}, so it can add "
                f"{room:,} to this prompt of {len(ids) - 1:,}, not {count:,}"
            )
        cache, made = self._decoder.start(), list[Any]()
        while len(made) < count:
            stream = self._decoder.extend(cache, self._embed[ids[cache.length :]])
            ids.append(int((self._unembed @ stream[-1]).argmax()))
            if ids[-1] == self._program.start:
                break
            made.append(self._program.vocab[ids[-1]])
        if cache.length > len(batch[0]):
            self._watched(np.array(ids[: cache.length]), "the prompt with what was generated")
        return made

    def _require_generator(self) -> None:
        if not self._program.causal:
            raise EpsformerError("only a causal model can generate: compile with causal=True")
        if not self._program.generates:
            raise EpsformerError(
                "this model's outputs are not all tokens of its vocabulary, so it cannot generate: "
                "run it on a sequence instead"
            )

    def _is_sequence(self, item: object) -> bool:
        if isinstance(item, str):
            return item not in self._texts and len(item) > 1
        return isinstance(item, list | tuple | np.ndarray)

    def _watched(self, ids: Ids, place: str) -> Ids:
        if self._watching and (step := self._program.undefined(ids)) is not None:
            self._watching = False
            warn(
                f"the program's step {step!r} is undefined on {place}: the certificate says "
                "nothing about its output. Later such sequences are not reported"
            )
        return ids

    @cached_property
    def _decoder(self) -> Any:
        from epsformer.runtime.cached import Decoder

        return Decoder(self._data.weights)

    @cached_property
    def _variables(self) -> list[Any]:
        from epsformer.check.tokens import variables

        return [variable for variable in variables(self._data) if variable.name != "logits"]
