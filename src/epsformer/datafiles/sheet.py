"""A text file as named columns of cells, each row with its line number."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, compress
from typing import BinaryIO

import numpy as np
from numpy.typing import NDArray

from epsformer.datafiles.dialect import Dialect, report_skipped
from epsformer.datafiles.header import find_top
from epsformer.datafiles.names import choose
from epsformer.datafiles.numbers import convert, is_missing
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
    dialect: Dialect
    numbered: bool = False  # the names are 0, 1, 2, ...
    short: Sequence[int] = ()  # the lines that were dropped for having too few cells

    def choose(self, wanted: Sequence[str]) -> list[int]:
        """The positions of columns that are given by name or by number."""
        return choose(wanted, self.names, len(self.columns), self.numbered)

    def complete_in(self, columns: Sequence[int]) -> "Sheet":
        """The sheet less the rows that lack a value in ``columns``, if those are to be skipped."""
        if not self.dialect.skip_incomplete:
            return self
        full = np.ones(len(self.lines), bool)
        for cells in (self.columns[column] for column in columns):
            if gaps := set(filter(is_missing, set(cells))):
                full &= [cell not in gaps for cell in cells]
        report_skipped(sorted([*self.short, *compress(self.lines, ~full)]), int(full.sum()), "line")
        kept = full.tolist()
        cut = [list(compress(cells, kept)) for cells in self.columns]
        return replace(self, columns=cut, lines=list(compress(self.lines, kept)), short=())

    def label(self, column: int) -> str:
        """A column's name in quotes, or its number from 1."""
        return quote(self.names[column]) if self.names and self.names[column] else str(column + 1)

    def numbers(self, columns: Sequence[int]) -> NDArray[np.float64]:
        """The values of ``columns``, as (rows, columns)."""

        def place(index: int) -> str:
            row, column = divmod(index, len(columns))
            return f"line {self.lines[row]}, column {self.label(columns[column])}"

        cells = list(chain.from_iterable(zip(*(self.columns[c] for c in columns), strict=True)))
        return convert(cells, place, self.separator, self.dialect.decimal).reshape(-1, len(columns))


def read_sheet(stream: BinaryIO, dialect: Dialect) -> Sheet:
    """Read a CSV or TSV file."""
    text = read_lines(stream)
    separator = find_separator(text, dialect.decimal)
    rest = records(text, separator)
    head = _head(rest)
    names, width, start, numbered = find_top(head, dialect)

    cells: list[str] = []
    lines, short = [], []
    for line, row, comment, _ in chain(head, rest):
        if line < start or comment:
            continue
        if len(row) < width and dialect.skip_incomplete:
            short.append(line)
            continue
        if len(row) < width or any(row[width:]):
            raise _ragged(line, row, width, separator)
        cells += row[:width]
        lines.append(line)
    if not lines:
        raise EpsformerError("expected rows of numbers below the header, but found no full one")
    if len(lines) > 1 and _SUMMARY.fullmatch(cells[-width]):
        raise EpsformerError(
            f"line {lines[-1]} starts {quote(cells[-width])}, so it seems to sum up the rows "
            "above; delete it"
        )
    columns = [cells[c::width] for c in range(width)]
    return Sheet(names, columns, lines, separator, dialect, numbered, short)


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
    advice = "correct the row or delete it" + ", or pass --skip-incomplete" * (len(row) < width)
    if separator == "," and len(row) > width:
        advice += ". If commas are decimal marks, separate cells by semicolons"
    if separator == "," and max(width, len(row)) == 2:
        advice = "correct the row, or pass --decimal , if this is one column with decimal commas"
    found = quote(separator.join(row))
    return EpsformerError(
        f"line {line}: expected {width} cells, found {len(row)}, {found}; {advice}"
    )
