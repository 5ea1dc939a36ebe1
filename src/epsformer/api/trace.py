"""The residual stream of a forward pass, with names."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from epsformer.api.running import reference_step
from epsformer.errors import EpsformerError
from epsformer.model.data import ModelData
from epsformer.problem.values import choice
from epsformer.runtime import reference

MAX_TRACE_BYTES = 2**29


@dataclass(frozen=True, eq=False, repr=False)
class Trace:
    """The residual stream at the input, and then after each stage or block.

    ``states[i]`` is (batch, n, D), or (n, D) for a single sample, once ``blocks[i]`` blocks have
    run. ``labels[i]`` names that step, and ``rows[i][r]`` says what ``states[i][..., r]`` holds.
    In a token model the start token comes first, and ``values`` has each variable's value at the
    other tokens, decoded from the stream.
    """

    states: NDArray[Any]
    labels: tuple[str, ...]
    rows: tuple[tuple[str, ...], ...]
    blocks: tuple[int, ...]
    values: Mapping[str, list[Any]] = field(default_factory=dict)

    def __repr__(self) -> str:
        return f"Trace({len(self.states)} states of shape {self.states.shape[1:]})"


def record(data: ModelData, x: NDArray[Any], single: bool, by: str) -> Trace:
    """Run accepted inputs (batch, n, d), keeping the state after each "stage" or "block"."""
    weights = data.weights
    steps = len(data.stages) if choice("by", by, ("stage", "block")) == "stage" else weights.depth
    shape = (steps + 1, *x.shape[:2], weights.width)
    size = int(np.prod(shape, dtype=object)) * weights.pos.itemsize
    if size > MAX_TRACE_BYTES:
        raise EpsformerError(
            f"this trace would take {size / 2**20:,.0f} MiB and the limit is "
            f"{MAX_TRACE_BYTES // 2**20} MiB: trace fewer samples"
            + (", or use by='stage'" if by == "block" else "")
        )
    blocks, labels = zip((0, "input"), *_steps(data, by), strict=True)
    states = np.empty(shape, weights.pos.dtype)
    step = reference_step(weights, x.shape[1])
    for start in range(0, len(x), step):
        piece, kept = slice(start, start + step), 0
        with np.errstate(all="ignore"):
            for block, state in enumerate(_states(data, x[piece].astype(states.dtype))):
                while kept < len(blocks) and blocks[kept] == block:
                    states[kept, piece] = state
                    kept += 1
    rows = tuple(data.row_names(blocks))
    return Trace(states[:, 0] if single else states, labels, rows, blocks)


def _steps(data: ModelData, by: str) -> Iterator[tuple[int, str]]:
    for stage in data.stages:
        if by == "stage":
            yield stage.stop, stage.name
        else:
            yield from ((b + 1, f"block {b}: {stage.name}") for b in range(stage.start, stage.stop))


def _states(data: ModelData, x: NDArray[Any]) -> Iterator[NDArray[Any]]:
    if data.certificate.needs_multiprecision:
        from epsformer.runtime import multiprecision

        return multiprecision.states(data, x)
    return reference.states(data.weights, x)
