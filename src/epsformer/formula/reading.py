"""The state of reading one function: its format, what it has built, and a cap on the work.

The cap is on time and memory, which the final size of the graph does not bound.
"""

import contextlib
import contextvars
from collections.abc import Hashable, Iterator
from dataclasses import dataclass, field
from typing import Any

from epsformer.errors import EpsformerError
from epsformer.formula.limits import MAX_CONSTANTS, MAX_NODES

_TOTAL = 2**28  # entries: a few seconds


@dataclass
class Reading:
    """
    Attributes:
        format: the file format whose spelling of the library's names applies.
        tokens: the length of x, or 0 if there is none.
        exact: whether arithmetic on constants stays in the graph where floats would round it.
        built: each expression so far, by its structure.
        names: each value that has a name, with the name and whether it must be kept.
        left: the work that may still be spent.
    """

    format: int = 2
    tokens: int = 0
    exact: bool = False
    built: dict[Hashable, Any] = field(default_factory=dict)
    names: list[tuple[Any, str, bool]] = field(default_factory=list)
    left: int = _TOTAL


_CURRENT: contextvars.ContextVar[Reading] = contextvars.ContextVar("reading")


@contextlib.contextmanager
def reading(format: int, tokens: int) -> Iterator[Reading]:
    token = _CURRENT.set(Reading(format, tokens))
    try:
        yield _CURRENT.get()
    finally:
        _CURRENT.reset(token)


def current() -> Reading:
    """Outside `reading`, nothing is remembered from one call to the next."""
    return _CURRENT.get(None) or Reading()


@contextlib.contextmanager
def exactly(exact: bool) -> Iterator[None]:
    state = current()
    before, state.exact = state.exact, exact
    try:
        yield
    finally:
        state.exact = before


def spend(*, operations: int = 0, constants: int = 0, indices: int = 0, scratch: int = 0) -> None:
    """Each kind counts by its cost, in entries of an array that is soon freed."""
    state = current()
    state.left -= operations * (_TOTAL // (5 * MAX_NODES)) + scratch
    state.left -= (constants + 8 * indices) * (_TOTAL // MAX_CONSTANTS)
    if state.left < 0:
        raise EpsformerError(
            f"the function is too large: the limits are {MAX_NODES:,} operations and "
            f"{MAX_CONSTANTS:,} constants"
        )
