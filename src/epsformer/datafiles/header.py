"""Telling titles, the header and the first row of data apart.

No row with a number in it is passed over unless it lies above the header. A row of text that
lies below the header is passed over with a warning.
"""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import islice
from typing import NamedTuple

from epsformer.datafiles.dialect import Dialect
from epsformer.datafiles.names import Names, position
from epsformer.datafiles.numbers import any_value, is_value
from epsformer.datafiles.numeric_names import A_YEAR, why_names
from epsformer.datafiles.records import Record
from epsformer.errors import EpsformerError, warn
from epsformer.text import quote

_NUMBER_LIKE = re.compile(r"[-+(]?[.,]?\d(?!\d*(st|nd|rd|th)\b|\d{3} \w)")  # not 1st or 2024 data
_CELLS_JUDGED = 1000  # of a row, to tell mistyped numbers from names


class Top(NamedTuple):
    """The column names, if there are any; the number of columns; the line where data starts."""

    names: tuple[str, ...] | None
    width: int
    start: int
    numbered: bool = False  # the names are pandas' 0, 1, 2, ...


def find_top(head: Sequence[Record], dialect: Dialect) -> Top:
    """Read the layout off the first records of a file."""
    rows = [record for record in head if not record.comment]
    data = [row for row in rows if _holds_values(row)]
    if not data:
        found = f"; line {rows[-1].line} starts {quote(rows[-1].cells[0])}" if rows else ""
        raise EpsformerError(f"expected rows of numbers, but found none{found}")
    reach = _usual([row.reach for row in data])
    length = _usual([len(row.cells) for row in data])
    first = next((row for row in data if not _is_detail(row, reach)), data[0])
    as_header = Top(tuple(first.cells[: first.reach]), first.reach, first.line + 1)
    if len(data) > 1 and _is_numbered_header(first, data, dialect.header):
        return as_header._replace(numbered=True)

    above = _last_run([r for r in rows if r.line < first.line and r.filled and r not in data])
    fitting = [row for row in above if reach <= row.reach <= max(reach, length)]
    header = max(fitting, key=lambda row: row.filled, default=None)
    if header is None:
        top = _without_fitting_header(head, above, data, reach)
    elif dialect.header is False:
        top = Top(None, header.reach, header.line)
    else:
        top = _below(header, rows, data, reach)
    if dialect.header is False:
        return top._replace(names=None)
    below = [row.cells for row in rows if row.line > first.line]
    if top.names is None:
        return as_header if _has_names(first, below, dialect) else top
    names = top.names[1:]
    may_be_groups = "" in names or len(set(names)) < len(names)  # above the true names
    reason = why_names(first.cells[: first.reach], below) or ""
    is_wanted = _is_wanted(first, dialect) and not _is_wanted(Record(0, list(top.names)), dialect)
    if reason and (may_be_groups or is_wanted or (not top.names[0] and reason.endswith(A_YEAR))):
        return as_header if _has_names(first, below, dialect) else top
    return top


def _below(header: Record, rows: Sequence[Record], data: Sequence[Record], reach: int) -> Top:
    start = next(row.line for row in data if row.line > header.line)
    for row in rows:
        if header.line < row.line < start:
            if reach == 1 and (not row.filled or any_value(row.cells[0].split())):
                return Top(tuple(header.cells[:1]), 1, row.line)  # a lone cell, missing or mistyped
            warn(f"skipped line {row.line}, {quote(' '.join(row.cells))}: it holds no number")
    return Top(tuple(header.cells[: header.reach]), header.reach, start)


def _is_wanted(row: Record, dialect: Dialect) -> bool:
    """Whether the user has chosen a column by a word of ``row`` that is no position."""
    index = Names(row.cells)
    wanted = [part.strip() for word in dialect.wanted for part in (word, *word.split(","))]
    return any(name in index and position(name, row.reach) is None for name in wanted if name)


def _has_names(row: Record, below: Sequence[Sequence[str]], dialect: Dialect) -> bool:
    """Whether a first row that holds numbers is the header. Refuses if it could be either."""
    cells = row.cells[: row.reach]
    if dialect.header or _is_wanted(row, dialect):
        return True
    reason, index = why_names(cells, below), Names(cells)
    is_known = bool(dialect.known) and all(name in index for name in dialect.known)
    if is_known and (reason or any(position(name, len(cells)) is None for name in dialect.known)):
        return True
    if reason is not None:
        raise EpsformerError(
            f"line {row.line}, {reason}, so the row {quote(','.join(cells))} could be column names "
            "or data; say which with --header or --no-header"
        )
    return False


def _without_fitting_header(
    head: Sequence[Record], above: Sequence[Record], data: Sequence[Record], reach: int
) -> Top:
    start = next(row.line for row in head if row in (data[0], Record(row.line, [""])))
    before = next((record for record in head if record.line == start - 1), None)
    if before and before.comment and before.reach == reach > 1 and not _holds_values(before):
        return Top(tuple(before.cells[:reach]), reach, start)  # as numpy.savetxt writes a header
    if not above or above[-1] is not before:
        return Top(None, reach, start)
    if before.reach == reach - 1 and _has_row_names(before, data):
        return Top(("", *before.cells[: reach - 1]), reach, start)
    if before.filled == 1:
        return Top(None, reach, start)
    raise EpsformerError(
        f"line {before.line} has {before.reach} column names, but the rows below it have {reach} "
        "cells; name every column. If commas are decimal marks, separate cells by semicolons"
    )


def _has_row_names(header: Record, data: Sequence[Record]) -> bool:
    """Whether each row starts with a name that the header has no cell for, as R writes it."""
    labels = [row.cells[0] for row in data]
    if len(set(labels)) < len(labels):
        return False
    if all(row.labelled for row in data):
        return True
    if header.filled == 1:  # a title
        return False
    if not any_value(labels):
        warn(f"line {header.line} has one name too few, so column 1 is taken to name the rows")
        return True
    return len(labels) > 1 and labels == [str(at + 1) for at in range(len(labels))]


def _holds_values(row: Record) -> bool:
    """Whether a row is data, be it mistyped data such as ``1.2.3`` or ``5 kg``."""
    cells = list(islice(filter(None, row.cells), _CELLS_JUDGED))
    if cells and all(map(_NUMBER_LIKE.match, cells)):
        return True
    return any_value([cell for cell in row.cells if cell != "-"])


def _is_detail(row: Record, reach: int) -> bool:
    """Whether a row looks like ``Samples:,150`` or a lone date, which may lie above a header."""
    label = row.cells[0]
    return bool(label) and (label.endswith(":") or row.filled < reach) and not is_value(label)


def _is_numbered_header(row: Record, data: Sequence[Record], said: bool | None) -> bool:
    """Whether ``row`` is 0, 1, 2, ... as pandas names columns that have no names."""
    cells = row.cells[: row.reach]
    if said is False or row is not data[0] or next(filter(is_value, cells), None) != "0":
        return False
    numbers = list(filter(is_value, cells))
    if numbers != [str(at) for at in range(len(numbers))]:
        return False
    below = data[1].cells
    if not cells[0]:
        return bool(below[0])
    if len(numbers) < 2:
        return False
    if any(c and not is_value(c) and is_value(b) for c, b in zip(cells, below, strict=False)):
        if said is None:
            warn(f"took line {row.line} as the column names")
        return True
    if said is None and not any(cell.isdigit() for other in data[1:] for cell in other.cells):
        warn(
            f"took line {row.line}, {quote(','.join(cells))}, as data; if it numbers the "
            "columns, pass --header, and if not, --no-header"
        )
    return False


def _last_run(rows: Sequence[Record]) -> Sequence[Record]:
    """The rows after the last gap between them."""
    gaps = [at for at in range(1, len(rows)) if rows[at].line > rows[at - 1].line + 1]
    return rows[max(gaps, default=0) :]


def _usual(sizes: Sequence[int]) -> int:
    counts = Counter(sizes)
    return max(counts, key=lambda size: (counts[size], size))
