"""A text file as named columns of cells, each row with its line number."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import BinaryIO

import numpy as np
from numpy.typing import NDArray

from epsformer.datafiles.header import find_top
from epsformer.datafiles.numbers import convert
from epsformer.datafiles.records import Record, find_separator, records
from epsformer.datafiles.text import read_lines
from epsformer.errors import EpsformerError
from epsformer.text import quote

_HEAD_RECORDS = 200  # the layout is read off this many rows,
_HEAD_CELLS = 20_000  # or fewer if they are wide
_SUMMARY = re.compile(r"(grand )?(totals?|sum|mean|average):?", re.I)


@dataclass(frozen=True, eq=False)
class Sheet:
    """``columns[c][r]`` is the text of column c in the row on line ``lines[r]``."""

    names: tuple[str, ...] | None
    columns: Sequence[Sequence[str]]
    lines: Sequence[int]
    separator: str
    decimal: str | None

    def label(self, column: int) -> str:
        """A column's name in quotes, or its number from 1."""
        return quote(self.names[column]) if self.names and self.names[column] else str(column + 1)

    def numbers(self, columns: Sequence[int]) -> NDArray[np.float64]:
        """The values of ``columns``, as (rows, columns)."""

        def place(index: int) -> str:
            row, column = divmod(index, len(columns))
            return f"line {self.lines[row]}, column {self.label(columns[column])}"

        cells = list(chain.from_iterable(zip(*(self.columns[c] for c in columns), strict=True)))
        return convert(cells, place, self.separator, self.decimal).reshape(-1, len(columns))


def read_sheet(stream: BinaryIO, decimal: str | None) -> Sheet:
    """Read a CSV or TSV file. ``decimal`` is the decimal mark, if the user has named it."""
    if decimal not in (None, ".", ","):
        raise EpsformerError(f"the decimal mark must be '.' or ',', not {decimal!r}")
    text = read_lines(stream)
    separator = find_separator(text, decimal)
    rest = records(text, separator)
    head = _head(rest)
    names, width, start = find_top(head)

    cells: list[str] = []
    lines = []
    for line, row, comment in chain(head, rest):
        if line < start or comment:
            continue
        if len(row) < width or any(row[width:]):
            raise _ragged(line, row, width, separator)
        cells += row[:width]
        lines.append(line)
    if len(lines) > 1 and _SUMMARY.fullmatch(cells[-width]):
        raise EpsformerError(
            f"line {lines[-1]} starts {quote(cells[-width])}, so it seems to sum up the rows "
            "above; delete it"
        )
    return Sheet(names, [cells[c::width] for c in range(width)], lines, separator, decimal)


def _head(rest: Iterator[Record]) -> list[Record]:
    """The first rows. Of a run of comments only the last is kept, as it may be the header."""
    head: list[Record] = []
    rows = size = 0
    for record in rest:
        if record.comment and head and head[-1].comment:
            head.pop()
        head.append(record)
        if not record.comment:
            rows, size = rows + 1, size + len(record.cells)
        if rows == _HEAD_RECORDS or (size > _HEAD_CELLS and rows >= 8):
            break
    return head


def _ragged(line: int, row: list[str], width: int, separator: str) -> EpsformerError:
    advice = "correct the row or delete it"
    if separator == "," and len(row) > width:
        advice += ". If commas are decimal marks, separate cells by semicolons"
    if separator == "," and max(width, len(row)) == 2:
        advice = "correct the row, or pass --decimal , if this is one column with decimal commas"
    found = quote(separator.join(row))
    return EpsformerError(
        f"line {line}: expected {width} cells, found {len(row)}, {found}; {advice}"
    )
