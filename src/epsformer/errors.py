"""Every refusal and warning that epsformer raises."""

import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_MUTED = ContextVar("muted", default=False)


class EpsformerError(Exception):
    """A refusal: the message names the cause and, where there is one, the next step."""


class TraceError(EpsformerError):
    """A callable does something that an expression graph cannot record."""


class CheckError(EpsformerError):
    """The weights do not support a claim. ``block`` is where, if one block is to blame."""

    def __init__(self, message: str, block: int | None = None) -> None:
        super().__init__(message)
        self.block = block


class InternalError(Exception):
    """A fault in epsformer itself. It is no `EpsformerError`, so it never passes for a refusal."""

    def __str__(self) -> str:
        return f"internal error: {super().__str__()}. This is a bug in epsformer; please report it"


class EpsformerWarning(UserWarning):
    """The request is valid, but probably not what was meant."""


@contextmanager
def muted() -> Iterator[None]:
    """Within the block, and in this thread only, `warn` does nothing."""
    token = _MUTED.set(True)
    try:
        yield
    finally:
        _MUTED.reset(token)


def warn(message: str) -> None:
    """Issue an `EpsformerWarning`, at the line of the user's code that led to it."""
    if _MUTED.get():
        return
    frame, level = sys._getframe(), 1
    while frame.f_back and frame.f_globals.get("__name__", "").partition(".")[0] == __package__:
        frame, level = frame.f_back, level + 1
    warnings.warn(message, EpsformerWarning, stacklevel=level)
