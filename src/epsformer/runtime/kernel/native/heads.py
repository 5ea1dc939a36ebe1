"""The heads of a tile's samples.

Each takes the steps of the reference pass: round the scores, subtract the top one, take exp, divide
by the sum, and only then weigh the values. A product fused with the subtraction would leave its
rounding error, which is large beside 1 when scores are near 1e18.
"""

from typing import Any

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
from epsformer.runtime.kernel.program import ABSENT, KEY, QUERY, SHARED, UNIFORM, VALUE


@internal
def attend(
    operation: Any, shares: Any, tile: Any, stride: int, samples: int, tokens: int, control: Any
) -> None:
    result = at(tile, operation.row * stride)
    if operation.kind == ABSENT:
        for j in range(0, samples * tokens, lane_count(tile)):
            store(result, j, splat(number(tile, 0)))
    elif operation.kind == UNIFORM:
        uniform_head(result, tile, stride, samples, tokens)
    elif operation.kind == SHARED:
        shared_head(result, operation.scalar, tile, stride, samples, tokens)
    else:
        general_head(result, shares, tile, stride, samples, tokens, control)


@inlined
def fill(row: Any, start: int, tokens: int, value: float) -> None:
    """Give ``value`` to a sample's tokens. The next sample overwrites what spills into it."""
    for column in range(start, start + tokens, lane_count(row)):
        store(row, column, splat(value))


@internal
def uniform_head(result: Any, tile: Any, stride: int, samples: int, tokens: int) -> None:
    values = at(tile, VALUE * stride)
    share = number(tile, 1) / number(tile, tokens)
    for sample in range(samples):
        start = sample * tokens
        mean = number(tile, 0)
        for i in range(start, start + tokens):
            mean = fma(share, values[i], mean)
        fill(result, start, tokens, mean)


@internal
def shared_head(
    result: Any, query: float, tile: Any, stride: int, samples: int, tokens: int
) -> None:
    """All tokens of a sample have the same query, so one softmax serves them all."""
    scores, values = at(tile, KEY * stride), at(tile, VALUE * stride)
    columns, lanes = samples * tokens, lane_count(tile)
    for j in range(0, columns, lanes):
        store(scores, j, multiply(splat(query), load(scores, j)))
    for sample in range(samples):
        start = sample * tokens
        top = scores[start]
        for i in range(start + 1, start + tokens):
            top = maximum(scores[i], top)
        fill(result, start, tokens, top)
    for j in range(0, columns, lanes):
        store(scores, j, exp(subtract(load(scores, j), load(result, j))))
    for sample in range(samples):
        start = sample * tokens
        total = number(tile, 0)
        for i in range(start, start + tokens):
            total += scores[i]
        fill(result, start, tokens, total)
    for j in range(0, columns, lanes):
        store(scores, j, divide(load(scores, j), load(result, j)))
    for sample in range(samples):
        start = sample * tokens
        mean = number(tile, 0)
        for i in range(start, start + tokens):
            mean = fma(scores[i], values[i], mean)
        fill(result, start, tokens, mean)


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
