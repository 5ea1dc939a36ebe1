"""Heads with one query for all tokens, and narrow heads.

An unmasked one takes the steps of the reference pass: round the scores, subtract the top one, take
exp, divide by the sum, and only then weigh the values. A product fused with the subtraction would
leave its rounding error, which is large beside 1 when scores are near 1e18.
"""

from typing import Any

from epsformer.runtime.kernel import program as p
from epsformer.runtime.kernel.native.dot import dot_head
from epsformer.runtime.kernel.native.exp import exp
from epsformer.runtime.kernel.native.lanes import (
    add,
    divide,
    fma,
    lane_count,
    load,
    maximum,
    multiply,
    number,
    splat,
    store,
    subtract,
)
from epsformer.runtime.kernel.native.memory import at, inlined, internal, stopped
from epsformer.runtime.kernel.program import KEY, QUERY, VALUE


@internal
def attend(
    operation: Any, shares: Any, tile: Any, stride: int, samples: int, tokens: int, control: Any
) -> None:
    result = at(tile, operation.row * stride)
    if operation.kind >= p.DOT:
        dot_head(operation, shares, tile, stride, samples, tokens, control)
    elif operation.kind == p.GENERAL:
        general_head(result, shares, tile, stride, samples, tokens, control)
    elif operation.kind == p.ABSENT:
        for j in range(0, samples * tokens, lane_count(tile)):
            store(result, j, splat(number(tile, 0)))
    else:
        scores = at(tile, KEY * stride)
        if operation.kind == p.SHARED:
            softmax(scores, operation.scalar, result, samples, tokens)
        for channel in range(operation.writes):
            values = at(tile, (operation.table + channel) * stride)
            means = at(result, channel * stride)
            if operation.kind == p.UNIFORM:
                uniform_means(means, values, samples, tokens)
            elif operation.kind == p.RUNNING:
                running_means(means, values, samples, tokens)
            else:
                weighted_means(means, values, scores, samples, tokens)


@inlined
def fill(row: Any, start: int, tokens: int, value: float) -> None:
    """Give ``value`` to a sample's tokens. The next sample overwrites what spills into it."""
    for column in range(start, start + tokens, lane_count(row)):
        store(row, column, splat(value))


@internal
def uniform_means(result: Any, values: Any, samples: int, tokens: int) -> None:
    share = number(values, 1) / number(values, tokens)
    for sample in range(samples):
        start = sample * tokens
        mean = number(values, 0)
        for i in range(start, start + tokens):
            mean = fma(share, values[i], mean)
        fill(result, start, tokens, mean)


@internal
def running_means(result: Any, values: Any, samples: int, tokens: int) -> None:
    for sample in range(samples):
        start = sample * tokens
        total = number(values, 0)
        for i in range(tokens):
            total += values[start + i]
            result[start + i] = total / number(values, i + 1)


@internal
def weighted_means(result: Any, values: Any, shares: Any, samples: int, tokens: int) -> None:
    for sample in range(samples):
        start = sample * tokens
        mean = number(values, 0)
        for i in range(start, start + tokens):
            mean = fma(shares[i], values[i], mean)
        fill(result, start, tokens, mean)


@internal
def softmax(scores: Any, query: float, spare: Any, samples: int, tokens: int) -> None:
    """Turn the keys at ``scores`` into their shares, for a query that all tokens have."""
    columns, lanes = samples * tokens, lane_count(scores)
    for j in range(0, columns, lanes):
        store(scores, j, multiply(splat(query), load(scores, j)))
    for sample in range(samples):
        start = sample * tokens
        top = scores[start]
        for i in range(start + 1, start + tokens):
            top = maximum(scores[i], top)
        fill(spare, start, tokens, top)
    for j in range(0, columns, lanes):
        store(scores, j, exp(subtract(load(scores, j), load(spare, j))))
    for sample in range(samples):
        start = sample * tokens
        total = number(scores, 0)
        for i in range(start, start + tokens):
            total += scores[i]
        fill(spare, start, tokens, total)
    for j in range(0, columns, lanes):
        store(scores, j, divide(load(scores, j), load(spare, j)))


@internal
def general_head(
    result: Any, shares: Any, tile: Any, stride: int, samples: int, tokens: int, control: Any
) -> None:
    """A vector of queries at a time. ``shares`` has room for a vector for each key."""
    lanes, zero = lane_count(tile), splat(number(tile, 0))
    for sample in range(samples):
        start = sample * tokens
        keys, values = at(tile, KEY * stride + start), at(tile, VALUE * stride + start)
        low = high = keys[0]
        for i in range(1, tokens):
            low, high = min(low, keys[i]), max(high, keys[i])
        for j in range(start, start + tokens, lanes):
            if stopped(control):
                return
            query = load(tile, QUERY * stride + j)
            # Rounding is monotonic, so the top score comes from the lowest or the highest key.
            top = maximum(multiply(query, splat(low)), multiply(query, splat(high)))
            total = mean = zero
            for i in range(tokens):
                share = exp(subtract(multiply(query, splat(keys[i])), top))
                store(shares, i * lanes, share)
                total = add(total, share)
            for i in range(tokens):
                mean = fma(divide(load(shares, i * lanes), total), splat(values[i]), mean)
            store(result, j, mean)
