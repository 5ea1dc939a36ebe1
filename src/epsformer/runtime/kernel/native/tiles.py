"""Take tiles of samples through a whole program."""

from typing import Any

from numba import uintp

from epsformer.runtime.kernel import program as p
from epsformer.runtime.kernel.native.heads import attend
from epsformer.runtime.kernel.native.lanes import lane_count, load, store
from epsformer.runtime.kernel.native.memory import (
    address,
    aligned,
    at,
    internal,
    stack_words,
    stopped,
    take_tile,
)
from epsformer.runtime.kernel.native.search import look_up
from epsformer.runtime.kernel.native.sums import ramps, sums
from epsformer.runtime.kernel.native.units import block, mix, project
from epsformer.runtime.kernel.program import Array


def run_tiles(
    operations: Array,
    lines: Array,
    rows: Array,
    tables: Array,
    height: int,
    pos: Array,
    tile_samples: int,
    x: Array,
    y: Array,
    scratch: Array,
    shared: Array,
) -> None:
    """x (batch, n, d) -> y (batch, n, k), for every tile that no other thread takes first."""
    batch, tokens, features = x.shape
    stride, outputs = pos.shape[1], y.shape[2]
    private = stack_words(2)
    private[0] = private[1] = 0
    control, tile = address(shared) if len(shared) else private, aligned(address(scratch))
    residual, shares = at(tile, p.RESIDUAL * stride), at(tile, height * stride)
    while not stopped(control):
        first = take_tile(control) * tile_samples
        if first >= batch:
            return
        samples = min(tile_samples, batch - first)
        columns = samples * tokens
        embed(at(address(x), first * tokens * features), features, pos, residual, columns)
        start = 0
        while start < len(operations):
            stop = start
            for strip in range(0, columns, p.STRIP):
                part, size = at(tile, strip), min(p.STRIP, columns - strip)
                stop = run_strip(operations, start, lines, rows, part, stride, size, control)
            if stop < len(operations):
                operation = operations[stop]
                if operation.kind == p.LOOKUP:
                    listed = at(address(rows), operation.first)
                    look_up(operation, listed, address(tables), tile, stride, columns, control)
                else:
                    attend(operation, shares, tile, stride, samples, tokens, control)
            start = stop + 1
        target = at(address(y), first * tokens * outputs)
        for row in range(outputs):
            for j in range(columns):
                target[j * outputs + row] = residual[row * stride + j]


@internal
def embed(x: Any, features: int, pos: Array, residual: Any, columns: int) -> None:
    """Pad the tokens at ``x`` with zero features, add the positions, and transpose."""
    width, stride = pos.shape
    for r in range(width):
        row, positions = at(residual, r * stride), at(address(pos), r * stride)
        for j in range(0, columns, lane_count(row)):
            store(row, j, load(positions, j))
        if r < features:
            for j in range(columns):
                row[j] += x[j * features + r]


@internal
def run_strip(
    operations: Array,
    start: int,
    all_lines: Array,
    all_rows: Array,
    tile: Any,
    stride: int,
    columns: int,
    control: Any,
) -> int:
    """Run the operations from ``start`` up to one on the whole tile, and return its index."""
    for index in range(start, len(operations)):
        if stopped(control):
            break
        operation = operations[uintp(index)]
        lines = at(address(all_lines), operation.first * p.LINE)
        rows = at(address(all_rows), operation.first)
        if operation.kind == p.BLOCK:
            block(operation, lines, rows, tile, stride, columns)
        elif operation.kind == p.PROJECT:
            project(operation, lines, rows, tile, stride, columns)
        elif operation.kind == p.MIX:
            mix(operation, lines, rows, tile, stride, columns)
        elif operation.kind == p.RAMPS:
            ramps(operation, lines, rows, tile, stride, columns)
        elif operation.kind <= p.WRITE:
            sums(operation, lines, rows, tile, stride, columns)
        else:
            return index
    return len(operations)
