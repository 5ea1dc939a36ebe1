"""Numbers as people write them: 1234.5, 1,234.5, 1234,5, 1.234,5 and 1 234,5."""

import math
import re
from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray

from epsformer.errors import EpsformerError
from epsformer.problem.reading.wording import quote

_PLAIN = str.maketrans("\u2212\u2013\uff0d\uff0b\uff0e\xa0\u202f\u2009\u2019", "---+.   '")
_OTHER = {".": ",", ",": "."}
_PIECE = 4096  # cells that are converted at once
_LONGEST = 1100  # characters, enough for any float64 written out in full
_TRUTH = {"true": 1.0, "false": 0.0}
_MISSING = re.compile(r"[-+]?(nan|inf|infinity|∞)|n/?a|null|none|[-?]|#n/a|#[a-z/0]+[!?]", re.I)
_NOTATION = {
    mark: re.compile(
        rf"[-+]?((\d+|[1-9]\d{{0,2}}([{other} ']\d{{3}})+)([{mark}]\d*)?|[{mark}]\d+)"
        r"(e[-+]?\d+)?",
        re.I,
    )
    for mark, other in _OTHER.items()
}


def number(cell: str, mark: str) -> float | None:
    """The value of ``cell`` if ``mark`` is the decimal mark, or None if it has none.

    >>> number("1.234,5", ","), number("1.234,5", "."), number("\u22122e3", ".")
    (1234.5, None, -2000.0)
    """
    cell = _plain(cell)
    if not _NOTATION[mark].fullmatch(cell):
        return _TRUTH.get(cell.lower())
    grouping = "[, ']" if mark == "." else "[. ']"
    return float(re.sub(grouping, "", cell).replace(",", "."))


def is_value(cell: str) -> bool:
    """Whether ``cell`` is a number in either notation, or stands for a missing one."""
    cell = _plain(cell)
    fits = _NOTATION["."].fullmatch(cell) or _NOTATION[","].fullmatch(cell)
    return bool(fits or _MISSING.fullmatch(cell)) or cell.lower() in _TRUTH


def convert(
    cells: Sequence[str], place: Callable[[int], str], separator: str, decimal: str | None
) -> NDArray[np.float64]:
    """The finite values of ``cells``. ``place`` says where the cell with a given index is."""
    mark = decimal or _decimal_mark(cells, place, separator)
    values = np.empty(len(cells))
    for start in range(0, len(cells), _PIECE):
        piece = cells[start : start + _PIECE]
        if (quick := _convert_plain(piece, mark)) is not None:
            values[start : start + _PIECE] = quick
            continue
        for index, cell in enumerate(piece, start):
            value = number(cell, mark)
            if value is None or not math.isfinite(value):
                found = quote(cell) if cell else "an empty cell"
                notation = f" with the decimal mark {decimal!r}" if decimal else ""
                raise EpsformerError(
                    f"{place(index)}: expected a finite number{notation}, found {found}; "
                    "correct the cell or delete the row"
                )
            values[index] = value
    return values


def _convert_plain(cells: Sequence[str], mark: str) -> NDArray[np.float64] | None:
    """The quick way, for cells that are all finite numbers with no grouping of digits."""
    text = "".join(cells)
    if "_" in text or _OTHER[mark] in text:
        return None
    try:
        values = np.array([float(cell.replace(mark, ".")) for cell in cells])
    except ValueError:
        return None
    return values if np.isfinite(values).all() else None


def _decimal_mark(cells: Sequence[str], place: Callable[[int], str], separator: str) -> str:
    """The one decimal mark that fits all cells. 1.234 and 1,234 fit both, with different values.

    Such a cell is read as a fraction if other cells, or else the separator, point to that mark.
    It is read as thousands only if another cell plainly groups its digits with the same sign.
    """
    only: dict[str, int] = {}  # mark -> the first cell that fits no other
    either: dict[str, int] = {}  # sign -> the first cell where it could be either
    groups: set[str] = set()
    for start in range(0, len(cells), _PIECE):
        piece = cells[start : start + _PIECE]
        text = "".join(piece)
        if all(sign in only or sign not in text for sign in ".,"):
            continue  # nothing here can change the answer
        for index, cell in enumerate(piece, start):
            if not (signs := [sign for sign in ".," if sign in cell]):
                continue
            fits = [mark for mark in ".," if _NOTATION[mark].fullmatch(_plain(cell))]
            if len(fits) == 2:
                either.setdefault(signs[0], index)
            elif fits:
                only.setdefault(fits[0], index)
                groups.update(sign for sign in signs if sign != fits[0])
    if len(only) == 2:
        point, comma = only["."], only[","]
        raise EpsformerError(
            f"{place(point)} has a decimal point, {quote(cells[point])}, but {place(comma)} has "
            f"a decimal comma, {quote(cells[comma])}; use one of them throughout"
        )
    mark = next(iter(only), "," if separator == ";" else ".")
    for sign, index in either.items():
        if sign != mark and sign not in groups:
            cell = cells[index]
            raise EpsformerError(
                f"{place(index)}: {quote(cell)} could be {number(cell, '.'):.15g} or "
                f"{number(cell, ','):.15g}; say which with --decimal . or --decimal ,"
            )
    return mark


def _plain(cell: str) -> str:
    """``cell`` with ASCII signs and spaces; empty if it is too long to be a number."""
    return "" if len(cell) > _LONGEST else cell if cell.isascii() else cell.translate(_PLAIN)
