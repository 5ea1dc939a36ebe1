"""The columns that hold data, as opposed to spacers, row counters, labels and dates."""

import re
from collections.abc import Collection, Sequence

from epsformer.datafiles.names import key
from epsformer.datafiles.numbers import any_value, is_missing, is_value
from epsformer.datafiles.sheet import Sheet
from epsformer.errors import warn
from epsformer.text import listing

_NUMBER_START = re.compile(r"\W{0,3}\d")  # as in "5 kg", "$5" and "(5)"
_CLOCK = r"\d\d?:\d\d(:\d\d([.,]\d+)?)? ?([ap]m)? ?(z|[a-z]{3,4}|[-+]\d\d:?(\d\d)?)?"
_MONTH = r"(jan|feb|m[aä]r|apr|ma[yi]|jun|jul|aug|sep|o[ck]t|nov|de[cz])[a-z]*\.?"
_DAY = (
    r"\d{1,4}[-/.] ?\d\d?[-/.] ?\d{1,4}\.?|\d{4}[-/]\d\d?|\d\d?/\d{4}|\d{4}[- ]?[qwm]\d\d?|"
    rf"\d{{1,4}}(st|nd|rd|th|\.)?[- /]?{_MONTH}([- /,]*\d{{1,4}})?|\d{{4}}年\d\d?月(\d\d?日)?"
)
_DATE = re.compile(rf"({_DAY})((t|,? ){_CLOCK})?|{_CLOCK}", re.IGNORECASE)
_DATE_NAME = re.compile(r"(?<![a-z])(date|datum|datetime|timestamp)(?![a-z])", re.IGNORECASE)
_DATE_CODE = re.compile(r"\d{5,13}([.,]\d+)?")  # 45293, 20240102, or seconds since 1970

# Names, as `key` leaves them.
_UNNAMED = re.compile(r"(unnamed: \d+|\.\.\.\d+)?")  # what pandas and R call an index, read back
_INDEX = re.compile(r"#|id|idx|index|no|nr|row|rowid|rownames?|sample|sampleid|level0")
_COUNTER = re.compile(
    r"(row|line|obs|observation|record|case|serial|seq|sr|sl|sample|entry|item)?"
    r"(#|no\.?|nr\.?|num|number|index|id)?|s/n|sno\.?"
)
_OWN_ID = re.compile(r".*([\s_.-](?i:id|no\.?|nr\.?)|[a-z](Id|ID))")  # as written: PassengerId


def data_columns(sheet: Sheet, taken: Collection[int] = ()) -> list[int]:
    """The columns other than those ``taken``, spacers, and indices of the rows.

    An index is kept if no other column has numbers.
    """
    names = sheet.names or ("",) * len(sheet.columns)
    kept = [c for c, name in enumerate(names) if c not in taken and (name or any(sheet.columns[c]))]
    if sheet.names is None:
        return kept
    while len(kept) > 1 and _is_row_label(names[kept[0]], sheet.columns[kept[0]]):
        del kept[0]
    counters: list[int] = []
    for at, column in enumerate(kept):
        if _is_counter(names[column], sheet.columns[column], leads=at == len(counters)):
            counters.append(column)
    rest = [column for column in kept if column not in counters]
    if not counters or not without_words(sheet, rest):
        return kept
    return narrow(sheet, kept, rest, "it numbers the rows")


def _is_row_label(name: str, cells: Sequence[str]) -> bool:
    return bool(_UNNAMED.fullmatch(key(name))) and all(
        c.isdigit() or not is_value(c) for c in cells
    )


def _is_counter(name: str, cells: Sequence[str], leads: bool) -> bool:
    """Distinct whole numbers under a plain name if they ``lead``; elsewhere they must count."""
    is_index = _INDEX.fullmatch(key(name)) or _UNNAMED.fullmatch(key(name))
    is_named = is_index or _COUNTER.fullmatch(key(name)) or _OWN_ID.fullmatch(name)
    if not is_named or not all(c.isdecimal() and len(c) < 19 for c in cells):
        return False
    if is_index and leads:
        return len(set(cells)) == len(cells)
    numbers = sorted(map(int, cells))
    return len(numbers) > 1 and numbers[0] <= 1 and _rises_by_one(numbers)


def _rises_by_one(numbers: list[int]) -> bool:
    return numbers == list(range(numbers[0], numbers[0] + len(numbers)))


def without_words(sheet: Sheet, columns: Sequence[int]) -> list[int]:
    """``columns``, less those of dates, and of words in which nothing even starts like a number."""
    return [column for column in columns if _has_numbers(sheet.columns[column])]


def _has_numbers(cells: Sequence[str]) -> bool:
    if is_value(cells[0]) and not is_missing(cells[0]):
        return True
    distinct = set(cells)
    present = [cell for cell in distinct if not is_missing(cell)]
    if not present:
        return any(distinct)
    others = [cell for cell in present if len(cell) > 60 or not _DATE.fullmatch(cell)]
    return any_value(present) or any(map(_NUMBER_START.match, others))


def warn_of_coded_dates(sheet: Sheet, columns: Sequence[int]) -> None:
    """Report a date that a spreadsheet has saved as a number, and that so becomes an input."""
    for column in columns if sheet.names and len(columns) > 1 else ():
        label = sheet.label(column)
        if _DATE_NAME.search(label) and _DATE_CODE.fullmatch(sheet.columns[column][0]):
            warn(f"column {label} holds numbers, so it is an input. --inputs chooses the columns")


def narrow(sheet: Sheet, columns: Sequence[int], kept: list[int], reason: str) -> list[int]:
    """Return ``kept``, and tell the user why the rest of ``columns`` are not read."""
    if left := sorted(set(columns) - set(kept)):
        labels = listing(map(sheet.label, left))
        warn(f"left out column {labels}: {reason}. --inputs chooses the columns")
    return kept
