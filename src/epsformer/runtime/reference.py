"""The forward pass, as plainly as NumPy can say it. Every other runtime is tested against it."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from epsformer.model.weights import Weights

Array = NDArray[Any]


def embed(weights: Weights, x: Array) -> Array:
    """Pad x (batch, n, d) with zero features to (batch, n, D), and add the positions."""
    z = np.zeros((*x.shape[:2], weights.width), weights.pos.dtype)
    z[..., : x.shape[2]] = x
    return z + weights.pos[: x.shape[1]]


def _by_head(weights: Weights, channels: Array) -> Array:
    """(batch, n, h·m) -> (batch, h, n, m)."""
    return channels.reshape(*channels.shape[:2], weights.heads, -1).swapaxes(1, 2)


def attention_pattern(weights: Weights, layer: int, z: Array) -> Array:
    """(batch, head, query token, key token): the softmax weights of attention layer ``layer``."""
    query = _by_head(weights, z @ weights.w_q[layer].T + weights.b_q[layer])
    key = _by_head(weights, z @ weights.w_k[layer].T)
    scores = query @ key.swapaxes(2, 3)
    if weights.causal:
        scores = np.where(np.tri(z.shape[1], dtype=bool), scores, -np.inf)
    shares = np.exp(scores - scores.max(axis=-1, keepdims=True))
    return shares / shares.sum(axis=-1, keepdims=True)


def attend(weights: Weights, layer: int, z: Array) -> Array:
    """z + Σ over heads of w_o Σ_i softmax_i[(w_q z + b_q)·(w_k z_i)] (w_v z_i)."""
    heads = attention_pattern(weights, layer, z) @ _by_head(weights, z @ weights.w_v[layer].T)
    return z + heads.swapaxes(1, 2).reshape(*z.shape[:2], -1) @ weights.w_o[layer]


def feed_forward(weights: Weights, block: int, z: Array) -> Array:
    """z + w_2 relu(w_1 z + b_1) + b_2."""
    hidden = np.maximum(z @ weights.w_1[block].T + weights.b_1[block], 0)
    return z + (hidden @ weights.w_2[block].T + weights.b_2[block])


def states(weights: Weights, x: Array) -> Iterator[Array]:
    """The residual stream (batch, n, D) before the first block and after each one."""
    layers = weights.layers()
    z = embed(weights, x)
    yield z
    for block in range(weights.depth):
        if block in layers:
            z = attend(weights, layers[block], z)
        z = feed_forward(weights, block, z)
        yield z


def forward(weights: Weights, x: Array, outputs: int) -> Array:
    """(batch, n, d) -> (batch, n, outputs), in the weights' own floating-point type."""
    for z in states(weights, x):  # noqa: B007
        pass
    return z[..., :outputs]
