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
    """Each number of sums gets loops of its own. One or two leave registers for a second vector."""
    lanes, writes = lane_count(tile), operation.writes
    paired = (columns + lanes - 1) // (2 * lanes) * 2 * lanes
    if writes == 1:
        two_vectors(operation, intp(1), lines, rows, tile, stride, paired)
        one_vector(operation, intp(1), lines, rows, at(tile, paired), stride, columns - paired)
    elif writes == 2:
        two_vectors(operation, intp(2), lines, rows, tile, stride, paired)
        one_vector(operation, intp(2), lines, rows, at(tile, paired), stride, columns - paired)
    elif writes == 3:
        one_vector(operation, intp(3), lines, rows, tile, stride, columns)
    else:
        one_vector(operation, intp(4), lines, rows, tile, stride, columns)


@inlined
def one_vector(
    operation: Any, writes: int, lines: Any, rows: Any, tile: Any, stride: int, columns: int
) -> None:
    reads, count, zero = intp(operation.reads), operation.count, splat(lines[ZERO])
    units, out = at(lines, (1 + reads) * LINE), at(tile, operation.row * stride)
    for j in range(0, columns, lane_count(tile)):
        v = read_one(reads, lines, rows, at(tile, j), stride)
        a = b = c = d = zero
        for i in range(count):
            w = at(units, i * LINE)
            h = ramp(w, v, zero)
            a, b = fma(splat(w[0]), h, a), fma(splat(w[1]), h, b)
            c, d = fma(splat(w[2]), h, c), fma(splat(w[3]), h, d)
        store(out, j, a)
        if writes > 1:
            store(out, stride + j, b)
        if writes > 2:
            store(out, 2 * stride + j, c)
        if writes > 3:
            store(out, 3 * stride + j, d)


@inlined
def two_vectors(
    operation: Any, writes: int, lines: Any, rows: Any, tile: Any, stride: int, columns: int
) -> None:
    """The same steps as `one_vector`, side by side, so that no addition waits for the last."""
    reads, count, zero = intp(operation.reads), operation.count, splat(lines[ZERO])
    units, out = at(lines, (1 + reads) * LINE), at(tile, operation.row * stride)
    lanes = lane_count(tile)
    for j in range(0, columns, 2 * lanes):
        u = v = a = b = c = d = zero
        for i in range(1, 1 + reads):
            weight, z = splat(lines[i * LINE]), at(tile, rows[i] * stride + j)
            u, v = fma(weight, load(z, 0), u), fma(weight, load(z, lanes), v)
        for i in range(count):
            w = at(units, i * LINE)
            g, h = ramp(w, u, zero), ramp(w, v, zero)
            a, b = fma(splat(w[0]), g, a), fma(splat(w[1]), g, b)
            c, d = fma(splat(w[0]), h, c), fma(splat(w[1]), h, d)
        store(out, j, a)
        store(out, j + lanes, c)
        if writes > 1:
            store(out, stride + j, b)
            store(out, stride + j + lanes, d)


@inlined
def ramp(line: Any, v: Any, zero: Any) -> Any:
    return maximum(zero, add(v, splat(line[LINE - 1])))
