"""Puts any selector in one form: a conjunction of relations, each of one key and one query."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce

import numpy as np
from numpy.typing import NDArray

from epsformer.program.tokens import limits
from epsformer.program.tokens.details import UNDEFINED, Relation
from epsformer.program.tokens.sets import INDICES
from epsformer.program.tokens.tables import tidy
from epsformer.program.tokens.values import classes
from epsformer.program.tokens.writer import Writer


@dataclass(frozen=True, eq=False)
class Atom:
    """A side that makes no difference is None, and its axis of ``entries`` has length 1."""

    query: int | None
    key: int | None
    entries: NDArray[np.int8]


def atom(query: int | None, key: int | None, entries: NDArray[np.int8]) -> Atom:
    if (entries == entries[:1]).all():
        query, entries = None, entries[:1]
    if (entries == entries[:, :1]).all():
        key, entries = None, entries[:, :1]
    return Atom(query, key, entries)


def both(writer: Writer, first: Sequence[Atom], second: Sequence[Atom]) -> list[Atom]:
    """Relations on the same steps become one."""
    merged: dict[tuple[int | None, int | None], Atom] = {}
    for a in (*first, *second):
        sides = a.query, a.key
        merged[sides] = _joined(writer, merged[sides], a) if sides in merged else a
    return list(merged.values())


def negated(writer: Writer, atoms: Sequence[Atom]) -> list[Atom]:
    """Several relations must first become one, whose key and query are pairs of values."""
    whole = reduce(lambda a, b: _joined(writer, a, b), atoms)
    entries = np.where(whole.entries == UNDEFINED, whole.entries, 1 - whole.entries)
    return [Atom(whole.query, whole.key, entries)]


def emit(writer: Writer, atoms: Sequence[Atom]) -> list[int]:
    """A step for each relation that leaves out some token that the mask lets through."""
    sets, steps = writer.sets, []
    for a in atoms:
        key, query = (INDICES if side is None else side for side in (a.key, a.query))
        if a.entries.min() == 1:
            continue
        key, query = writer.coded(key), writer.coded(query)
        shape = len(sets.values(query)), len(sets.values(key))
        limits.check_size("'select'", "pairs", shape[0] * shape[1], limits.MAX_PAIRS)
        entries = np.ascontiguousarray(np.broadcast_to(a.entries, shape))
        (k, keys), (q, queries) = sets.origin(key), sets.origin(query)
        if sets.causal and k == q == INDICES and min(keys.min(), queries.min()) != UNDEFINED:
            hidden = ~np.tri(sets.tokens, dtype=bool)
            if ((entries[queries][:, keys] == 1) | hidden).all():
                continue
        steps.append(writer.add("selector", [key, query], Relation(entries)))
    return steps


def _joined(writer: Writer, a: Atom, b: Atom) -> Atom:
    query, rows = _side(writer, (a.query, b.query), (a.entries, b.entries))
    key, columns = _side(writer, (a.key, b.key), (a.entries.T, b.entries.T))
    pairs = len(rows[0]) * len(columns[0])
    limits.check_size("'selector_or'", "pairs of a key and a query", pairs, limits.MAX_PAIRS)
    return atom(
        query, key, np.minimum(a.entries[rows[0]][:, columns[0]], b.entries[rows[1]][:, columns[1]])
    )


def _side(
    writer: Writer, steps: Sequence[int | None], entries: Sequence[NDArray[np.int8]]
) -> tuple[int | None, list[NDArray[np.int64]]]:
    """A step that says what both ``steps`` do, and for each of its values a row of each table."""
    x, y = steps
    if x is None or y is None or x == y:
        rows = np.arange(max(map(len, entries)))
        return y if x is None else x, [rows % len(table) for table in entries]
    (xs, x_rows), (ys, y_rows) = map(classes, entries)
    count = len(x_rows) * len(y_rows)
    limits.check_size("'selector_or'", "values", count, limits.MAX_VALUES)
    limits.check_size("'selector_or'", "pairs of operands", len(xs) * len(ys), limits.MAX_CALLS)
    pair = writer.table([x, y], tidy(range(count), xs[:, None] * len(y_rows) + ys))
    first, second = np.divmod(writer.sets.values(pair), len(y_rows))
    return pair, [x_rows[first], y_rows[second]]
