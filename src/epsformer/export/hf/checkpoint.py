"""What Hugging Face's architectures share: heads that fill the width, in every block.

They also divide scores by the root of the head size. That size is padded to a power of 4 and the
queries are multiplied by its root, so that neither step rounds. GPT-2 has a setting that turns the
division off, but TransformerLens ignores it.
"""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from epsformer.export.refusals import require_at_most
from epsformer.model.weights import Weights

Array = NDArray[Any]

MAX_BLOCKS = 5_000
"""transformers builds a dozen modules for each block, and loads each tensor on its own."""

MAX_BYTES = 500_000_000
"""Every block has four dense D × D matrices, whether or not it attends."""


@dataclass(frozen=True)
class Checkpoint:
    """The contents of config.json and model.safetensors."""

    config: dict[str, Any]
    tensors: dict[str, Array]


def filled(weights: Weights, spare_rows: int = 0) -> Weights:
    """The same network, padded with zeros: every block attends, and its heads fill the width."""
    head_size = 1
    while head_size < weights.head_size:
        head_size *= 4
    heads = max(weights.heads, math.ceil((weights.width + spare_rows) / head_size))
    width, depth, limits = heads * head_size, weights.depth, ("Hugging Face", "export to onnx")
    require_at_most(depth, MAX_BLOCKS, "blocks", *limits)
    size = (4 * depth + 1) * width**2 * weights.pos.itemsize
    require_at_most(size, MAX_BYTES, "bytes of dense weights", *limits)

    def rows(array: Array, axis: int = -1) -> Array:
        margins = [(0, 0)] * array.ndim
        margins[axis] = (0, width - weights.width)
        return np.pad(array, margins)

    def channels(array: Array) -> Array:
        last = array.shape[2:]
        by_head = array.reshape(len(array), weights.heads, weights.head_size, *last)
        result = np.zeros((depth, heads, head_size, *last), array.dtype)
        result[weights.attn_block, : weights.heads, : weights.head_size] = by_head
        return result.reshape(depth, width, *last)

    return replace(
        weights,
        pos=rows(weights.pos),
        w_1=rows(weights.w_1),
        w_2=rows(weights.w_2, 1),
        b_2=rows(weights.b_2),
        attn_block=np.arange(depth, dtype=np.int64),
        w_q=channels(rows(weights.w_q)),
        b_q=channels(weights.b_q),
        w_k=channels(rows(weights.w_k)),
        w_v=channels(rows(weights.w_v)),
        w_o=channels(rows(weights.w_o)),
        heads=heads,
        embed=None if weights.embed is None else rows(weights.embed),
        unembed=None if weights.unembed is None else rows(weights.unembed),
    )


def queries(weights: Weights, block: int) -> tuple[Array, Array]:
    """The matrix and bias of `filled` weights, made ready for the division of the scores."""
    root = math.isqrt(weights.head_size)
    return root * weights.w_q[block], root * weights.b_q[block]


def affine(name: str, weight: Array, bias: Array) -> dict[str, Array]:
    """A layer's two tensors."""
    return {f"{name}.weight": weight, f"{name}.bias": bias}
