"""The forward pass as matrix products, a few tokens at a time, with keys and values kept.

It generates from a causal model one token after another, and runs dense weights through BLAS.
"""

from dataclasses import dataclass
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from epsformer.errors import EpsformerError
from epsformer.model.weights import Weights
from epsformer.runtime.channels import live_heads
from epsformer.runtime.matrices import Matrix

Array = NDArray[Any]

PIECE = 128  # queries whose scores are held at once, and causal tokens that `forward` takes at once


class _Head(NamedTuple):
    queries: slice  # of the sublayer's projection, like the next two
    keys: slice
    values: slice


class _Attention(NamedTuple):
    project: Matrix  # to the queries of all heads, then their keys, then their values
    b_q: Array
    heads: list[_Head]
    mix: Matrix


class _Block(NamedTuple):
    attention: _Attention | None
    w_1: Matrix
    b_1: Array
    w_2: Matrix
    b_2: Array


@dataclass
class Cache:
    """What a `Decoder` keeps of one sequence."""

    projections: dict[int, Array]  # block -> (positions, queries + keys + values)
    length: int = 0


class Decoder:
    """``weights`` without their unused units and channels. It holds no state of any sequence."""

    def __init__(self, weights: Weights) -> None:
        self._pos, self._causal = weights.pos, weights.causal
        layers = weights.layers()
        self._blocks = []
        for block in range(weights.depth):
            attention = _attention(weights, layers[block]) if block in layers else None
            units = np.flatnonzero(weights.w_2[block].any(axis=0))
            w_1, w_2 = _rows(weights.w_1[block], units), _rows(weights.w_2[block].T, units).T
            b_1, b_2 = weights.b_1[block, units], weights.b_2[block]
            self._blocks.append(_Block(attention, Matrix(w_1), b_1, Matrix(w_2), b_2))

    def start(self) -> Cache:
        """The cache of an empty sequence."""
        if not self._causal:
            raise EpsformerError("only a causal model can take one token after another")
        return self._cache(len(self._pos))

    def extend(self, cache: Cache, x: Array) -> Array:
        """Append the tokens x (k, d) to a sequence, and return their final stream (k, D).

        Like every runtime it pads them with zero features and adds the positions.
        """
        (tokens, width), x = self._pos.shape, np.asarray(x)
        if x.ndim != 2 or not len(x) or x.shape[1] > width:
            raise EpsformerError(f"expected x of shape (tokens, at most {width}), got {x.shape}")
        if cache.length + len(x) > tokens:
            raise EpsformerError(f"expected at most {tokens} tokens, got {cache.length + len(x)}")
        z = self._pos[cache.length : cache.length + len(x)].copy()
        z[:, : x.shape[1]] += x.astype(z.dtype, copy=False)
        with np.errstate(all="ignore"):
            for index, (attention, w_1, b_1, w_2, b_2) in enumerate(self._blocks):
                if attention:
                    z += self._attend(attention, cache.projections[index], cache.length, z)
                z += w_2(np.maximum(w_1(z) + b_1, 0)) + b_2
        cache.length += len(x)
        return z

    def forward(self, x: Array, outputs: int) -> Array:
        """(batch, n, d) -> (batch, n, outputs).

        BLAS may add in another order for another shape. So samples go one by one, and causal ones
        in pieces that are padded to sizes that do not depend on n.
        """
        tokens = x.shape[1]
        cuts = [0, tokens]
        if self._causal:
            cuts = [0]
            while cuts[-1] < tokens:
                step = min(PIECE, max(PIECE // 8, 3 * cuts[-1]))
                cuts.append(min(cuts[-1] + step, len(self._pos)))
        y = np.empty((len(x), cuts[-1], outputs), self._pos.dtype)
        padded, cache = np.zeros((cuts[-1], x.shape[2]), x.dtype), self._cache(cuts[-1])
        for sample, result in zip(x, y, strict=True):
            padded[:tokens], cache.length = sample, 0
            for start, stop in pairwise(cuts):
                result[start:stop] = self.extend(cache, padded[start:stop])[:, :outputs]
        return np.ascontiguousarray(y[:, :tokens])

    def _cache(self, tokens: int) -> Cache:
        return Cache(
            {
                index: np.empty((tokens, block.attention.project.outputs), self._pos.dtype)
                for index, block in enumerate(self._blocks)
                if block.attention
            }
        )

    def _attend(self, attention: _Attention, kept: Array, before: int, z: Array) -> Array:
        end = before + len(z)
        kept[before:end] = attention.project(z)
        kept[before:end, : len(attention.b_q)] += attention.b_q
        pieces = []
        for start in range(before, end, PIECE):
            stop = min(start + PIECE, end)
            asking, seen = kept[start:stop], kept[: stop if self._causal else end]
            means = [
                _means(asking[:, queries], seen[:, keys], seen[:, values], self._causal)
                for queries, keys, values in attention.heads
            ]
            pieces.append(np.concatenate(means, axis=1))
        return attention.mix(np.concatenate(pieces))


def _means(queries: Array, keys: Array, values: Array, causal: bool) -> Array:
    """If ``causal``, the queries are those of the last tokens."""
    scores = queries @ keys.T
    if causal:
        scores[~np.tri(len(queries), len(keys), len(keys) - len(queries), dtype=bool)] = -np.inf
    shares = np.exp(scores - scores.max(axis=1, keepdims=True))
    shares /= shares.sum(axis=1, keepdims=True)
    finite = np.isfinite(values)
    if finite.all():
        return shares @ values
    # A masked share of 0 times an infinity must not reach an earlier token.
    spoilt = np.logical_or.accumulate(~finite)[-len(queries) if causal else -1 :]
    return np.where(spoilt, np.nan, shares @ np.where(finite, values, 0))


def _attention(weights: Weights, layer: int) -> _Attention | None:
    heads = live_heads(weights, layer)
    if not heads:
        return None
    keyed, mixed = (np.concatenate(channels) for channels in zip(*heads, strict=True))
    parts = [weights.w_q[layer, keyed], weights.w_k[layer, keyed], weights.w_v[layer, mixed]]
    slices, query, value = [], 0, 2 * len(keyed)
    for head in heads:
        starts = (query, len(keyed) + query, value)
        sizes = (len(head.keyed), len(head.keyed), len(head.mixed))
        slices.append(_Head(*(slice(a, a + size) for a, size in zip(starts, sizes, strict=True))))
        query, value = query + sizes[0], value + sizes[2]
    mix = Matrix(_rows(weights.w_o[layer], mixed).T)
    return _Attention(Matrix(np.concatenate(parts)), weights.b_q[layer, keyed], slices, mix)


def _rows(matrix: Array, rows: Array) -> Array:
    """matrix[rows] for ascending rows, without a copy if they are the first ones."""
    return matrix[: len(rows)] if not len(rows) or rows[-1] < len(rows) else matrix[rows]
