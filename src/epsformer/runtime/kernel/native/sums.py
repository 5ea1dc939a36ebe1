"""SET, RELU and ADD: a sparse sum of rows. Nearly all of a circuit's time is spent here."""

from typing import Any

from numba import intp, uintp

from epsformer.runtime.kernel.native.lanes import add, fma, lane_count, load, relu, splat, store
from epsformer.runtime.kernel.native.memory import at, inlined
from epsformer.runtime.kernel.program import ADD, RELU, SET


@inlined
def sum_rows(operation: Any, terms: Any, tile: Any, stride: int, columns: int) -> None:
    """Each call is inlined with a constant kind, and so gets loops of its own."""
    if operation.kind == RELU:
        sweep(intp(RELU), operation, terms, tile, stride, columns)
    elif operation.kind == ADD:
        sweep(intp(ADD), operation, terms, tile, stride, columns)
    else:
        sweep(intp(SET), operation, terms, tile, stride, columns)


@inlined
def sweep(kind: int, operation: Any, terms: Any, tile: Any, stride: int, columns: int) -> None:
    """The usual numbers of terms are written out, so that their weights stay in registers."""
    first, count, lanes = operation.first, operation.count, lane_count(tile)
    row, bias = at(tile, operation.row * stride), splat(operation.bias)
    if not 1 <= count <= 4:
        for j in range(0, columns, lanes):
            total = bias
            for index in range(first, first + count):
                weight, source = term(terms, index, tile, stride)
                total = fma(weight, load(source, j), total)
            finish(kind, row, j, total)
        return
    w_a, a = term(terms, first, tile, stride)
    if count == 1:
        for j in range(0, columns, lanes):
            finish(kind, row, j, fma(w_a, load(a, j), bias))
        return
    w_b, b = term(terms, first + 1, tile, stride)
    if count == 2:
        for j in range(0, columns, lanes):
            finish(kind, row, j, fma(w_b, load(b, j), fma(w_a, load(a, j), bias)))
        return
    w_c, c = term(terms, first + 2, tile, stride)
    if count == 3:
        for j in range(0, columns, lanes):
            total = fma(w_b, load(b, j), fma(w_a, load(a, j), bias))
            finish(kind, row, j, fma(w_c, load(c, j), total))
        return
    w_d, d = term(terms, first + 3, tile, stride)
    for j in range(0, columns, lanes):
        total = fma(w_b, load(b, j), fma(w_a, load(a, j), bias))
        finish(kind, row, j, fma(w_d, load(d, j), fma(w_c, load(c, j), total)))


@inlined
def term(terms: Any, index: int, tile: Any, stride: int) -> tuple[Any, Any]:
    entry = terms[uintp(index)]
    return splat(entry.weight), at(tile, entry.row * stride)


@inlined
def finish(kind: int, row: Any, column: int, total: Any) -> None:
    if kind == RELU:
        total = relu(total)
    elif kind == ADD:
        total = add(load(row, column), total)
    store(row, column, total)
