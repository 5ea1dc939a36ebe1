"""LOOKUP: take each token through only those blocks that may act on it. See `lookups`."""

from typing import Any

from epsformer.model.weights import UNITS
from epsformer.runtime.kernel.lookups import BIASES, LATER, SLOPES, WRITES
from epsformer.runtime.kernel.native.lanes import fma, number, relu
from epsformer.runtime.kernel.native.memory import at, inlined, internal, stopped, strip_of_integers
from epsformer.runtime.kernel.program import RESIDUAL


@internal
def look_up(
    operation: Any, tables: Any, tile: Any, stride: int, columns: int, width: int, control: Any
) -> None:
    tree, sign = at(tables, operation.first), operation.bias
    read, residual = at(tile, operation.row * stride), at(tile, RESIDUAL * stride)
    nodes = strip_of_integers()
    for j in range(columns):
        nodes[j] = 1
        tile[j] = sign * read[j]  # row 0 is scratch
    # All tokens descend together, so that their cache misses overlap.
    leaves = 1
    while leaves < operation.count:
        for j in range(columns):
            nodes[j] = child(tree, nodes[j], tile[j])
        leaves *= 2
    for j in range(columns):
        node, y, later = nodes[j], tile[j], tree[1]
        while not y <= later and not stopped(control):
            entry = at(tree, 2 * leaves + (node - leaves) * (WRITES + UNITS * width))
            apply_block(entry, y, at(residual, j), stride, width)
            y, later = sign * read[j], entry[LATER]
            if y <= later or node - leaves == operation.count - 1:  # a NaN is above everything
                break
            node += 1
            while y <= tree[node]:
                node = (node + 1) >> 1  # a larger subtree that adds only later blocks
            while node < leaves:
                node = child(tree, node, y)


@inlined
def child(tree: Any, node: int, y: float) -> int:
    """The left child, unless all its blocks leave y alone."""
    return 2 * node + (y <= tree[2 * node])


@inlined
def apply_block(entry: Any, y: float, token: Any, stride: int, width: int) -> None:
    """The steps of RELU and ADD, in their order, so that the result has the same bits."""
    a = relu(fma(entry[SLOPES], y, entry[BIASES]))
    b = relu(fma(entry[SLOPES + 1], y, entry[BIASES + 1]))
    c = relu(fma(entry[SLOPES + 2], y, entry[BIASES + 2]))
    d = relu(fma(entry[SLOPES + 3], y, entry[BIASES + 3]))
    for row in range(width):
        w = at(entry, WRITES + UNITS * row)
        total = fma(w[1], b, fma(w[0], a, number(entry, 0)))
        token[row * stride] += fma(w[3], d, fma(w[2], c, total))
