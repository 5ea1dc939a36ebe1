"""LOOKUP: take each token through only those blocks that may act on it. See `lookups`.

Where tokens stop at many blocks it is quicker to run every block on vectors of tokens, and the
remaining tokens go that way. The bits are the same, so the choice affects nothing but the time.
"""

from typing import Any

from numba import intp

from epsformer.runtime.kernel.lookups import LATER
from epsformer.runtime.kernel.native.lanes import fma, relu
from epsformer.runtime.kernel.native.memory import at, inlined, internal, stack_words, stopped
from epsformer.runtime.kernel.native.units import block
from epsformer.runtime.kernel.program import LINE, STRIP

STOP_COST = 16  # one token's stop at a block takes as long as its share of this many blocks


@internal
def look_up(
    operation: Any, rows: Any, tables: Any, tile: Any, stride: int, columns: int, control: Any
) -> None:
    tree, blocks, sign = at(tables, operation.table), operation.count, operation.scalar
    writes, read = intp(operation.writes), at(tile, rows[1] * stride)
    leaves = 1
    while leaves < blocks:
        leaves *= 2
    entries, size = at(tree, 2 * leaves), (2 + writes) * LINE
    nodes, keys = stack_words(STRIP), tile  # row 0 is free between sublayers
    done, credit = 0, 4 * blocks
    while done < columns and credit > 0:
        # A strip of tokens descends together, so that their cache misses overlap.
        count = min(STRIP, columns - done)
        for j in range(count):
            nodes[j], keys[j] = 1, sign * read[done + j]
        while nodes[0] < leaves:
            for j in range(count):
                nodes[j] = child(tree, nodes[j], keys[j])
        for j in range(count):
            node, y, later = nodes[j], keys[j], tree[1]
            while not y <= later:
                entry = at(entries, (node - leaves) * size)
                apply_block(entry, writes, rows, at(tile, done), stride)
                y, later, credit = sign * read[done], entry[LATER], credit - STOP_COST
                if y <= later or node - leaves == blocks - 1:  # a NaN is above everything
                    break
                node = next_leaf(tree, leaves, node, y)
            done, credit = done + 1, credit + blocks
            if credit <= 0 or stopped(control):
                credit = 0
                break
    for start in range(done, columns, STRIP):
        for index in range(blocks):
            if stopped(control):
                return
            entry, count = at(entries, index * size), min(STRIP, columns - start)
            block(operation, entry, rows, at(tile, start), stride, count)


@inlined
def child(tree: Any, node: int, y: float) -> int:
    """The left child, unless all its blocks leave y alone."""
    return 2 * node + (y <= tree[2 * node])


@inlined
def next_leaf(tree: Any, leaves: int, node: int, y: float) -> int:
    """The first leaf after ``node`` whose block may act on y. There must be one."""
    node += 1
    while y <= tree[node]:
        node = (node + 1) >> 1  # a larger subtree that adds only later blocks
    while node < leaves:
        node = child(tree, node, y)
    return node


@inlined
def apply_block(lines: Any, writes: int, rows: Any, token: Any, stride: int) -> None:
    """`block` for one token: the same steps in the same order."""
    w, z = at(lines, LINE), token[rows[1] * stride]
    a, b = relu(fma(w[0], z, lines[0])), relu(fma(w[1], z, lines[1]))
    c, d = relu(fma(w[2], z, lines[2])), relu(fma(w[3], z, lines[3]))
    for i in range(2, 2 + writes):
        w = at(lines, i * LINE)
        token[rows[i] * stride] += fma(w[3], d, fma(w[2], c, fma(w[1], b, fma(w[0], a, w[4]))))
