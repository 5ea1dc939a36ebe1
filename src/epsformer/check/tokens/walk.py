"""Takes the stream through the blocks, with a rule for each claim and a bound for all else.

A claim is a hint, and says only where to look:

``heads``  {"step", "at": [block, head, first value channel], "values": how many, "scores": the
           number of channels in each group}
``units``  {"step", "at": [[block, units], ...] in ascending blocks, and perhaps "line"}
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from epsformer.check.claims import WHOLE, fixed, listed, record
from epsformer.check.tokens import heads, readout, units
from epsformer.check.tokens.rounding import Arithmetic, Array
from epsformer.check.tokens.scores import bound_scores
from epsformer.check.tokens.stream import Stream, Write
from epsformer.errors import CheckError
from epsformer.model.data import ModelData
from epsformer.program.tokens.details import HEADS

_WHOLES = listed(WHOLE)
_HEAD = {"step": WHOLE, "at": fixed(WHOLE, WHOLE, WHOLE), "values": WHOLE, "scores": _WHOLES}
_UNITS = {"step": WHOLE, "at": listed(fixed(WHOLE, _WHOLES)), "line": fixed(_WHOLES, _WHOLES)}
_CLAIMS = record({"heads": listed(record(_HEAD)), "units": listed(record(_UNITS))})


@dataclass
class Mechanism:
    """The heads or units that compute a step, and the steps that they were found to read."""

    heads: list[tuple[int, int]] = field(default_factory=list)
    units: list[tuple[int, tuple[int, ...]]] = field(default_factory=list)
    reads: dict[str, list[int]] = field(default_factory=lambda: defaultdict(list))


class Walk:
    """``mechanisms`` has an entry for each claimed step, and under None the read-out's."""

    def __init__(self, data: ModelData, centred: bool = False) -> None:
        if (program := data.problem.token_program) is None:
            raise CheckError("the model has no token program")
        self.program, self.weights, self.sets = program, data.weights, program.sets
        w, problem = data.weights, data.problem
        if w.embed is None or w.unembed is None:
            raise CheckError("a token model needs an embedding and a read-out")
        actual = len(w.embed), w.tokens, len(w.unembed), w.causal, problem.tokens, problem.causal
        tokens, causal = program.tokens, program.causal
        expected = program.start + 1, tokens + 1, program.outputs, causal, tokens, causal
        if actual != expected:
            raise CheckError(
                f"the program's ids, positions, outputs and mask are {expected[:4]}, "
                f"but the model's are {actual[:4]}"
            )
        if any(a.dtype != problem.dtype for k, a in w.tensors().items() if k != "attn.block"):
            raise CheckError(f"the weights are not all {problem.dtype}")
        self.stream = Stream(self.sets, w.embed, w.pos, Arithmetic.of(problem.dtype, centred))
        self.mechanisms: dict[int | None, Mechanism] = {}
        self._cases: dict[int, units.Cases] = {}
        self.bound = 0.0
        self._run(_CLAIMS(data.claims), w.unembed)

    def _run(self, claims: Any, unembed: Array) -> None:
        weights = self.weights
        looks, feeds = defaultdict(list), defaultdict(list)
        for claim in claims["heads"]:
            self._open(claim["step"], HEADS)
            looks[claim["at"][0]].append(claim)
        for claim in claims["units"]:
            self._open(claim["step"], ("table", "linear"))
            for share, (block, _) in enumerate(claim["at"]):
                feeds[block].append((claim, share))
        layers = weights.layers()
        for block in range(weights.depth):
            if block in layers:
                with self._blaming(block):
                    self._attend(block, layers[block], looks.pop(block, []))
            with self._blaming(block):
                self._feed(block, feeds.pop(block, []))
        if looks or feeds:
            raise CheckError("a claim names heads or units that the model does not have")
        (unembed,) = self._reading(0.0, unembed)
        if self.program.numerical:
            self.bound, sources = readout.check_number(self.stream, self.program, unembed)
        else:
            sources = readout.check_labels(self.stream, self.program, unembed)
        self.mechanisms[None] = Mechanism(reads={"in": sources})

    def _open(self, step: int, ops: Sequence[str]) -> None:
        known = 0 <= step < len(self.sets.steps)
        if not known or self.sets.op(step) not in ops or step in self.mechanisms:
            raise CheckError("a claim names a step that it cannot compute, or one that has a claim")
        self.mechanisms[step] = Mechanism()

    def _attend(self, block: int, layer: int, claims: Sequence[Any]) -> None:
        stream, weights, size = self.stream, self.weights, self.weights.head_size
        b_q, w_o = (x[layer].astype(np.float64) for x in (weights.b_q, weights.w_o))
        w_q, w_k, w_v = self._reading(
            b_q, weights.w_q[layer], weights.w_k[layer], weights.w_v[layer]
        )
        write, free = stream.begin(w_o), np.ones(len(w_o), bool)
        for claim in claims:
            step, (_, head, first), count = claim["step"], claim["at"], claim["values"]
            if not (0 <= head < weights.heads and 0 <= first <= first + count <= size):
                raise CheckError("a claim names channels that the model does not have")
            own = slice(head * size, (head + 1) * size)
            channels = _take(free, range(own.start + first, own.start + first + count))
            with self._blaming(block, step):
                scores = bound_scores(stream, step, w_q[own], b_q[own], w_k[own], claim["scores"])
                values = heads.check_head(stream, write, step, scores, w_v[channels], w_o[channels])
            self.mechanisms[step].heads.append((block, head))
            self.mechanisms[step].reads = {"q": scores.queries, "k": scores.keys, "v": values}
        if (free := free & w_o.any(axis=1)).any():
            heads.bound_channels(stream, write, w_v[free], w_o[free])
        stream.end(write)

    def _feed(self, block: int, claims: Sequence[tuple[Any, int]]) -> None:
        stream, weights = self.stream, self.weights
        b_1, w_2, b_2 = (
            x[block].astype(np.float64) for x in (weights.b_1, weights.w_2, weights.b_2)
        )
        (w_1,), w_2 = self._reading(b_1, weights.w_1[block]), w_2.T
        write, free = stream.begin(w_2, b_2), np.ones(len(w_1), bool)
        for claim, share in claims:
            step, slots = claim["step"], _take(free, claim["at"][share][1])
            with self._blaming(block, step):
                sources = self._units(write, claim, share, (w_1[slots], b_1[slots], w_2[slots]))
            self.mechanisms[step].units.append((block, tuple(slots.tolist())))
            self.mechanisms[step].reads["in"] += sources
        if (free := free & w_2.any(axis=1)).any():
            units.bound_units(stream, write, w_1[free], b_1[free], w_2[free])
        stream.end(write)

    def _units(self, write: Write, claim: Any, share: int, weights: Sequence[Array]) -> list[int]:
        """Until a table's last block, its shares are parts of the stream that nothing may read."""
        stream, step, shares = self.stream, claim["step"], len(claim["at"])
        if self.sets.op(step) == "linear":
            if shares > 1:
                raise CheckError("a linear step takes one block")
            return units.check_linear(stream, write, step, *weights)
        if share == 0:
            entries = self.sets.steps[step].detail.entries
            self._cases[step] = units.Cases.of(entries, claim.get("line"))
        part, sources = units.check_table(stream, write, step, self._cases[step], *weights)
        if share < shares - 1:
            write.parts[step, share] = part
        else:
            earlier = {(step, k): stream.parts[step, k] for k in range(share)}
            write.parts.update(dict.fromkeys(earlier))
            units.finish_table(
                stream, write, step, self._cases.pop(step), [*earlier.values(), part]
            )
        return sources

    def _reading(self, bias: Any, *matrices: Array) -> list[Array]:
        """The matrices in float64, once none of them can overflow."""
        wide = [matrix.astype(np.float64) for matrix in matrices]
        for matrix in wide:
            self.stream.arithmetic.check_range(matrix, bias, self.stream.size)
        return wide

    @contextmanager
    def _blaming(self, block: int, step: int | None = None) -> Iterator[None]:
        try:
            yield
        except CheckError as error:
            place = "" if step is None else f"step {self.sets.name(step)!r}: "
            raise type(error)(f"{place}{error}", block) from None


def _take(free: NDArray[np.bool_], wanted: Sequence[int]) -> NDArray[np.int64]:
    """Channels or units that no other claim has."""
    for slot in wanted:
        if not 0 <= slot < len(free) or not free[slot]:
            raise CheckError("a claim names a unit or channel that is missing or taken")
        free[slot] = False
    return np.array(wanted, np.int64)
