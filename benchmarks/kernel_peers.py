"""The forward pass in PyTorch, onnxruntime and JAX, each as fast as we could make it.

Every peer keeps tokens innermost, skips absent heads, and takes O(n) for a head whose queries are
all alike. Each offers variants, of which the benchmark keeps the fastest. A variant is ready
compiled, and maps inputs shaped like x (batch, n, d) to (batch, n, k) on one thread.
"""

import os
from collections.abc import Callable, Iterator
from functools import partial
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from epsformer.model.weights import HEADS, Weights

Forward = Callable[[np.ndarray], np.ndarray]
Variants = Iterator[Forward]

UNROLLED = 2000  # onnxruntime takes too long to load more blocks than this without `Scan`
# Compile each scan to one native loop, with no library calls inside: about twice JAX's usual speed.
XLA_FLAGS = (
    "--xla_backend_extra_options=xla_cpu_small_while_loop_byte_threshold=100000000000 "
    "--xla_cpu_experimental_ynn_fusion_type="
)


class Head(NamedTuple):
    w_q: np.ndarray | None  # (1, D); None if every query is b_q
    b_q: float
    w_k: np.ndarray | None  # (1, D); None if the head is uniform
    w_v: np.ndarray  # (1, D)
    w_o: np.ndarray  # (D, 1)


class Segment(NamedTuple):
    """One attention sublayer, then feed-forward sublayers: stacks of w_1, b_1, w_2 and b_2."""

    heads: list[Head]
    stacks: tuple[np.ndarray, ...]


def segments(w: Weights) -> list[Segment]:
    heads: dict[int, list[Head]] = {0: []}
    for layer, block in enumerate(w.attn_block.tolist()):
        for h in range(HEADS):
            w_q, w_k, w_v, w_o = (a[layer, h, None] for a in (w.w_q, w.w_k, w.w_v, w.w_o))
            b_q = float(w.b_q[layer, h])
            keyed = w_k.any() and (w_q.any() or b_q != 0)
            if w_v.any() and w_o.any():
                head = Head(w_q if w_q.any() else None, b_q, w_k if keyed else None, w_v, w_o.T)
                heads.setdefault(block, []).append(head)
    stacks = (w.w_1, w.b_1[..., None], w.w_2, w.b_2[..., None])
    return [
        Segment(heads[start], tuple(np.array(stack[start:stop]) for stack in stacks))
        for start, stop in pairwise([*heads, w.depth])
    ]


def attend(xp: Any, softmax: Any, heads: list[Head], z: Any, tokens: int) -> Any:
    """z (D, tokens × samples), token by token, in the array library ``xp``."""
    new = z
    for w_q, b_q, w_k, w_v, w_o in heads:
        value = (w_v @ z).reshape(tokens, 1, -1)
        if w_k is None:
            mixed = value.mean(0)
        else:
            query = b_q if w_q is None else (w_q @ z + b_q).reshape(1, tokens, -1)
            mixed = (softmax((w_k @ z).reshape(tokens, 1, -1) * query, 0) * value).sum(0)
        new = new + w_o * xp.broadcast_to(mixed, (tokens, value.shape[2])).reshape(1, -1)
    return new


def tiled(run: Forward, weights: Weights, outputs: int, samples: int) -> Forward:
    """Apply ``run``, which maps z (D, tokens × samples) to the last state, to tiles of a batch."""
    pos = weights.pos.T[..., None]

    def forward(x: np.ndarray) -> np.ndarray:
        y = np.empty((*x.shape[:2], outputs), x.dtype)
        for start in range(0, len(x), samples):
            part = x[start : start + samples].T
            z = np.repeat(pos, part.shape[2], axis=2)
            z[: len(part)] += part
            last = run(z.reshape(len(z), -1)).reshape(z.shape)
            y[start : start + samples] = last[:outputs].T
        return y

    return forward


def tile_sizes(batch: int, tokens: int, columns: tuple[int, ...]) -> list[int]:
    """Samples a tile: powers of two that give about these numbers of columns."""
    return sorted({min(batch, 1 << max(1, size // tokens).bit_length() - 1) for size in columns})


def pytorch(weights: Weights, outputs: int, x: np.ndarray) -> Variants:
    import torch

    torch.set_num_threads(1)

    def tensors(values: Any) -> list[Any]:
        return [torch.tensor(a) if isinstance(a, np.ndarray) else a for a in values]

    steps = [
        ([Head(*tensors(head)) for head in heads], list(zip(*tensors(stacks), strict=True)))
        for heads, stacks in segments(weights)
    ]
    biased = [[bool(block[3].any()) for block in blocks] for _, blocks in steps]

    @torch.inference_mode()
    def run(state: np.ndarray) -> np.ndarray:
        z = torch.from_numpy(state)
        for (heads, blocks), flags in zip(steps, biased, strict=True):
            z = attend(torch, torch.softmax, heads, z, weights.tokens)
            for (w_1, b_1, w_2, b_2), has_bias in zip(blocks, flags, strict=True):
                z.addmm_(w_2, torch.addmm(b_1, w_1, z).relu_())
                if has_bias:
                    z.add_(b_2)
        return z.numpy()

    columns = (2048, 8192) if weights.depth <= UNROLLED else (1 << 14,)
    for samples in tile_sizes(len(x), weights.tokens, columns):
        yield tiled(run, weights, outputs, samples)


def jax_scan(weights: Weights, outputs: int, x: np.ndarray) -> Variants:
    os.environ.setdefault("XLA_FLAGS", XLA_FLAGS)
    import jax
    import jax.numpy as jnp

    jax.config.update("jax_enable_x64", True)
    jax.config.update("jax_cpu_enable_async_dispatch", False)
    steps, (tokens, width) = segments(weights), weights.pos.shape

    def matmul(w: Any, b: Any, z: Any) -> Any:
        return w @ z + b

    def reduction(w: Any, b: Any, z: Any) -> Any:
        return (w[:, :, None] * z).sum(axis=1) + b

    def block(affine: Any, z: Any, parameters: Any) -> Any:
        w_1, b_1, w_2, b_2 = parameters
        return z + affine(w_2, b_2, jnp.maximum(affine(w_1, b_1, z), 0)), None

    def tile(affine: Any, x: Any) -> Any:
        z = jnp.pad(x.T, ((0, width - x.shape[2]), (0, 0), (0, 0))) + weights.pos.T[..., None]
        z = z.reshape(width, -1)
        for heads, stacks in steps:
            z = attend(jnp, jax.nn.softmax, heads, z, tokens)
            z, _ = jax.lax.scan(partial(block, affine), z, stacks)
        return z.reshape(width, tokens, -1)[:outputs].T

    def whole(affine: Any, samples: int, x: Any) -> Any:
        tiles = x.reshape(-1, samples, *x.shape[1:])
        return jax.lax.map(partial(tile, affine), tiles).reshape(len(x), tokens, outputs)

    for affine, columns in [(matmul, (64, 128, 512)), (reduction, (128,))]:
        for samples in tile_sizes(len(x), tokens, columns):
            run = jax.jit(partial(whole, affine, samples)).lower(x).compile()
            yield lambda x, run=run: np.asarray(run(x))
