"""Whether a row with numbers in it may name the columns, as years or wavelengths do."""

import re
from collections.abc import Sequence

import numpy as np

from epsformer.datafiles.numbers import is_missing, is_value, number
from epsformer.text import quote

A_YEAR = "looks like a year"

_YEARS = range(1500, 2201)
_LARGE = 100  # with no word beside them, smaller numbers are too usual in typed data
_LONG_RUN = 6  # so many numbers are seldom in order by chance
_HEADING = re.compile(
    r"(\w+[ _])?(name|label|id|key|code|country|region|state|city|sample|subject|item|product|"
    r"category|group|class|series|variable|date|time|year|month|wavelength)s?",
    re.IGNORECASE,
)

Rows = Sequence[Sequence[str]]


def why_names(row: Sequence[str], below: Rows) -> str | None:
    """What sets ``row`` apart from the rows ``below`` it in the way that a header is set apart.

    >>> why_names(["who", "2019", "2020"], [["Peru", "1.5", "2.5"]])
    "column 2: '2019' looks like a year"
    >>> why_names(["Peru", "1.5", "2.5"], [["Chad", "3", "4"]]) is None
    True
    """
    below = [other for other in below if len(other) >= len(row)]
    if not below:
        return None
    places = [at for at, cell in enumerate(row) if _value(cell) is not None]
    words = [at for at, cell in enumerate(row) if cell and not is_value(cell)]
    top = np.array([_value(row[at]) for at in places], float)
    rest = np.array([[_value(other[at]) for at in places] for other in below], float)
    with np.errstate(all="ignore"):
        reason = _why_numbers(top, rest, is_labelled=bool(words) or not row[0])
    if reason is not None:
        return f"column {places[0] + 1}: {quote(row[places[0]])} {reason}"
    for at in words:
        cells = [other[at] for other in below if not is_missing(other[at])]
        if cells and all(map(is_value, cells)):
            return f"column {at + 1}: {quote(row[at])} is a word above numbers"
        if _is_heading(row[at], cells):
            return f"column {at + 1}: {quote(row[at])} looks like a column's name"
    if not row[0] and all(other[0] and not is_value(other[0]) for other in below):
        return "column 1: the cell is empty, above labels"
    return None


def _is_heading(word: str, cells: Sequence[str]) -> bool:
    """Whether ``word`` is a usual name, or lacks the digits that all labels below it have."""
    if _HEADING.fullmatch(word):
        return not any(map(_HEADING.fullmatch, cells))
    return len(cells) > 1 and not _has_digit(word) and all(map(_has_digit, cells))


def _why_numbers(top: np.ndarray, rest: np.ndarray, is_labelled: bool) -> str | None:
    """``top`` is (columns,), and ``rest`` (rows, columns) with NaN where there is no number."""
    known = rest[~np.isnan(rest)]
    if not known.size or len(set(top)) < len(top) or (len(top) < 2 and not is_labelled):
        return None
    near_years = (_YEARS[0] <= known) & (known <= _YEARS[-1])
    is_years = all(year.is_integer() and int(year) in _YEARS for year in top.tolist())
    if is_years and (
        not near_years.any() or (is_labelled and ((known % 1).any() or not near_years.all()))
    ):
        return A_YEAR
    if len(top) < 2 or not _in_order(top):
        return None
    is_even = len(top) > 2 and _is_even(top) and not any(map(_is_even, rest))
    is_large = np.abs(top).min() >= _LARGE
    is_far = np.abs(top).min() > 10 * np.abs(known).max() and (is_labelled or is_large)
    is_long = len(top) >= _LONG_RUN and not any(map(_in_order, rest))
    is_whole = not (top % 1).any() and (rest % 1 > 0).any(axis=1).all()
    is_count = is_years and (np.abs(np.diff(top)) == 1).all() and not any(map(_is_count, rest))
    if is_far or is_count or ((is_labelled or is_large) and (is_even or is_long)):
        return "starts a run of numbers unlike those below"
    if is_labelled and is_whole and (len(top) > 2 or is_large):
        return "starts a run of whole numbers, above fractions"
    return None


def _value(cell: str) -> float | None:
    if not _has_digit(cell):
        return None
    value = number(cell, ".")
    return number(cell, ",") if value is None else value


def _has_digit(cell: str) -> bool:
    return re.search(r"\d", cell) is not None


def _in_order(numbers: np.ndarray) -> bool:
    steps = np.diff(numbers)
    return bool((steps > 0).all() or (steps < 0).all())


def _is_even(numbers: np.ndarray) -> bool:
    steps = np.diff(numbers)
    return bool(np.ptp(steps) <= 0.02 * abs(steps[0]))


def _is_count(numbers: np.ndarray) -> bool:
    return bool((np.abs(np.diff(numbers)) == 1).all())
