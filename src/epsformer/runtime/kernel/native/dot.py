"""DOT and CAUSAL_DOT: heads of any size, for a vector of queries at a time.

The scores are rounded, the top one is subtracted, the values are weighed by the exponentials, and
their sum is divided by the exponentials' own. Each sum takes the keys in a fixed order, and a
masked key adds exactly 0 whatever it holds. So a causal token's bits depend on no later token, nor
on how many there are.
"""

from typing import Any

import numpy as np
from numba import intp

from epsformer.runtime.kernel.native.exp import exp_pair
from epsformer.runtime.kernel.native.lanes import (
    add,
    divide,
    fma,
    from_lane,
    lane_count,
    load,
    maximum,
    number,
    splat,
    store,
    subtract,
)
from epsformer.runtime.kernel.native.memory import at, inlined, internal, stopped
from epsformer.runtime.kernel.program import CAUSAL_DOT


@internal
def dot_head(
    operation: Any, shares: Any, tile: Any, stride: int, samples: int, tokens: int, control: Any
) -> None:
    """``shares`` has room for a vector for each key, and for three more."""
    size, channels, lanes = intp(operation.reads), intp(operation.writes), lane_count(tile)
    for sample in range(samples):
        values = at(tile, operation.table * stride + sample * tokens)
        queries, keys = at(values, channels * stride), at(values, (channels + size) * stride)
        results = at(tile, operation.row * stride + sample * tokens)
        for j in range(0, tokens, lanes):
            if stopped(control):
                return
            # All queries see the first `common` keys. A later key i is seen from lane i - j on.
            common = seen = tokens
            if operation.kind == CAUSAL_DOT:
                common, seen = j, min(j + lanes, tokens)
            score(shares, at(queries, j), keys, size, stride, seen)
            total = exponentiate(shares, common, seen)
            for first in range(0, channels, 4):
                source, target = at(values, first * stride), at(results, first * stride + j)
                weigh(target, source, channels - first, stride, shares, total, common, seen)


@inlined
def score(scores: Any, queries: Any, keys: Any, size: int, stride: int, seen: int) -> None:
    lanes, zero = lane_count(scores), splat(number(scores, 0))
    for i in range(0, seen, 4):
        a = b = c = d = zero
        for channel in range(size):
            q, k = load(queries, channel * stride), at(keys, channel * stride + i)
            a, b = fma(q, splat(k[0]), a), fma(q, splat(k[1]), b)
            c, d = fma(q, splat(k[2]), c), fma(q, splat(k[3]), d)
        store(scores, i * lanes, a)
        store(scores, (i + 1) * lanes, b)
        store(scores, (i + 2) * lanes, c)
        store(scores, (i + 3) * lanes, d)


@inlined
def exponentiate(scores: Any, common: int, seen: int) -> Any:
    """Replace each score by exp(score - top), and return their sum."""
    lanes = lane_count(scores)
    top = lowest = splat(number(scores, -np.inf))
    for i in range(common, seen):
        store(scores, i * lanes, from_lane(i - common, load(scores, i * lanes), lowest))
    store(scores, seen * lanes, lowest)  # keys go in pairs, and this one's share is 0
    for i in range(0, seen * lanes, 2 * lanes):
        top = maximum(top, maximum(load(scores, i), load(scores, i + lanes)))
    total = splat(number(scores, 0))
    for i in range(0, seen * lanes, 2 * lanes):
        a, b = exp_pair(subtract(load(scores, i), top), subtract(load(scores, i + lanes), top))
        store(scores, i, a)
        store(scores, i + lanes, b)
        total = add(total, add(a, b))
    return total


@inlined
def weigh(
    results: Any,
    values: Any,
    channels: int,
    stride: int,
    shares: Any,
    total: Any,
    common: int,
    seen: int,
) -> None:
    """Four channels at once. Of fewer, the last is taken several times."""
    lanes, last = lane_count(shares), (channels - 1) * stride
    second, third, fourth = min(stride, last), min(2 * stride, last), min(3 * stride, last)
    a = b = c = d = splat(number(shares, 0))
    for i in range(common):
        share, v = load(shares, i * lanes), at(values, i)
        a, b = fma(share, splat(v[0]), a), fma(share, splat(v[second]), b)
        c, d = fma(share, splat(v[third]), c), fma(share, splat(v[fourth]), d)
    for i in range(common, seen):
        share, v, lane = load(shares, i * lanes), at(values, i), i - common
        a = from_lane(lane, fma(share, splat(v[0]), a), a)
        b = from_lane(lane, fma(share, splat(v[second]), b), b)
        c = from_lane(lane, fma(share, splat(v[third]), c), c)
        d = from_lane(lane, fma(share, splat(v[fourth]), d), d)
    store(results, 0, divide(a, total))
    store(results, second, divide(b, total))
    store(results, third, divide(c, total))
    store(results, fourth, divide(d, total))
