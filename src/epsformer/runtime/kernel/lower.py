"""Weights -> `Program`, dropping unused rows, empty sublayers and absent heads.

Each sublayer first computes its units or heads, and then adds one sum to each residual row that
it writes. So the stream is rounded once a sublayer, as in the reference pass.
"""

import numpy as np

from epsformer.model.weights import HEADS, UNITS, Weights
from epsformer.runtime.kernel import program as p
from epsformer.runtime.kernel.lookups import find_lookups, lookup_table
from epsformer.runtime.kernel.program import Array, Program

CHUNK = 1 << 18  # lower about this many blocks × rows at a time, to keep the temporaries small


def lower(weights: Weights) -> Program:
    present = np.logical_and(weights.w_v.any(axis=2), weights.w_o.any(axis=2))  # (A, 2)
    attending = present.any(axis=1)
    lookups = find_lookups(weights, weights.attn_block[attending])
    plain = np.logical_or(weights.w_2.any(axis=(1, 2)), weights.b_2.any(axis=1))
    for lookup in lookups:
        plain[lookup.start : lookup.stop] = False

    listing = Listing(weights)
    for layers in chunks(np.flatnonzero(attending), weights.width):
        add_attention(listing, weights, layers, present[layers])
    for blocks in chunks(np.flatnonzero(plain), weights.width):
        add_feed_forward(listing, weights, blocks)
    tables, size = [np.empty(0, weights.pos.dtype)], 0
    for lookup in lookups:
        written, table = lookup_table(weights, lookup)
        lines, _, reads, writes = listing.blank(1)
        reads[0, lookup.row] = writes[0, written] = 1  # only to list the rows
        jump = listing.add_lines(np.array([lookup.start]), p.LOOKUP, lines)
        jump["table"], jump["blocks"] = size, lookup.stop - lookup.start
        jump["scalar"] = lookup.sign
        tables.append(table)
        size += len(table)

    return Program(*listing.finish(), np.concatenate(tables), p.tile_positions(weights.pos))


def chunks(indices: Array, width: int) -> list[Array]:
    step = max(1, CHUNK // width)
    return [indices[start : start + step] for start in range(0, len(indices), step)]


class Listing:
    """Operations, added for many blocks at a time. Those of one block run in the order added."""

    def __init__(self, weights: Weights) -> None:
        self.dtype, self.width = weights.pos.dtype, weights.width
        self.blocks = [np.empty(0, np.int64)]
        self.operations = [np.empty(0, p.operation_type(self.dtype))]
        self.lines = [np.empty((0, p.LINE), self.dtype)]
        self.rows = [np.empty(0, np.int32)]
        self.size = 0  # lines so far

    def add(self, blocks: Array, kind: Array | int, row: int = 0, scalar: Array | int = 0) -> Array:
        new = np.zeros(len(blocks), p.operation_type(self.dtype))
        new["kind"], new["row"], new["scalar"] = kind, row, scalar
        self.blocks.append(blocks)
        self.operations.append(new)
        return new

    def blank(self, count: int) -> tuple[Array, Array, Array, Array]:
        """All possible lines of ``count`` operations; then views of their biases (count, 4),
        reads (count, D, 4) and writes (count, D, 5)."""
        lines = np.zeros((count, 1 + 2 * self.width, p.LINE), self.dtype)
        split = 1 + self.width
        return lines, lines[:, 0, :UNITS], lines[:, 1:split, :UNITS], lines[:, split:]

    def add_lines(self, blocks: Array, kind: int, lines: Array) -> Array:
        """Operations with those of their ``lines`` that are not all zero."""
        kept = np.logical_or.reduce(lines != 0, axis=2)
        kept[:, 0] = True
        new, counts = self.add(blocks, kind), kept.sum(axis=1)
        new["first"] = self.size + np.cumsum(counts) - counts
        new["reads"] = kept[:, 1 : 1 + self.width].sum(axis=1)
        new["writes"] = counts - 1 - new["reads"]
        self.size += int(counts.sum())
        self.lines.append(lines[kept])
        self.rows.append((p.RESIDUAL + (np.nonzero(kept)[1] - 1) % self.width).astype(np.int32))
        return new

    def finish(self) -> tuple[Array, Array, Array]:
        order = np.argsort(np.concatenate(self.blocks), kind="stable")
        operations = np.concatenate(self.operations, dtype=p.operation_type(self.dtype))
        return operations[order], np.concatenate(self.lines), np.concatenate(self.rows)


def add_attention(listing: Listing, weights: Weights, layers: Array, present: Array) -> None:
    blocks = weights.attn_block[layers]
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
        listing.add(blocks, kind, head, b_q)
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
