"""Sublayers of any size, lowered one at a time."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import islice

import numpy as np

from epsformer.model.weights import UNITS, Weights
from epsformer.runtime.channels import live_heads
from epsformer.runtime.kernel import program as p
from epsformer.runtime.kernel.listing import Listing
from epsformer.runtime.kernel.program import Array

SMALLEST_GROUP = 3  # fewer units are as quick one by one
SMALL_GROUP = 12  # fewer units do not pay for reading their form again


def add_attention(listing: Listing, weights: Weights, layer: int) -> None:
    """The first work rows take the heads' results. Those after serve one head after another."""
    block, heads = int(weights.attn_block[layer]), live_heads(weights, layer)
    w_q, b_q, w_k = weights.w_q[layer], weights.b_q[layer], weights.w_k[layer]
    written = np.concatenate([mixed for _, mixed in heads])
    result = listing.work
    for keyed, mixed in heads:
        shared = not weights.causal and not w_q[keyed].any()
        asked = keyed[:0] if shared else keyed
        matrix = np.concatenate([weights.w_v[layer, mixed], w_q[asked], w_k[keyed]])
        biases = np.concatenate([np.zeros(len(mixed)), b_q[asked], np.zeros(len(keyed))])
        rows = listing.work_rows(len(written), len(matrix))
        listing.add_sums(block, p.SUM, matrix, biases, listing.stream, rows)
        if not len(keyed):
            kind = p.RUNNING if weights.causal else p.UNIFORM
        elif shared:
            kind, keys = p.SHARED, rows[len(mixed) :]
            listing.add_sums(block, p.SUM, b_q[None, keyed], np.zeros(1), keys, np.array([p.KEY]))
        else:
            kind = p.CAUSAL_DOT if weights.causal else p.DOT
        head = listing.add(np.array([block]), kind, result, 1)
        head["table"], head["reads"], head["writes"] = rows[0], len(keyed), len(mixed)
        result += len(mixed)
    listing.add_writes(block, weights.w_o[layer, written].T, np.zeros(weights.width))


def add_feed_forward(listing: Listing, weights: Weights, block: int) -> None:
    """A group of units leaves its part of each sum in a work row. Any other unit has its own."""
    w_1, b_1, w_2 = weights.w_1[block], weights.b_1[block], weights.w_2[block]
    single = np.array(w_2.any(axis=0))
    parts: list[int] = []  # the residual row that each work row so far belongs to
    for units, rows in groups(w_1, w_2):
        targets = listing.work_rows(len(parts), len(rows))
        add_ramps(listing, block, w_1[units[0]], b_1[units], w_2[np.ix_(rows, units)], targets[0])
        parts += rows
        single[units] = False
    hidden = listing.work_rows(len(parts), int(single.sum()))
    listing.add_sums(block, p.UNIT, w_1[single], b_1[single], listing.stream, hidden)
    ones = np.arange(weights.width)[:, None] == np.array(parts, int)
    listing.add_writes(block, np.concatenate([ones, w_2[:, single]], axis=1), weights.b_2[block])


def groups(w_1: Array, w_2: Array) -> Iterator[tuple[list[int], list[int]]]:
    """Units that read the same form, and the four rows at most that they write."""
    writes = np.ascontiguousarray((w_2 != 0).T)
    counts = writes.sum(axis=1)
    forms: dict[bytes, dict[tuple[int, ...], list[int]]] = defaultdict(lambda: defaultdict(list))
    for unit in np.flatnonzero((counts > 0) & (counts <= UNITS)).tolist():
        read = np.flatnonzero(w_1[unit])
        form = read.tobytes() + w_1[unit, read].tobytes()
        forms[form][tuple(np.flatnonzero(writes[unit]).tolist())].append(unit)
    for by_rows in forms.values():
        for rows, units in merged(by_rows).items():
            if len(units) >= SMALLEST_GROUP:
                yield units, list(rows)


def merged(by_rows: dict[tuple[int, ...], list[int]]) -> dict[tuple[int, ...], list[int]]:
    """A few units join the largest group that writes their rows anyway."""
    result: dict[tuple[int, ...], list[int]] = {}
    for rows, units in sorted(by_rows.items(), key=lambda item: -len(item[1])):
        hosts = islice(result, UNITS if len(units) < SMALL_GROUP else 0)
        host = next((other for other in hosts if set(rows) <= set(other)), rows)
        result.setdefault(host, []).extend(units)
    return result


def add_ramps(
    listing: Listing, block: int, form: Array, biases: Array, w_2: Array, target: int
) -> None:
    read, count = np.flatnonzero(form), len(biases)
    lines = np.zeros((1 + len(read) + count, p.LINE), listing.dtype)
    rows, units = np.zeros(len(lines), np.int32), lines[1 + len(read) :]
    lines[1 : 1 + len(read), 0], rows[1 : 1 + len(read)] = form[read], listing.stream[read]
    units[:, : len(w_2)], units[:, UNITS] = w_2.T, biases
    new = listing.add_packed(np.array([block]), p.RAMPS, np.array([len(lines)]), lines, rows)
    new["row"], new["reads"], new["writes"], new["count"] = target, len(read), len(w_2), count
