"""Finding a column by what the user calls it."""

import difflib
import re
import unicodedata
from collections.abc import Sequence

from epsformer.errors import EpsformerError, warn
from epsformer.text import listing, quote


class Names:
    """Finds a name as written or, failing that, regardless of case, spacing and accents' form."""

    def __init__(self, names: Sequence[str]) -> None:
        self._exact: dict[str, list[int]] = {}
        self._loose: dict[str, list[int]] = {}
        for at, name in enumerate(names):
            self._exact.setdefault(name, []).append(at)
            self._loose.setdefault(key(name), []).append(at)

    def __contains__(self, name: str) -> bool:
        return name in self._exact or key(name) in self._loose

    def find(self, name: str) -> int | None:
        """The position of ``name``, or None."""
        found = self._exact.get(name) or self._loose.get(key(name), [])
        if len(found) > 1:
            raise EpsformerError(
                f"columns {found[0] + 1} and {found[1] + 1} are both called {quote(name)}; "
                "rename one, or give its number"
            )
        return found[0] if found else None


def position(word: str, width: int) -> int | None:
    """The column, from 0, that ``word`` counts to, if there are that many."""
    return int(word) - 1 if re.fullmatch("[0-9]{1,9}", word) and 1 <= int(word) <= width else None


def choose(
    wanted: Sequence[str], names: Sequence[str] | None, width: int, numbered: bool = False
) -> list[int]:
    """The positions of the ``wanted`` columns, each a number from 1 or else a name.

    If the names are ``numbered`` 0, 1, 2, ..., a name comes first.
    """
    index = Names(names or ())
    chosen: dict[int, None] = {}
    for name in (part for word in wanted for part in _parts(word, index)):
        at = position(name, width)
        if at is None or (numbered and name in index):
            at = index.find(name)
        elif names and name in names and names[at] != name:
            warn(
                f"{name} is taken as a position, that of column {quote(names[at])}; for the "
                f"column called {quote(name)}, give {names.index(name) + 1}"
            )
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
    return [word] if word in index else [part.strip() for part in word.split(",")]


def offer(names: Sequence[str] | None, width: int) -> str:
    """The columns to choose from, in words."""
    if names is None:
        return f"the columns have no names, so give numbers from 1 to {width}"
    return f"the columns are {listing(quote(name) for name in names)}"


def key(name: str) -> str:
    """What is left of a name without its case and its spacing."""
    name = re.sub("^['#](?=.)", "", unicodedata.normalize("NFKC", name).casefold().strip())
    return re.sub(r"(?<=\w)[\s_.-]+(?=[\w(])", "", name.strip())
