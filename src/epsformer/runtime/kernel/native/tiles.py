"""Take tiles of samples through a whole program."""

from typing import Any

from numba import uintp

from epsformer.runtime.kernel.native.heads import general_head, shared_head, uniform_head
from epsformer.runtime.kernel.native.lanes import number, splat, store
from epsformer.runtime.kernel.native.memory import (
    address,
    aligned,
    at,
    internal,
    stopped,
    take_tile,
)
from epsformer.runtime.kernel.native.search import look_up
from epsformer.runtime.kernel.native.sums import sum_rows
from epsformer.runtime.kernel.program import LOOKUP, RESIDUAL, SHARED, STRIP, UNIFORM, Array


def run_tiles(
    x: Array,
    y: Array,
    operations: Array,
    terms: Array,
    tables: Array,
    pos: Array,
    scratch: Array,
    stride: int,
    tile_samples: int,
    shared: Array,
) -> None:
    """x (batch, n, d) -> y (batch, n, k), for every tile that no other thread takes first."""
    batch, tokens, features = x.shape
    width, outputs = pos.shape[1], y.shape[2]
    control, tile = address(shared), aligned(address(scratch))
    residual, shares = at(tile, RESIDUAL * stride), at(tile, (RESIDUAL + width) * stride)
    while not stopped(control):
        first = take_tile(control) * tile_samples
        if first >= batch:
            return
        samples = min(tile_samples, batch - first)
        columns = samples * tokens
        source = at(address(x), first * tokens * features)
        embed(source, features, address(pos), residual, stride, samples, tokens, width)
        start = 0
        while start < len(operations):
            head = start
            for strip in range(0, columns, STRIP):
                part, size = at(tile, strip), min(STRIP, columns - strip)
                head = run_strip(
                    operations, start, terms, address(tables), part, stride, size, width, control
                )
            if head < len(operations):
                operation = operations[head]
                result = at(tile, operation.row * stride)
                if operation.kind == UNIFORM:
                    uniform_head(result, tile, stride, samples, tokens)
                elif operation.kind == SHARED:
                    shared_head(result, operation.bias, tile, stride, samples, tokens)
                else:
                    general_head(result, shares, tile, stride, samples, tokens, control)
            start = head + 1
        target = at(address(y), first * tokens * outputs)
        for row in range(outputs):
            for j in range(columns):
                target[j * outputs + row] = residual[row * stride + j]


@internal
def embed(
    x: Any, features: int, pos: Any, rows: Any, stride: int, samples: int, tokens: int, width: int
) -> None:
    """Pad the samples at ``x`` with zero features, add the positions, and transpose."""
    columns = samples * tokens
    for r in range(width):
        row = at(rows, r * stride)
        for i in range(tokens):
            row[i] = pos[i * width + r]
        for j in range(tokens, columns):
            row[j] = row[j - tokens]
        store(row, columns, splat(number(row, 0)))
        if r < features:
            for j in range(columns):
                row[j] += x[j * features + r]


@internal
def run_strip(
    operations: Array,
    start: int,
    terms: Array,
    tables: Any,
    tile: Any,
    stride: int,
    columns: int,
    width: int,
    control: Any,
) -> int:
    """Run the operations from ``start`` up to the next head, and return its index."""
    for index in range(start, len(operations)):
        operation = operations[uintp(index)]
        if stopped(control):
            break
        if operation.kind < LOOKUP:
            sum_rows(operation, terms, tile, stride, columns)
        elif operation.kind == LOOKUP:
            look_up(operation, tables, tile, stride, columns, width, control)
        else:
            return index
    return len(operations)
