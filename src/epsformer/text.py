"""Fitting any text into a message, a table or a page."""

from collections.abc import Iterable


def printable(text: str) -> str:
    r"""``text`` on one line, with each character that a terminal might act on spelled out.

    >>> print(printable("a\x1b[2J\nb"))
    a\x1b[2J\nb
    """
    return "".join(sign if sign.isprintable() else ascii(sign)[1:-1] for sign in text)


def clip(text: str, length: int) -> str:
    """``text``, cut to ``length`` characters.

    >>> clip("softmax", 7), clip("softmax", 6)
    ('softmax', 'sof...')
    """
    return text if len(text) <= length else text[: max(length - 3, 0)] + "..."


def quote(text: str) -> str:
    """``text`` in quotes, short enough for a message."""
    return repr(clip(text, 40))


def listing(items: Iterable[str]) -> str:
    """A comma-separated list that leaves out the middle of a long one."""
    shown = list(items)
    return ", ".join(shown if len(shown) <= 12 else [*shown[:8], "...", *shown[-3:]])


def counted(amount: int, noun: str) -> str:
    """A number of things.

    >>> counted(1, "row"), counted(2000, "row")
    ('1 row', '2,000 rows')
    """
    return f"{amount:,} {noun}{'' if amount == 1 else 's'}"
