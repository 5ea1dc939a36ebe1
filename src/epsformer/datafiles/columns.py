"""Choosing columns: by name, by number, or all that hold data."""

import difflib
import re
import unicodedata
from collections.abc import Collection, Sequence

from epsformer.datafiles.numbers import any_value, is_value
from epsformer.datafiles.sheet import Sheet
from epsformer.errors import EpsformerError, warn
from epsformer.text import listing, quote

_NUMBER_START = re.compile(r"\W{0,3}\d")  # as in "5 kg", "$5" and "(5)"
_INDEX_NAMES = {"#", "id", "idx", "index", "no", "nr", "row", "rowid", "sample", "sampleid"}


class Names:
    """Finds a name as written or, failing that, regardless of case, spacing and accents' form."""

    def __init__(self, names: Sequence[str]) -> None:
        self._exact: dict[str, list[int]] = {}
        self._loose: dict[str, list[int]] = {}
        for at, name in enumerate(names):
            self._exact.setdefault(name, []).append(at)
            self._loose.setdefault(_key(name), []).append(at)

    def find(self, name: str) -> int | None:
        """The position of ``name``, or None."""
        found = self._exact.get(name) or self._loose.get(_key(name), [])
        if len(found) > 1:
            raise EpsformerError(
                f"columns {found[0] + 1} and {found[1] + 1} are both called {quote(name)}; "
                "rename one, or give its number"
            )
        return found[0] if found else None


def choose(wanted: Sequence[str], names: Sequence[str] | None, width: int) -> list[int]:
    """The positions of the ``wanted`` columns, each a name or a number from 1."""
    index = Names(names or ())
    chosen: dict[int, None] = {}
    for name in (part for word in wanted for part in _parts(word, index)):
        at = index.find(name)
        if at is None and re.fullmatch("[0-9]{1,9}", name) and 1 <= int(name) <= width:
            at = int(name) - 1
        if at is None:
            close = difflib.get_close_matches(name, (names or ())[:1000], n=1)
            hint = f". Did you mean {quote(close[0])}?" if close else ""
            raise EpsformerError(f"there is no column {quote(name)}; {offer(names, width)}{hint}")
        if at in chosen:
            raise EpsformerError(f"column {quote(name)} is chosen twice")
        chosen[at] = None
    return list(chosen)


def _parts(word: str, index: Names) -> list[str]:
    """``a,b`` means two columns, unless one has that name."""
    return [word] if index.find(word) is not None else [part.strip() for part in word.split(",")]


def offer(names: Sequence[str] | None, width: int) -> str:
    """The columns to choose from, in words."""
    if names is None:
        return f"the columns have no names, so give numbers from 1 to {width}"
    return f"the columns are {listing(quote(name) for name in names)}"


def data_columns(sheet: Sheet, taken: Collection[int] = ()) -> list[int]:
    """The columns other than those ``taken``, spacers and an index of the rows."""
    names = sheet.names or ("",) * len(sheet.columns)
    kept = [c for c, name in enumerate(names) if c not in taken and (name or any(sheet.columns[c]))]
    if sheet.names is None or len(kept) < 2:
        return kept
    name, cells = _key(names[kept[0]]), sheet.columns[kept[0]]
    if name in ("", "unnamed: 0") and all(c.isdigit() or not is_value(c) for c in cells):
        return kept[1:]  # as pandas and R write row labels
    if name in _INDEX_NAMES and all(map(str.isdigit, cells)) and len(set(cells)) == len(cells):
        return narrow(sheet, kept, kept[1:], "it numbers the rows")
    return kept


def without_words(sheet: Sheet, columns: Sequence[int]) -> list[int]:
    """``columns``, less those of remarks or labels, in which nothing even starts like a number."""

    def has_numbers(cells: Sequence[str]) -> bool:
        return is_value(cells[0]) or any_value(cells) or any(map(_NUMBER_START.match, set(cells)))

    return [column for column in columns if has_numbers(sheet.columns[column])]


def narrow(sheet: Sheet, columns: Sequence[int], kept: list[int], reason: str) -> list[int]:
    """Return ``kept``, and tell the user why the rest of ``columns`` are not read."""
    if left := sorted(set(columns) - set(kept)):
        labels = listing(map(sheet.label, left))
        warn(f"left out column {labels}: {reason}. --inputs chooses the columns")
    return kept


def _key(name: str) -> str:
    name = re.sub("^['#](?=.)", "", unicodedata.normalize("NFKC", name).casefold().strip())
    return re.sub(r"(?<=\w)[\s_.-]+(?=[\w(])", "", name.strip())
