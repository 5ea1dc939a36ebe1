"""Numbers as people write them: 1234.5, 1,234.5, 1234,5, 1.234,5 and 1 234,5.

Cells are matched thousands at a time, as the lines of one text.
"""

import math
import re
from collections.abc import Callable, Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from epsformer.errors import EpsformerError
from epsformer.text import quote

_PLAIN = str.maketrans("\u2212\u2013\uff0d\uff0b\uff0e\xa0\u202f\u2009\u2019", "---+.   '")
_OTHER = {".": ",", ",": "."}
_PIECE = 4096  # cells
_LONGEST = 1100  # characters, enough for any float64 written out in full
_TRUTH = {"true": 1.0, "false": 0.0}
_INFINITE = r"[-+]?(?:inf|infinity|∞)"
_MISSING = r"[-+]?nan|n/?a|n\.a\.|<na>|null|none|[-?]|\.\.|#n/a|#[a-z/0]+[!?]"
_NOTATION = {
    mark: rf"[-+]?(?:(?:\d+|[1-9]\d{{0,2}}(?:[{other} ']\d{{3}})+)(?:[{mark}]\d*)?|[{mark}]\d+)"
    r"(?:e[-+]?\d+)?"
    for mark, other in _OTHER.items()
}
_TO_PYTHON = {mark: str.maketrans(mark, ".", other + " '") for mark, other in _OTHER.items()}


def _line(pattern: str) -> re.Pattern[str]:
    return re.compile(f"^(?:{pattern})$", re.IGNORECASE | re.MULTILINE)


_NUMBER = {mark: _line(_NOTATION[mark]) for mark in _OTHER}
_VALUE = _line("|".join([*_NOTATION.values(), _INFINITE, _MISSING, *_TRUTH]))
_ABSENT = _line(_MISSING + r"|\.")  # as Stata and SAS write it
_ONLY = {mark: _line(f"(?!{_NOTATION[o]}$){_NOTATION[mark]}") for mark, o in _OTHER.items()}
_GROUPED = {s: _line(f"(?=.*[{s}])(?!{_NOTATION[s]}$){_NOTATION[o]}") for s, o in _OTHER.items()}
_EITHER = {s: _line(f"(?=.*[{s}])(?={_NOTATION[s]}$){_NOTATION[o]}") for s, o in _OTHER.items()}


def number(cell: str, mark: str) -> float | None:
    """The value of ``cell`` if ``mark`` is the decimal mark, or None if it has none.

    >>> number("1.234,5", ","), number("1.234,5", "."), number("\u22122e3", ".")
    (1234.5, None, -2000.0)
    """
    cell = _plain(cell)
    if _NUMBER[mark].match(cell):
        return float(cell.translate(_TO_PYTHON[mark]))
    return _TRUTH.get(cell.lower())


def is_value(cell: str) -> bool:
    """Whether ``cell`` is a number in either notation, or stands for a missing one."""
    return _VALUE.match(_plain(cell)) is not None


def is_missing(cell: str) -> bool:
    """Whether ``cell`` is empty, or says that there is no value, as NA does."""
    return not cell or _ABSENT.match(_plain(cell)) is not None


def any_value(cells: Sequence[str]) -> bool:
    """Whether `is_value` holds for any of ``cells``."""
    return any(_VALUE.search(text) for _, text in _pieces(cells))


def convert(
    cells: Sequence[str], place: Callable[[int], str], separator: str, decimal: str | None
) -> NDArray[np.float64]:
    """The finite values of ``cells``. ``place`` says where the cell with a given index is."""
    mark = decimal or _decimal_mark(cells, place, separator)
    values = np.empty(len(cells))
    for start, text in _pieces(cells):
        if (quick := _convert_all(text, mark)) is not None:
            values[start : start + _PIECE] = quick
            continue
        for index, cell in enumerate(cells[start : start + _PIECE], start):
            value = number(cell, mark)
            if value is None or not math.isfinite(value):
                found = quote(cell) if cell else "an empty cell"
                notation = f" with the decimal mark {decimal!r}" if decimal else ""
                raise EpsformerError(
                    f"{place(index)}: expected a finite number{notation}, found {found}; "
                    "correct the cell or delete the row"
                    + ", or pass --skip-incomplete"
                    * is_missing(cell)
                )
            values[index] = value
    return values


def _convert_all(text: str, mark: str) -> NDArray[np.float64] | None:
    """The lines of ``text``, if all are finite numbers."""
    has_groups = any(sign in text for sign in f"{_OTHER[mark]} '_")
    if has_groups and _NUMBER[mark].sub("", text).strip("\n"):
        return None
    try:
        values = np.array(list(map(float, text.translate(_TO_PYTHON[mark]).split("\n"))))
    except ValueError:
        return None
    return values if np.isfinite(values).all() else None


def _decimal_mark(cells: Sequence[str], place: Callable[[int], str], separator: str) -> str:
    """The one decimal mark that fits all cells. 1.234 and 1,234 fit both, with different values.

    Such a cell is read as a fraction if other cells, or else the separator, point to that mark.
    It is read as thousands only if another cell plainly groups its digits with the same sign.
    """
    pieces = list(_pieces(cells))

    def first(pattern: re.Pattern[str], signs: str) -> int | None:
        for start, text in pieces:
            if any(sign in text for sign in signs) and (match := pattern.search(text)):
                return start + text.count("\n", 0, match.start())
        return None

    def first_with_only(mark: str) -> int | None:
        found = first(_ONLY[mark], mark), first(_GROUPED[_OTHER[mark]], _OTHER[mark])
        return min((index for index in found if index is not None), default=None)

    if not any("," in text for _, text in pieces) and first(_ONLY["."], ".") is not None:
        return "."  # then 1.234.567 is simply not a number
    point, comma = first_with_only("."), first_with_only(",")
    if point is not None and comma is not None:
        raise EpsformerError(
            f"{place(point)} has a decimal point, {quote(cells[point])}, but {place(comma)} has "
            f"a decimal comma, {quote(cells[comma])}; use one of them throughout"
        )
    mark = "," if comma is not None or (point is None and separator == ";") else "."
    sign = _OTHER[mark]
    if first(_GROUPED[sign], sign) is None and (index := first(_EITHER[sign], sign)) is not None:
        cell = cells[index]
        raise EpsformerError(
            f"{place(index)}: {quote(cell)} could be {number(cell, '.'):.15g} or "
            f"{number(cell, ','):.15g}; say which with --decimal . or --decimal ,"
        )
    return mark


def _pieces(cells: Sequence[str]) -> Iterator[tuple[int, str]]:
    """Runs of cells: the index of the first, and their `_plain` forms, one a line."""
    for start in range(0, len(cells), _PIECE):
        piece = cells[start : start + _PIECE]
        text = "\n".join(piece)
        if not text.isascii() or text.count("\n") >= len(piece) or max(map(len, piece)) > _LONGEST:
            text = "\n".join(map(_plain, piece))
        yield start, text


def _plain(cell: str) -> str:
    """``cell`` with ASCII signs and spaces; empty if it has too many characters or lines."""
    if len(cell) > _LONGEST or "\n" in cell:
        return ""
    return cell if cell.isascii() else cell.translate(_PLAIN)
