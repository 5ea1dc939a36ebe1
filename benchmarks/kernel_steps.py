"""A model's weights as the steps that every peer takes, less what cannot affect the output."""

from collections import defaultdict
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from epsformer.model.weights import UNITS, Weights
from epsformer.runtime.channels import live_heads


class Heads(NamedTuple):
    """h heads of one kind, with m channels of keys and c of values each."""

    count: int
    w_q: Any  # (h m, D); None if all tokens have one query, which w_k (h, D) then includes
    b_q: Any  # (h m, 1), or None likewise
    w_k: Any  # (h m, D); None if the heads are uniform
    w_v: Any  # (h c, D)
    w_o: Any  # (D, h c)


class Block(NamedTuple):
    """The units in use. ``reads`` and ``writes`` list rows, or are None for all of them."""

    w_1: Any
    b_1: Any
    w_2: Any
    b_2: Any  # None if it is 0
    reads: Any
    writes: Any


class Segment(NamedTuple):
    """One attention sublayer, then the feed-forward sublayers up to the next."""

    heads: list[Heads]
    blocks: range


def segments(w: Weights) -> list[Segment]:
    heads = {0: []} | {block: by_kind(w, i) for i, block in enumerate(w.attn_block.tolist())}
    starts = [block for block in heads if heads[block] or block == 0]
    return [Segment(heads[a], range(a, b)) for a, b in pairwise([*starts, w.depth])]


def by_kind(w: Weights, layer: int) -> list[Heads]:
    kinds = defaultdict(list)
    for keyed, mixed in live_heads(w, layer):
        w_q, b_q, w_k = w.w_q[layer, keyed], w.b_q[layer, keyed, None], w.w_k[layer, keyed]
        if not w_q.any():
            w_q, b_q, w_k = None, None, b_q.T @ w_k if len(keyed) else None
        head = (w_q, b_q, w_k, w.w_v[layer, mixed], w.w_o[layer, mixed])
        kinds[tuple(a is None or a.shape for a in head)].append(head)
    result = []
    for heads in kinds.values():
        *reads, w_o = (
            None if a[0] is None else np.concatenate(a) for a in zip(*heads, strict=True)
        )
        result.append(Heads(len(heads), *reads, w_o.T.copy()))
    return result


def trimmings(w: Weights) -> list[bool]:
    """Whether to gather and scatter only the rows in use. With four units that never pays."""
    return [False, True] if w.units > UNITS else [False]


def blocks(w: Weights, indices: range, trimmed: bool) -> list[Block]:
    result = []
    for i in indices:
        used = w.w_2[i].any(axis=0)
        w_1, w_2, b_2 = w.w_1[i, used], w.w_2[i][:, used], w.b_2[i, :, None]
        if not (used.any() or b_2.any()):
            continue
        reads = writes = None
        if trimmed and w_1.any():
            reads, writes = np.flatnonzero(w_1.any(0)), np.flatnonzero(w_2.any(1) | b_2.any(1))
            w_1, w_2, b_2 = w_1[:, reads], w_2[writes], b_2[writes]
        bias = b_2.copy() if b_2.any() else None
        result.append(Block(w_1.copy(), w.b_1[i, used, None], w_2.copy(), bias, reads, writes))
    return result


def stacks(w: Weights, indices: range) -> list[np.ndarray]:
    """w_1, b_1, w_2 and b_2 of these blocks, for a scan."""
    whole = (w.w_1, w.b_1[..., None], w.w_2, w.b_2[..., None])
    return [np.array(stack[indices.start : indices.stop]) for stack in whole]
