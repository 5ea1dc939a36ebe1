"""SUM, UNIT, WRITE and RAMPS. Nearly all of a wide circuit's time is spent here."""

from typing import Any

from numba import intp

from epsformer.runtime.kernel.native.lanes import add, fma, lane_count, load, maximum, splat, store
from epsformer.runtime.kernel.native.memory import at, inlined, internal
from epsformer.runtime.kernel.native.units import read_units
from epsformer.runtime.kernel.program import LINE, UNIT, WRITE, ZERO


@internal
def sums(operation: Any, lines: Any, rows: Any, tile: Any, stride: int, columns: int) -> None:
    reads, kind, zero = intp(operation.reads), operation.kind, splat(lines[ZERO])
    targets = at(rows, 1 + reads)
    if operation.writes == 1:
        target = targets[0] * stride
        for j in range(0, columns, lane_count(tile)):
            put(kind, tile, target + j, read_one(reads, lines, rows, at(tile, j), stride), zero)
    else:
        for j in range(0, columns, lane_count(tile)):
            a, b, c, d = read_units(reads, lines, rows, at(tile, j), stride)
            put(kind, tile, targets[0] * stride + j, a, zero)
            put(kind, tile, targets[1] * stride + j, b, zero)
            put(kind, tile, targets[2] * stride + j, c, zero)
            put(kind, tile, targets[3] * stride + j, d, zero)


@inlined
def read_one(count: int, lines: Any, rows: Any, tokens: Any, stride: int) -> Any:
    total = splat(lines[0])
    for i in range(1, 1 + count):
        total = fma(splat(lines[i * LINE]), load(tokens, rows[i] * stride), total)
    return total


@inlined
def put(kind: int, tile: Any, place: int, total: Any, zero: Any) -> None:
    if kind == UNIT:
        total = maximum(zero, total)
    elif kind == WRITE:
        total = add(load(tile, place), total)
    store(tile, place, total)


@internal
def ramps(operation: Any, lines: Any, rows: Any, tile: Any, stride: int, columns: int) -> None:
    """With one or two sums, odd and even units are added apart, so that no addition waits."""
    reads, writes, size = intp(operation.reads), operation.writes, operation.count * LINE
    units, out = at(lines, (1 + reads) * LINE), at(tile, operation.row * stride)
    zero = splat(lines[ZERO])
    for j in range(0, columns, lane_count(tile)):
        v = read_one(reads, lines, rows, at(tile, j), stride)
        a = b = c = d = zero
        i = 0
        if writes == 1:
            while i < size:
                w, u = at(units, i), at(units, i + LINE)
                a = fma(splat(w[0]), ramp(w, v, zero), a)
                b = fma(splat(u[0]), ramp(u, v, zero), b)
                i += 2 * LINE
            store(out, j, add(a, b))
        elif writes == 2:
            while i < size:
                w, u = at(units, i), at(units, i + LINE)
                h = ramp(w, v, zero)
                a, c = fma(splat(w[0]), h, a), fma(splat(w[1]), h, c)
                h = ramp(u, v, zero)
                b, d = fma(splat(u[0]), h, b), fma(splat(u[1]), h, d)
                i += 2 * LINE
            store(out, j, add(a, b))
            store(out, stride + j, add(c, d))
        else:
            while i < size:
                w = at(units, i)
                h = ramp(w, v, zero)
                a, b = fma(splat(w[0]), h, a), fma(splat(w[1]), h, b)
                c, d = fma(splat(w[2]), h, c), fma(splat(w[3]), h, d)
                i += LINE
            store(out, (writes - 1) * stride + j, d)  # of three sums, c takes its place
            store(out, j, a)
            store(out, stride + j, b)
            store(out, 2 * stride + j, c)


@inlined
def ramp(line: Any, v: Any, zero: Any) -> Any:
    return maximum(zero, add(v, splat(line[LINE - 1])))
