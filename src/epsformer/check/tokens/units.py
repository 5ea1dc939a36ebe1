"""The rules for ReLU units: a table is tried on every case, and a linear step at its extremes."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from epsformer.check.tokens.parts import (
    Part,
    TooMuchWork,
    by_value,
    check_size,
    largest_by_value,
    line_through,
)
from epsformer.check.tokens.rounding import SLACK, Array
from epsformer.check.tokens.stream import Reading, Stream, Write
from epsformer.errors import CheckError
from epsformer.program.tokens.details import UNDEFINED

_CHUNK = 2**15  # cases × units at a time
MAX_WORK = 2**29  # cases × units of one block's share of a table


@dataclass(frozen=True, eq=False)
class Cases:
    """All that a table's operands can be: each case is a place for each, and the result's place.

    With ``line``, two lists of whole numbers a and b, pairs with the same a[x] + b[y] and the same
    result are one case. Units that do tell them apart are charged for the difference.
    """

    places: tuple[NDArray[np.int64], ...]
    results: NDArray[np.int64]
    line: tuple[NDArray[np.int64], ...] | None

    @staticmethod
    def of(entries: NDArray[np.int64], line: Sequence[Sequence[int]] | None) -> "Cases":
        places = np.nonzero(entries != UNDEFINED)
        results = entries[places]
        if line is None:
            return Cases(places, results, None)
        a, b = (np.array(side, np.int64) for side in line)
        if (a.shape, b.shape) != (entries.shape[:1], entries.shape[1:]) or not (
            max(a.max(), b.max()) < 2**30 and min(a.min(), b.min()) > -(2**30)
        ):
            raise CheckError("the claimed line does not fit the table")
        keys = (a[places[0]] + b[places[1]]) * (results.max(initial=0) + 1) + results
        kept = np.unique(keys, return_index=True)[1]
        return Cases(tuple(side[kept] for side in places), results[kept], (a, b))

    def blur(self, tables: Sequence[Array]) -> Array | float:
        """How far the units' inputs can differ between the pairs of one case."""
        if self.line is None:
            return 0.0
        fits = [line_through(x.astype(float), y) for x, y in zip(self.line, tables, strict=True)]
        mismatch = np.abs(fits[0][1] - fits[1][1]) * min(map(np.ptp, self.line))
        return 2 * (fits[0][2] + fits[1][2]) + mismatch


def check_table(
    stream: Stream, write: Write, step: int, cases: Cases, w_1: Array, b_1: Array, w_2: Array
) -> tuple[Part, list[int]]:
    """What the units add in each case, and the steps that they read. ``w_2`` is (units, D).

    Write w_1 = gains ⊗ w + rest, for its longest row w. The drift along w is one number for all
    the units, so it cancels wherever they are flat together. That is how a value snaps to its code.
    """
    args, count = stream.sets.args[step], len(cases.results)
    if not len(w_1):
        raise CheckError("a claim gives a table no units")
    if count * len(w_1) > MAX_WORK:
        raise TooMuchWork(f"its proof needs {count:,} cases of {len(w_1):,} units: too many")
    reading = stream.read(w_1, b_1, args)
    w = w_1[np.abs(w_1).sum(axis=1).argmax()]
    gains = w_1 @ w / (w @ w) if w.any() else np.zeros(len(w_1))
    rest = stream.read(w_1 - np.outer(gains, w), 0.0, args)
    if len(args) == 1:
        shared = stream.read_by_value(w[None], 0.0, args)[1][np.r_[cases.places[0], -1], 0]
    else:
        shared = np.full(count + 1, stream.read(w[None], 0.0, args).error[0])
    own = 2.0**-49 * (np.abs(w_1) + np.abs(np.outer(gains, w))) @ stream.size
    apart = reading.rounding + rest.error + own + cases.blur(reading.tables)
    rows = np.flatnonzero(w_2.any(axis=0))
    check_size(count, len(rows))
    out = w_2[:, rows]

    def run(inputs: Array, drift: Array) -> tuple[Array, Array]:
        radius = np.outer(drift, np.abs(gains)) + apart
        on, live = inputs > radius, inputs > -radius
        hidden = np.maximum(inputs, 0)
        error = np.where(on, apart, radius * live) @ np.abs(out)
        error += drift[:, None] * np.abs((on * gains) @ out)
        reach = (hidden + radius * live) @ np.abs(out)
        return hidden @ out, SLACK * (error + write.gamma[rows] * reach)

    (start,), (error,) = run(reading.start[None], shared[-1:])
    write.start[rows] += start
    write.box[rows] += error
    table, noise = np.empty((2, count, len(rows)))
    stride = max(1, _CHUNK // len(w_1))
    for first in range(0, count, stride):
        some = slice(first, min(first + stride, count))
        terms = (t[places[some]] for t, places in zip(reading.tables, cases.places, strict=True))
        table[some], noise[some] = run(sum(terms, reading.constant), shared[some])
    return Part(rows, table, noise), reading.sources


def finish_table(stream: Stream, write: Write, step: int, cases: Cases, shares: list[Part]) -> None:
    """Adds up the blocks' shares. Cases with the same result must add about the same."""
    rows = np.unique(np.concatenate([share.rows for share in shares]))
    check_size(len(cases.results), len(rows))
    table, noise = np.zeros((2, len(cases.results), len(rows)))
    for share in shares:
        assert share.amounts is not None
        columns = np.searchsorted(rows, share.rows)
        table[:, columns] += share.table
        noise[:, columns] += 2.0**-52 * len(shares) * np.abs(share.table) + share.amounts
    values = cases.results, len(stream.sets.values(step))
    table, spread = by_value(table, *values)
    write.parts[step] = Part(rows, table, SLACK * largest_by_value(noise + spread, *values))


def check_linear(
    stream: Stream, write: Write, step: int, w_1: Array, b_1: Array, w_2: Array
) -> list[int]:
    """Units that are never below 0 pass on a + b·(the step's value)."""
    linear, args = stream.sets.steps[step].detail, stream.sets.args[step]
    reading = stream.read(w_1, b_1, args)
    if not (reading.constant + sum(table.min(axis=0) for table in reading.tables) >= 0).all():
        raise CheckError("a unit that should stay linear can be off")
    terms = [a * stream.points(arg) for a, arg in zip(linear.factors, args, strict=True)]
    widest = int(np.argmax(list(map(np.ptp, terms))))
    slope = line_through(terms[widest], reading.tables[widest])[1]
    offset, error = reading.constant - slope * linear.constant, 2 * reading.error
    reach = np.abs(reading.constant) + np.abs(slope * linear.constant)
    for term, table in zip(terms, reading.tables, strict=True):
        rest = table - np.outer(term, slope)
        offset, error = offset + rest[0], error + np.abs(rest - rest[0]).max(axis=0)
        reach += np.abs(table).max(axis=0) + np.abs(slope) * np.abs(term).max()
    error += 2.0**-48 * reach  # the program's own rounding, and that of these sums
    rows = np.flatnonzero(w_2.any(axis=0))
    hidden = offset + np.outer(stream.points(step), slope)
    check_size(len(hidden), len(rows))
    write.parts[step] = Part(rows, hidden @ w_2[:, rows])
    write.generators.append(error[:, None] * w_2)
    write.start += np.maximum(reading.start, 0) @ w_2
    write.reach += (_highest(reading) + np.abs(hidden).max(axis=0)) @ np.abs(w_2)
    return reading.sources


def bound_units(stream: Stream, write: Write, w_1: Array, b_1: Array, w_2: Array) -> None:
    """Units that nothing is claimed of."""
    highest = _highest(stream.read(w_1, b_1))
    write.generators.append(highest[:, None] * w_2)
    write.reach += highest @ np.abs(w_2)


def _highest(reading: Reading) -> Array:
    real = reading.constant + sum(table.max(axis=0) for table in reading.tables)
    return np.maximum(np.maximum(real, reading.start) + reading.error, 0)
