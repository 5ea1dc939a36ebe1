"""Telling titles, the header and the first row of data apart.

No row with a number in it is passed over unless it lies above the header. A row of text that
lies below the header is passed over with a warning.
"""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import islice
from typing import NamedTuple

from epsformer.datafiles.numbers import any_value, is_value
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


def find_top(head: Sequence[Record]) -> Top:
    """Read the layout off the first records of a file."""
    rows = [record for record in head if not record.comment]
    data = [row for row in rows if _holds_values(row)]
    if not data:
        found = f"; line {rows[-1].line} starts {quote(rows[-1].cells[0])}" if rows else ""
        raise EpsformerError(f"expected rows of numbers, but found none{found}")
    reach = _usual([row.reach for row in data])
    length = _usual([len(row.cells) for row in data])
    first = next((row for row in data if not _is_detail(row, reach)), data[0])
    if len(data) > 1 and _is_numbered_header(first, data):
        return Top(tuple(first.cells[: first.reach]), first.reach, first.line + 1)

    above = _last_run([r for r in rows if r.line < first.line and r.filled and r not in data])
    fitting = [row for row in above if reach <= row.reach <= max(reach, length)]
    if not fitting:
        return _without_fitting_header(head, above, data, reach)
    header = max(fitting, key=lambda row: row.filled)
    start = next(row.line for row in data if row.line > header.line)
    for row in rows:
        if header.line < row.line < start:
            if reach == 1 and (not row.filled or any_value(row.cells[0].split())):
                return Top(tuple(header.cells[:1]), 1, row.line)  # a lone cell, missing or mistyped
            warn(f"skipped line {row.line}, {quote(' '.join(row.cells))}: it holds no number")
    return Top(tuple(header.cells[: header.reach]), header.reach, start)


def _without_fitting_header(
    head: Sequence[Record], above: Sequence[Record], data: Sequence[Record], reach: int
) -> Top:
    start = next(row.line for row in head if row in (data[0], Record(row.line, [""])))
    before = next((record for record in head if record.line == start - 1), None)
    if before and before.comment and before.reach == reach > 1 and not _holds_values(before):
        return Top(tuple(before.cells[:reach]), reach, start)  # as numpy.savetxt writes a header
    if not above or above[-1] is not before or before.filled == 1:
        return Top(None, reach, start)
    counted = all(row.cells[0] == str(at + 1) for at, row in enumerate(data))
    if before.reach == reach - 1 and counted and len(data) > 1:
        return Top(("", *before.cells[: reach - 1]), reach, start)  # R's row names
    raise EpsformerError(
        f"line {before.line} has {before.reach} column names, but the rows below it have {reach} "
        "cells; name every column. If commas are decimal marks, separate cells by semicolons"
    )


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


def _is_numbered_header(row: Record, data: Sequence[Record]) -> bool:
    """Whether ``row`` is 0, 1, 2, ... as pandas names columns that have no names."""
    cells = row.cells[: row.reach]
    if row is not data[0] or next(filter(is_value, cells), None) != "0":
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
        warn(f"took line {row.line} as the column names")
        return True
    if not any(cell.isdigit() for other in data[1:] for cell in other.cells):
        warn(
            f"took line {row.line}, {quote(','.join(cells))}, as data; if it numbers the "
            "columns, delete it, and if not, write 0.0 for 0 to say so"
        )
    return False


def _last_run(rows: Sequence[Record]) -> Sequence[Record]:
    """The rows after the last gap between them."""
    gaps = [at for at in range(1, len(rows)) if rows[at].line > rows[at - 1].line + 1]
    return rows[max(gaps, default=0) :]


def _usual(sizes: Sequence[int]) -> int:
    counts = Counter(sizes)
    return max(counts, key=lambda size: (counts[size], size))
