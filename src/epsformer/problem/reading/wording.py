"""Pieces of the reader's messages."""

import warnings
from collections.abc import Iterable

from epsformer.errors import EpsformerWarning


def quote(text: str) -> str:
    """``text`` in quotes, short enough for a message."""
    return repr(text if len(text) <= 40 else text[:37] + "...")


def listing(items: Iterable[str]) -> str:
    """A comma-separated list that leaves out the middle of a long one."""
    shown = list(items)
    return ", ".join(shown if len(shown) <= 12 else [*shown[:8], "...", *shown[-3:]])


def warn(message: str) -> None:
    """Tell the user how a file was read."""
    warnings.warn(message, EpsformerWarning, stacklevel=2)
