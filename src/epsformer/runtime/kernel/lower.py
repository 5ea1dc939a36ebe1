"""Weights -> `Program`, dropping zero weights, unused units and absent heads.

Each sublayer first computes its units or heads into scratch rows, and then adds one sum to each
residual row that it writes. So the stream is rounded once a sublayer, as in the reference pass.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from epsformer.model.weights import HEADS, Weights
from epsformer.runtime.kernel import program as p
from epsformer.runtime.kernel.lookups import find_lookups, lookup_table
from epsformer.runtime.kernel.program import Array, Program

CHUNK = 1 << 18  # lower about this many blocks × rows at a time, to keep the temporaries small


class Group(NamedTuple):
    """Operations of one sort, at most a few for each of many blocks."""

    blocks: Array  # (operations,)
    kind: Array | int
    row: Array | int
    bias: Array | int
    matrix: Array  # (operations, rows read): the weights of each sum, zeros included
    offset: int = p.RESIDUAL  # the row that the matrix's first column reads


def lower(weights: Weights) -> Program:
    dtype = weights.pos.dtype
    present = np.logical_and(weights.w_v.any(axis=2), weights.w_o.any(axis=2))  # (A, 2)
    operations = [np.empty(0, p.operation_type(dtype))]
    terms = [np.empty(0, p.term_type(dtype))]
    tables = [np.empty(0, dtype)]
    done = term_count = table_size = 0
    step = max(1, CHUNK // weights.width)
    for lookup in [*find_lookups(weights, weights.attn_block[present.any(axis=1)]), None]:
        end = lookup.start if lookup else weights.depth
        for start in range(done, end, step):
            stop = min(start + step, end)
            groups = [
                *attention(weights, present, start, stop),
                *feed_forward(weights, start, stop),
            ]
            new_operations, new_terms = interleave(groups, dtype)
            new_operations["first"] += term_count
            term_count += len(new_terms)
            operations.append(new_operations)
            terms.append(new_terms)
        if lookup:
            row, count = p.RESIDUAL + lookup.row, lookup.stop - lookup.start
            jump = (p.LOOKUP, row, table_size, count, lookup.sign)
            operations.append(np.array([jump], p.operation_type(dtype)))
            tables.append(lookup_table(weights, lookup))
            table_size += len(tables[-1])
            done = lookup.stop
    return Program(
        np.concatenate(operations, dtype=p.operation_type(dtype)),
        np.concatenate(terms, dtype=p.term_type(dtype)),
        np.concatenate(tables),
        np.array(weights.pos, order="C"),
    )


def attention(weights: Weights, present: Array, start: int, stop: int) -> Iterator[Group]:
    """The attention sublayers of blocks ``start`` to ``stop - 1``."""
    layers = slice(*np.searchsorted(weights.attn_block, [start, stop]))
    blocks, present = weights.attn_block[layers], present[layers]
    for head in range(HEADS):
        w_q, b_q = weights.w_q[layers, head], weights.b_q[layers, head]
        w_k, w_v = weights.w_k[layers, head], weights.w_v[layers, head]
        here = present[:, head]
        keyed = here & w_k.any(axis=1) & (w_q.any(axis=1) | (b_q != 0))
        general = keyed & w_q.any(axis=1)
        kind = np.select([general, keyed], [p.GENERAL, p.SHARED], p.UNIFORM)
        yield Group(blocks[general], p.SET, p.QUERY, b_q[general], w_q[general])
        yield Group(blocks[keyed], p.SET, p.KEY, 0, w_k[keyed])
        yield Group(blocks[here], p.SET, p.VALUE, 0, w_v[here])
        yield Group(blocks[here], kind[here], head, b_q[here], w_v[here, :0])
    w_o = np.where(present[..., None], weights.w_o[layers], 0)
    layer, row = np.nonzero(w_o.any(axis=1))
    yield Group(blocks[layer], p.ADD, p.RESIDUAL + row, 0, w_o[layer, :, row], offset=0)


def feed_forward(weights: Weights, start: int, stop: int) -> Iterator[Group]:
    """The feed-forward sublayers of blocks ``start`` to ``stop - 1``."""
    w_1, b_1 = weights.w_1[start:stop], weights.b_1[start:stop]
    w_2, b_2 = weights.w_2[start:stop], weights.b_2[start:stop]
    block, unit = np.nonzero(w_2.any(axis=1))
    yield Group(start + block, p.RELU, unit, b_1[block, unit], w_1[block, unit])
    block, row = np.nonzero(w_2.any(axis=2) | (b_2 != 0))
    yield Group(start + block, p.ADD, p.RESIDUAL + row, b_2[block, row], w_2[block, row], offset=0)


def interleave(groups: list[Group], dtype: np.dtype) -> tuple[Array, Array]:
    """Operations and their terms: block by block, and within a block in the groups' order."""
    blocks = np.concatenate([group.blocks for group in groups])
    operations = np.zeros(len(blocks), p.operation_type(dtype))
    owners, rows, values = [], [], []
    done = 0
    for group in groups:
        new = operations[done : done + len(group.blocks)]
        new["kind"], new["row"], new["bias"] = group.kind, group.row, group.bias
        owner, column = np.nonzero(group.matrix)
        owners.append(done + owner)
        rows.append(group.offset + column)
        values.append(group.matrix[owner, column])
        done += len(new)
    owner = np.concatenate(owners)
    operations["count"] = np.bincount(owner, minlength=done)
    operations = operations[np.argsort(blocks, kind="stable")]
    operations["first"] = np.cumsum(operations["count"]) - operations["count"]
    terms = np.zeros(len(owner), p.term_type(dtype))
    terms["row"], terms["weight"] = np.concatenate(rows), np.concatenate(values)
    return operations, terms[np.argsort(blocks[owner], kind="stable")]
