"""Sublayers of two unmasked heads of size 1, or of four units, lowered many at a time."""

import numpy as np

from epsformer.model.weights import HEADS, UNITS, Weights
from epsformer.runtime.kernel import program as p
from epsformer.runtime.kernel.listing import Listing
from epsformer.runtime.kernel.program import Array


def add_attention(listing: Listing, weights: Weights, layers: Array) -> None:
    blocks = weights.attn_block[layers]
    present = np.logical_and(weights.w_v[layers].any(axis=2), weights.w_o[layers].any(axis=2))
    for head in range(HEADS):
        w_q, b_q = weights.w_q[layers, head], weights.b_q[layers, head]
        w_k, here = weights.w_k[layers, head], present[:, head]
        keyed = w_k.any(axis=1) & (w_q.any(axis=1) | (b_q != 0))
        general = keyed & w_q.any(axis=1)
        lines, biases, reads, _ = listing.blank(len(layers))
        biases[general, 0], reads[general, :, 0] = b_q[general], w_q[general]
        reads[keyed, :, 1], reads[:, :, 2] = w_k[keyed], weights.w_v[layers, head]
        listing.add_lines(blocks[here], p.PROJECT, lines[here])
        kind = np.select([~here, general, keyed], [p.ABSENT, p.GENERAL, p.SHARED], p.UNIFORM)
        new = listing.add(blocks, kind, head, b_q)
        new["table"], new["writes"] = p.VALUE, 1
    lines, _, _, writes = listing.blank(len(layers))
    writes[..., :HEADS] = np.where(present[..., None], weights.w_o[layers], 0).swapaxes(1, 2)
    listing.add_lines(blocks, p.MIX, lines)


def add_feed_forward(listing: Listing, weights: Weights, blocks: Array) -> None:
    lines, biases, reads, writes = listing.blank(len(blocks))
    writes[..., :UNITS], writes[..., UNITS] = weights.w_2[blocks], weights.b_2[blocks]
    used = np.logical_or.reduce(writes[..., :UNITS] != 0, axis=1)
    biases[:] = np.where(used, weights.b_1[blocks], 0)
    reads[:] = np.where(used[..., None], weights.w_1[blocks], 0).swapaxes(1, 2)
    listing.add_lines(blocks, p.BLOCK, lines)
