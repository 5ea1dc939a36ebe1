"""A model's outputs and inner states, in the arithmetic that its certificate names."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from epsformer.model.data import ModelData
from epsformer.model.weights import Weights
from epsformer.problem.problem import GRID_METHODS
from epsformer.runtime import multiprecision, reference
from epsformer.runtime.kernel import Kernel

Array = NDArray[Any]

_FLOAT_WORK = 4e9  # multiply-adds to spend on plots
_OBJECT_WORK = 2e6  # the same, in multiprecision
_SHORT = 32  # blocks that NumPy runs sooner than the kernel can be set up
_FEW_TOKENS = 128


def affordable(data: ModelData, most: int) -> int:
    """How many samples, up to ``most``, can be run in a few seconds."""
    weights, n = data.weights, data.problem.tokens
    if data.certificate.needs_multiprecision:
        steps = n * (4 * n * len(weights.attn_block) + 100 * weights.width + weights.depth / 100)
        return int(np.clip(_OBJECT_WORK / steps, 48, most))
    sharp = int((weights.w_q.any(axis=2) & weights.w_k.any(axis=2)).sum())
    units = 2 * int(np.count_nonzero(weights.w_1) + np.count_nonzero(weights.w_2))
    if data.problem.method in GRID_METHODS:
        units //= 100  # most of such a model is a lookup, which the kernel jumps through
    work = n * (30 * n * sharp + units + 1000 * weights.width)
    return int(np.clip(_FLOAT_WORK / work, 8, most))


def outputs(data: ModelData, x: Array) -> NDArray[np.float64]:
    """(batch, n, d) -> (batch, n, k)."""
    if data.certificate.needs_multiprecision:
        return multiprecision.forward(data, x)
    return Kernel(data.weights)(x, data.problem.outputs).astype(np.float64)


def states_at(data: ModelData, x: Array, blocks: Sequence[int]) -> Iterator[NDArray[np.float64]]:
    """The residual stream (batch, n, D) once each of the ascending ``blocks`` has been reached."""
    done = 0
    if data.certificate.needs_multiprecision:
        stream = multiprecision.states(data, x)
        z = next(stream)
        for stop in blocks:
            for _ in range(done, stop):
                z = next(stream)
            done = stop
            yield z
        return
    z = reference.embed(data.weights, x)
    for stop in blocks:
        if stop > done:
            z = _advance(_part(data.weights, done, stop), z)
        done = stop
        yield z.astype(np.float64)


def _advance(part: Weights, z: Array) -> Array:
    if part.depth > _SHORT or part.tokens > _FEW_TOKENS:
        return Kernel(part)(z, part.width)
    return reference.forward(part, z, part.width)


def _part(weights: Weights, start: int, stop: int) -> Weights:
    """Those blocks, as a model with no positional encoding."""
    layers = slice(*np.searchsorted(weights.attn_block, [start, stop]))
    return replace(
        weights,
        pos=np.zeros_like(weights.pos),
        attn_block=weights.attn_block[layers] - start,
        **{name: getattr(weights, name)[start:stop] for name in ("w_1", "b_1", "w_2", "b_2")},
        **{name: getattr(weights, name)[layers] for name in ("w_q", "b_q", "w_k", "w_v", "w_o")},
    )
