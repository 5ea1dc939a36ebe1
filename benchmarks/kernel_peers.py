"""The forward pass in PyTorch, onnxruntime and JAX, each as fast as we could make it.

Every peer keeps tokens innermost, skips unused heads and units, takes heads of one kind together,
and takes O(n) for a head whose queries are all alike. Each offers variants, of which the benchmark
keeps the fastest. A variant is ready compiled, and maps inputs shaped like x (batch, n, d) to
(batch, n, k) on one thread.
"""

import os
from collections.abc import Callable, Iterator
from functools import partial, reduce
from typing import Any

import numpy as np

from benchmarks.kernel_steps import Block, Heads, blocks, segments, stacks, trimmings
from epsformer.model.weights import UNITS, Weights

Forward = Callable[[np.ndarray], np.ndarray]
Variants = Iterator[Forward]

UNROLLED = 2000  # onnxruntime takes too long to load more blocks than this without `Scan`
WIDE = (256, 1024)  # columns a tile, where the units' outputs must stay in cache
# Compile each scan to one native loop, with no library calls inside: about twice JAX's usual speed.
XLA_FLAGS = (
    "--xla_backend_extra_options=xla_cpu_small_while_loop_byte_threshold=100000000000 "
    "--xla_cpu_experimental_ynn_fusion_type="
)


def attend(xp: Any, softmax: Any, heads: list[Heads], z: Any, tokens: int) -> Any:
    """z (D, tokens × samples), token by token, in the array library ``xp``."""
    new, samples = z, z.shape[1] // tokens
    for count, w_q, b_q, w_k, w_v, w_o in heads:
        value = (w_v @ z).reshape(count, -1, tokens, 1, samples)
        if w_k is None:
            mixed = value.mean(2)
        else:
            scores = (w_k @ z).reshape(count, -1, tokens, 1, samples)
            if w_q is not None:
                query = (w_q @ z + b_q).reshape(count, -1, 1, tokens, samples)
                scores = (scores * query).sum(1)[:, None]
            mixed = (softmax(scores, 2) * value).sum(2)
        mixed = xp.broadcast_to(mixed, (*mixed.shape[:2], tokens, samples)).reshape(len(w_v), -1)
        new = new + (w_o * mixed if len(w_v) == 1 else w_o @ mixed)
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


def is_wide(weights: Weights) -> bool:
    return weights.units > UNITS


def tile_sizes(batch: int, tokens: int, columns: tuple[int, ...]) -> list[int]:
    """Samples a tile: powers of two that give about these numbers of columns."""
    return sorted({min(batch, 1 << max(1, size // tokens).bit_length() - 1) for size in columns})


def pytorch(weights: Weights, outputs: int, x: np.ndarray) -> Variants:
    import torch

    torch.set_num_threads(1)

    def tensors(values: Any) -> list[Any]:
        return [torch.tensor(a) if isinstance(a, np.ndarray) else a for a in values]

    @torch.inference_mode()
    def run(steps: list[tuple[list[Heads], list[Block]]], state: np.ndarray) -> np.ndarray:
        z = torch.from_numpy(state)
        for heads, sublayers in steps:
            z = attend(torch, torch.softmax, heads, z, weights.tokens)
            for w_1, b_1, w_2, b_2, reads, writes in sublayers:
                if reads is None:
                    z.addmm_(w_2, torch.addmm(b_1, w_1, z).relu_())
                    if b_2 is not None:
                        z.add_(b_2)
                else:
                    hidden = torch.addmm(b_1, w_1, z.index_select(0, reads)).relu_()
                    z.index_add_(0, writes, w_2 @ hidden if b_2 is None else b_2.addmm(w_2, hidden))
        return z.numpy()

    for trimmed in trimmings(weights):
        steps = [
            (
                [Heads(*tensors(kind)) for kind in heads],
                [Block(*tensors(block)) for block in blocks(weights, indices, trimmed)],
            )
            for heads, indices in segments(weights)
        ]
        columns = (2048, 8192) if weights.depth <= UNROLLED else (1 << 14,)
        for samples in tile_sizes(len(x), weights.tokens, WIDE if is_wide(weights) else columns):
            yield tiled(partial(run, steps), weights, outputs, samples)


def jax_jit(weights: Weights, outputs: int, x: np.ndarray) -> Variants:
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

    def unrolled(affine: Any, z: Any, sublayer: Block) -> Any:
        w_1, b_1, w_2, b_2, reads, writes = sublayer
        hidden = jnp.maximum(affine(w_1, b_1, z if reads is None else z[reads]), 0)
        change = affine(w_2, 0 if b_2 is None else b_2, hidden)
        return z + change if writes is None else z.at[writes].add(change, unique_indices=True)

    def tile(affine: Any, trimmed: bool, x: Any) -> Any:
        z = jnp.pad(x.T, ((0, width - x.shape[2]), (0, 0), (0, 0))) + weights.pos.T[..., None]
        z = z.reshape(width, -1)
        for heads, indices in steps:
            z = attend(jnp, jax.nn.softmax, heads, z, tokens)
            if is_wide(weights):
                z = reduce(partial(unrolled, affine), blocks(weights, indices, trimmed), z)
            else:
                z, _ = jax.lax.scan(partial(block, affine), z, stacks(weights, indices))
        return z.reshape(width, tokens, -1)[:outputs].T

    def whole(affine: Any, trimmed: bool, samples: int, x: Any) -> Any:
        tiles = x.reshape(-1, samples, *x.shape[1:])
        return jax.lax.map(partial(tile, affine, trimmed), tiles).reshape(len(x), tokens, outputs)

    variants = [(matmul, False, (64, 128, 512)), (reduction, False, (128,))]
    if is_wide(weights):  # whole matrices are over ten times slower
        variants = [(matmul, True, (64, 256)), (reduction, True, (64,))]
    for affine, trimmed, columns in variants:
        for samples in tile_sizes(len(x), tokens, columns):
            run = jax.jit(partial(whole, affine, trimmed, samples)).lower(x).compile()
            yield lambda x, run=run: np.asarray(run(x))
