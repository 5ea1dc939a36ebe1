"""The variables of a token model, as the checker finds them in the weights."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from epsformer.check.tokens.parts import line_through
from epsformer.check.tokens.rounding import Array
from epsformer.check.tokens.walk import Mechanism, Walk
from epsformer.model.data import ModelData
from epsformer.program.tokens.details import REALS
from epsformer.program.tokens.values import Value, shown
from epsformer.text import listing

_FAINT = 1e-4  # of a variable's strongest direction: anything weaker is rounding


class OneOf(tuple[Value, ...]):
    """Values that share a code, because nothing in the model needs them apart."""

    def __repr__(self) -> str:
        return f"one of {listing(map(shown, self))}"


@dataclass(frozen=True, eq=False, kw_only=True)
class Variable:
    """A step in the stream. Along ``directions``, the stream is ``codes[k]`` for ``values[k]``.

    It can be read once ``block`` blocks have run; a head's, already after that last block's
    attention. A ``real`` one also takes the numbers between its values, on the line between their
    codes. ``reads`` maps "q", "k" and "v", or "in" for units, to the variables read there.
    """

    name: str
    named: bool  # by the user
    block: int
    directions: Array  # (k, D), orthonormal
    values: tuple[Value, ...]
    codes: Array  # (values, k)
    real: bool
    heads: tuple[tuple[int, int], ...]  # (block, head)
    units: tuple[tuple[int, tuple[int, ...]], ...]  # (block, units)
    reads: Mapping[str, tuple[str, ...]]

    @property
    def parents(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(name for names in self.reads.values() for name in names))

    def decode(self, stream: NDArray[Any]) -> list[Value]:
        """The value at each token of ``stream`` (n, D), which leaves out the start token."""
        found = stream @ self.directions.T
        if self.real and len(self.directions):
            offset, slope, _ = line_through(np.array(self.values, np.float64), self.codes)
            return list(((found - offset) @ slope / (slope @ slope)).tolist())
        close = 1e-7 * np.abs(self.codes).max(initial=0.0)
        decoded = []
        for code in found:
            nearest = self.codes[np.abs(self.codes - code).sum(axis=1).argmin()]
            alike = np.flatnonzero((np.abs(self.codes - nearest) <= close).all(axis=1))
            values = [self.values[place] for place in alike]
            decoded.append(values[0] if len(values) == 1 else OneOf(values))
        return decoded


@np.errstate(all="ignore")
def variables(data: ModelData) -> tuple[Variable, ...]:
    """Those that the stream holds, in the program's order, and last "logits", which only reads."""
    walk = Walk(data)
    steps = sorted(key for key in walk.stream.parts if isinstance(key, int))
    found = [_variable(walk, step) for step in steps]
    logits = Variable(
        name="logits",
        named=False,
        block=data.weights.depth,
        directions=np.zeros((0, data.weights.width)),
        values=(None,),
        codes=np.zeros((1, 0)),
        real=False,
        heads=(),
        units=(),
        reads=_reads(walk, walk.mechanisms[None]),
    )
    return (*(v for v in found if v.named or len(v.directions)), logits)


def _variable(walk: Walk, step: int) -> Variable:
    stream, sets, part = walk.stream, walk.sets, walk.stream.parts[step]
    mechanism, real = walk.mechanisms.get(step, Mechanism()), sets.op(step) in REALS
    _, strengths, axes = np.linalg.svd(part.table - part.table.mean(axis=0), full_matrices=False)
    floor = 1e-12 * np.abs(part.table).sum()
    axes = axes[strengths > max(_FAINT * strengths.max(initial=0.0), floor)]
    directions = np.zeros((len(axes), len(stream.base)))
    directions[:, part.rows] = np.eye(len(axes)) if len(axes) == len(part.rows) else axes
    return Variable(
        name=sets.name(step),
        named=step in sets.names,
        block=max((block + 1 for block, _ in (*mechanism.heads, *mechanism.units)), default=0),
        directions=directions,
        values=tuple(stream.points(step).tolist()) if real else sets.values(step),
        codes=stream.read(directions, 0.0, [step]).table,
        real=real,
        heads=tuple(mechanism.heads),
        units=tuple(mechanism.units),
        reads=_reads(walk, mechanism),
    )


def _reads(walk: Walk, mechanism: Mechanism) -> dict[str, tuple[str, ...]]:
    return {
        port: tuple(map(walk.sets.name, dict.fromkeys(steps)))
        for port, steps in mechanism.reads.items()
    }
