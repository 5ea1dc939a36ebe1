"""Runs of blocks in which the weights prove that most blocks leave a token alone.

Take a block with no head and no b_2, whose units all read y = sign × (one row) with positive
weights. A unit relu(w y + b) is exactly 0, fused or not, when y ≤ -b/w. So the block is the
identity for y up to its *threshold*, the least of its units'. A binary tree of minima over the
thresholds finds the next block that may act on y, whatever their order.
"""

from dataclasses import dataclass

import numpy as np

from epsformer.model.weights import UNITS, Weights
from epsformer.runtime.kernel.program import LINE, Array

SHORTEST = 32  # a shorter run is quicker to execute than to search
LATER = LINE + UNITS  # a block's second line ends with the least threshold of all later blocks


@dataclass(frozen=True)
class Lookup:
    """The blocks ``start`` to ``stop - 1`` read nothing but ``sign`` × residual row ``row``."""

    start: int
    stop: int
    row: int
    sign: int


def find_lookups(weights: Weights, with_heads: Array) -> list[Lookup]:
    """Every run of at least `SHORTEST` such blocks. ``with_heads`` lists blocks that attend."""
    if weights.depth < SHORTEST or weights.units != UNITS:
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


def lookup_table(weights: Weights, lookup: Lookup) -> tuple[Array, Array]:
    """The residual rows that the run writes, and its table: the tree, then each block's lines.

    Node i of the tree has children 2i and 2i + 1, and the root is node 1.
    """
    blocks, count = slice(lookup.start, lookup.stop), lookup.stop - lookup.start
    written = np.flatnonzero(weights.w_2[blocks].any(axis=(0, 2)))
    leaves = 1 << (count - 1).bit_length()
    table = np.zeros(2 * leaves + count * (2 + len(written)) * LINE, weights.pos.dtype)
    tree, lines = table[: 2 * leaves], table[2 * leaves :].reshape(count, -1, LINE)

    used = weights.w_2[blocks].any(axis=1)
    biases, slopes = lines[:, 0, :UNITS], lines[:, 1, :UNITS]
    np.copyto(biases, weights.b_1[blocks], where=used)
    np.copyto(slopes, weights.w_1[blocks, :, lookup.row], where=used)
    lines[:, 2:, :UNITS] = weights.w_2[blocks, written]

    least = unit_thresholds(np.abs(slopes), biases).min(axis=1)
    lines.reshape(count, -1)[:, LATER] = np.append(
        np.minimum.accumulate(least[:0:-1])[::-1], np.inf
    )
    tree[leaves : leaves + count], tree[leaves + count :] = least, np.inf
    while leaves > 1:
        level = tree[leaves : 2 * leaves]
        tree[leaves // 2 : leaves] = np.minimum(level[::2], level[1::2])
        leaves //= 2
    return written, table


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
