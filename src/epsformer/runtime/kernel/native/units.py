"""BLOCK, PROJECT and MIX. Nearly all of a narrow circuit's time is spent here.

A vector of tokens goes through a whole sublayer with its four units in registers. ``lines`` and
``rows`` point at the operation's first line.
"""

from typing import Any

from numba import intp

from epsformer.runtime.kernel.native.lanes import add, fma, lane_count, load, maximum, splat, store
from epsformer.runtime.kernel.native.memory import at, inlined, internal
from epsformer.runtime.kernel.program import KEY, LINE, QUERY, VALUE, ZERO


@internal
def block(operation: Any, lines: Any, rows: Any, tile: Any, stride: int, columns: int) -> None:
    """The usual shapes are inlined with constant counts, and so get loops of their own."""
    reads, writes = intp(operation.reads), intp(operation.writes)
    if reads == 1 and writes == 1:
        sweep(intp(1), intp(1), lines, rows, tile, stride, columns)
    elif writes == 2:
        sweep(reads, intp(2), lines, rows, tile, stride, columns)
    elif writes == 3:
        sweep(reads, intp(3), lines, rows, tile, stride, columns)
    elif writes == 4:
        sweep(reads, intp(4), lines, rows, tile, stride, columns)
    else:
        sweep(reads, writes, lines, rows, tile, stride, columns)


@inlined
def sweep(
    reads: int, writes: int, lines: Any, rows: Any, tile: Any, stride: int, columns: int
) -> None:
    zero = splat(lines[ZERO])  # were it a constant, LLVM would make two instructions of a maximum
    for j in range(0, columns, lane_count(tile)):
        a, b, c, d = read_units(reads, lines, rows, at(tile, j), stride)
        units = maximum(zero, a), maximum(zero, b), maximum(zero, c), maximum(zero, d)
        write_units(units, 1 + reads, writes, lines, rows, at(tile, j), stride)


@inlined
def project(operation: Any, lines: Any, rows: Any, tile: Any, stride: int, columns: int) -> None:
    for j in range(0, columns, lane_count(tile)):
        query, key, value, _ = read_units(intp(operation.reads), lines, rows, at(tile, j), stride)
        store(tile, QUERY * stride + j, query)
        store(tile, KEY * stride + j, key)
        store(tile, VALUE * stride + j, value)


@inlined
def mix(operation: Any, lines: Any, rows: Any, tile: Any, stride: int, columns: int) -> None:
    zero = splat(lines[ZERO])
    for j in range(0, columns, lane_count(tile)):
        units = load(tile, j), load(tile, stride + j), zero, zero
        write_units(units, intp(1), intp(operation.writes), lines, rows, at(tile, j), stride)


@inlined
def read_units(count: int, lines: Any, rows: Any, tokens: Any, stride: int) -> tuple[Any, ...]:
    a, b, c, d = splat(lines[0]), splat(lines[1]), splat(lines[2]), splat(lines[3])
    for i in range(1, 1 + count):
        w, z = at(lines, i * LINE), load(tokens, rows[i] * stride)
        a, b = fma(splat(w[0]), z, a), fma(splat(w[1]), z, b)
        c, d = fma(splat(w[2]), z, c), fma(splat(w[3]), z, d)
    return a, b, c, d


@inlined
def write_units(
    units: Any, first: int, count: int, lines: Any, rows: Any, tokens: Any, stride: int
) -> None:
    a, b, c, d = units
    for i in range(first, first + count):
        w, row = at(lines, i * LINE), rows[i] * stride
        total = fma(splat(w[1]), b, fma(splat(w[0]), a, splat(w[4])))
        total = fma(splat(w[3]), d, fma(splat(w[2]), c, total))
        store(tokens, row, add(load(tokens, row), total))
