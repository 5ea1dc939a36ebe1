"""Splitting lines into cells, and finding the separator that does it."""

import csv
import re
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from epsformer.datafiles.numbers import is_value
from epsformer.errors import EpsformerError

MAX_CELLS = 10_000_000
MAX_LINE_LENGTH = 2**21

_SEPARATORS = "\t;|,"  # by precedence. Failing these, " " stands for any run of blanks
_DECLARED = re.compile(r'"?sep=([\t;|, ])"?\s*', re.I)  # Excel's first line
_SAMPLE_LINES = 200
_SAMPLE_CHARACTERS = 500  # of each line


class Record(NamedTuple):
    """The cells of the row that starts on ``line``, counted from 1."""

    line: int
    cells: list[str]
    comment: bool = False
    labelled: bool = False  # its first cell is in quotes, unlike some other: text, and no number

    @property
    def filled(self) -> int:
        """How many cells are not empty."""
        return len(self.cells) - self.cells.count("")

    @property
    def reach(self) -> int:
        """How many cells there are up to the last that is not empty."""
        return next((at for at in range(len(self.cells), 0, -1) if self.cells[at - 1]), 1)


def find_separator(lines: Sequence[str], decimal: str | None) -> str:
    """The separator that the file declares, or else the one that sets most numbers apart."""
    if declared := _DECLARED.fullmatch(lines[0]):
        return declared[1]
    wanted = (line for line in lines if line.strip() and not line.startswith("# "))
    sample = [line[:_SAMPLE_CHARACTERS] for line in islice(wanted, _SAMPLE_LINES)]
    sample = sample[min(len(sample) // 2, 20) :]  # titles follow no rule
    quoted = any('"' in line for line in sample)

    def score(separator: str) -> tuple[int, bool]:
        rows = [_split(line, separator) for line in sample]
        values = sum(is_value(cell) for row in rows for cell in row)
        return values, any(len(row) > 1 for row in rows)

    usable = _SEPARATORS if decimal != "," or quoted else _SEPARATORS.replace(",", "")
    best = max(usable, key=score)
    values, splits = score(best)
    spaced = [_split(line, " ") for line in sample]
    words = [word for row in spaced for word in row]
    if 2 * sum(len(row) > 1 for row in spaced) <= len(spaced):
        return best
    if splits and (best != "," or not all(map(is_value, words))):
        return best
    return " " if sum(map(is_value, words)) > values else best


def records(lines: Sequence[str], separator: str) -> Iterator[Record]:
    """Every row that holds anything. A quoted cell may span lines."""
    if sum(_count_cells(line, separator) for line in lines) > MAX_CELLS:
        raise EpsformerError(
            f"a text file may hold at most {MAX_CELLS:,} cells; split it, or save it as NPY"
        )
    at = 1 if _DECLARED.fullmatch(lines[0]) else 0
    while at < len(lines):
        line, start = lines[at], at + 1
        at += 1
        if len(line) > MAX_LINE_LENGTH:
            raise EpsformerError(f"line {start} has more than {MAX_LINE_LENGTH:,} characters")
        if line.startswith(("# ", "```")) or line == "#":
            if line[0] == "#":
                yield Record(start, _split(line[2:], separator), comment=True)
            continue
        cells = _split(line, separator)
        if line.count('"') % 2 and _split(line + "\n.", separator)[-1].endswith("\n."):
            cells, at = _spanning(lines, start - 1, separator)
        if any(cells) or line == '""':  # how pandas writes a missing value in a lone column
            labelled = line[0] == '"' and line.count('"') < 2 * len(cells)
            yield Record(start, cells, labelled=labelled)


def _count_cells(line: str, separator: str) -> int:
    return len(line[:MAX_LINE_LENGTH].split()) if separator == " " else line.count(separator) + 1


def _split(line: str, separator: str) -> list[str]:
    if '"' not in line:
        cells = re.findall("[^ \t]+", line) if separator == " " else line.split(separator)
        return list(map(str.strip, cells))
    text = line.strip() if separator == " " else line
    try:
        cells = next(csv.reader([text], delimiter=separator, skipinitialspace=True))
    except csv.Error:  # a cell past the csv module's size limit, or a line break outside quotes
        return [line.replace("\n", "")]
    return list(map(str.strip, cells))


def _spanning(lines: Sequence[str], at: int, separator: str) -> tuple[list[str], int]:
    """The row that starts at index ``at`` with an open quote, and the index of the next row."""
    rest = (lines[index].rstrip(" ") + "\n" for index in range(at, len(lines)))
    reader = csv.reader(rest, delimiter=separator, skipinitialspace=True, strict=True)
    try:
        return [cell.strip() for cell in next(reader)], at + reader.line_num
    except csv.Error:
        raise EpsformerError(
            f"line {at + 1}: a quotation mark is never closed; close it or remove it"
        ) from None
