"""Runs of blocks in which the weights prove that most blocks leave a token alone.

Take a block with no head and no b_2, whose units all read y = sign × (one row) with positive
weights. A unit relu(w y + b) is exactly 0, fused or not, when y ≤ -b/w. So the block is the
identity for y up to its *threshold*, the least of its units'. A binary tree of minima over the
thresholds finds the next block that may act on y, whatever their order.
"""

from dataclasses import dataclass

import numpy as np

from epsformer.model.weights import UNITS, Weights
from epsformer.runtime.kernel.program import Array

SHORTEST = 24  # a shorter run is quicker to execute than to search

# An entry is one block: the least threshold of all later blocks, then w (4), b (4), w_2 (D, 4).
LATER, SLOPES, BIASES, WRITES = 0, 1, 1 + UNITS, 1 + 2 * UNITS


@dataclass(frozen=True)
class Lookup:
    """The blocks ``start`` to ``stop - 1`` read nothing but ``sign`` × residual row ``row``."""

    start: int
    stop: int
    row: int
    sign: int


def find_lookups(weights: Weights, with_heads: Array) -> list[Lookup]:
    """Every run of at least `SHORTEST` such blocks. ``with_heads`` lists blocks that attend."""
    if weights.depth < SHORTEST:
        return []
    used = np.asarray(weights.w_2.any(axis=1))
    reads: Array = np.concatenate([weights.w_1 > 0, weights.w_1 < 0], axis=2)
    reads = np.logical_or.reduce(reads & used[..., None], axis=1)  # (L, 2 D): +rows, then -rows
    fits = (reads.sum(axis=1) == 1) & ~weights.b_2.any(axis=1)
    fits[with_heads] = False
    key = np.where(fits, reads.argmax(axis=1), -1)
    edges = np.flatnonzero(np.diff(key, prepend=-2, append=-2))
    starts, stops = edges[:-1], edges[1:]
    long = (stops - starts >= SHORTEST) & fits[starts]
    width = weights.width
    return [
        Lookup(start, stop, int(key[start] % width), 1 if key[start] < width else -1)
        for start, stop in zip(starts[long].tolist(), stops[long].tolist(), strict=True)
    ]


def lookup_table(weights: Weights, lookup: Lookup) -> Array:
    """The tree, then the entries, flat. Node i has children 2i and 2i + 1; the root is node 1."""
    blocks = slice(lookup.start, lookup.stop)
    writes = weights.w_2[blocks]
    used = writes.any(axis=1)
    slopes = np.where(used, weights.w_1[blocks, :, lookup.row] * lookup.sign, 0)
    biases = np.where(used, weights.b_1[blocks], 0)
    least = unit_thresholds(slopes, biases).min(axis=1)

    leaves = 1 << (len(least) - 1).bit_length()
    table = np.full(2 * leaves + len(least) * (WRITES + writes[0].size), np.inf, writes.dtype)
    tree, entries = table[: 2 * leaves], table[2 * leaves :].reshape(len(least), -1)
    tree[leaves : leaves + len(least)] = least
    while leaves > 1:
        level = tree[leaves : 2 * leaves]
        tree[leaves // 2 : leaves] = np.minimum(level[::2], level[1::2])
        leaves //= 2
    entries[:-1, LATER] = np.minimum.accumulate(least[:0:-1])[::-1]
    entries[:, SLOPES:BIASES] = slopes
    entries[:, BIASES:WRITES] = biases
    entries[:, WRITES:] = writes.reshape(len(least), -1)
    return table


def unit_thresholds(slopes: Array, biases: Array) -> Array:
    """-b/w rounded down, for w ≥ 0: a finite y up to it has w y + b ≤ 0.

    >>> unit_thresholds(np.array([2.0, 3.0, 0.0, 0.0]), np.array([-3.0, -3.0, -1.0, 1.0])).tolist()
    [1.5, 0.9999999999999999, inf, -inf]
    """
    with np.errstate(all="ignore"):
        quotient = -biases / slopes
        exact = (np.frexp(slopes)[0] == 0.5) & (quotient * slopes == -biases)
        below = np.where(exact, quotient, np.nextafter(quotient, -np.inf))
    below[slopes == 0] = np.where(biases[slopes == 0] > 0, -np.inf, np.inf)
    return below
