"""Weights -> `Program`, dropping unused rows, empty sublayers and absent heads.

Each sublayer first computes its units or heads, and then adds one sum to each residual row that
it writes. So the stream is rounded once a sublayer, as in the reference pass.
"""

import numpy as np

from epsformer.model.weights import HEADS, UNITS, Weights
from epsformer.runtime.kernel import narrow, wide
from epsformer.runtime.kernel import program as p
from epsformer.runtime.kernel.listing import Listing
from epsformer.runtime.kernel.lookups import find_lookups, lookup_table
from epsformer.runtime.kernel.program import Array, Program

CHUNK = 1 << 18  # lower about this many blocks × rows at a time, to keep the temporaries small


def lower(weights: Weights) -> Program:
    present = np.logical_and(weights.w_v.any(axis=2), weights.w_o.any(axis=2))  # (A, h·m)
    attending = present.any(axis=1)
    lookups = find_lookups(weights, weights.attn_block[attending])
    plain = np.logical_or(weights.w_2.any(axis=(1, 2)), weights.b_2.any(axis=1))
    for lookup in lookups:
        plain[lookup.start : lookup.stop] = False

    listing = Listing(weights)
    if (weights.heads, weights.head_size) == (HEADS, 1) and not weights.causal:
        for layers in chunks(np.flatnonzero(attending), weights.width):
            narrow.add_attention(listing, weights, layers)
    else:
        for layer in np.flatnonzero(attending).tolist():
            wide.add_attention(listing, weights, layer)
    if weights.units == UNITS:
        for blocks in chunks(np.flatnonzero(plain), weights.width):
            narrow.add_feed_forward(listing, weights, blocks)
    else:
        for block in np.flatnonzero(plain).tolist():
            wide.add_feed_forward(listing, weights, block)
    tables, size = [np.empty(0, weights.pos.dtype)], 0
    for lookup in lookups:
        written, table = lookup_table(weights, lookup)
        lines, _, reads, writes = listing.blank(1)
        reads[0, lookup.row] = writes[0, written] = 1  # only to list the rows
        jump = listing.add_lines(np.array([lookup.start]), p.LOOKUP, lines)
        jump["table"], jump["count"] = size, lookup.stop - lookup.start
        jump["scalar"] = lookup.sign
        tables.append(table)
        size += len(table)

    return Program(*listing.finish(), np.concatenate(tables), listing.height)


def chunks(indices: Array, width: int) -> list[Array]:
    step = max(1, CHUNK // width)
    return [indices[start : start + step] for start in range(0, len(indices), step)]
