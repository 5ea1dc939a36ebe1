"""A cap on the time and memory spent building a graph, which its final size does not bound."""

import contextlib
import contextvars
from collections.abc import Iterator

from epsformer.errors import EpsformerError
from epsformer.formula.limits import MAX_CONSTANTS, MAX_NODES

_TOTAL = 2**28  # entries: a few seconds
_LEFT: contextvars.ContextVar[list[int]] = contextvars.ContextVar("left")


@contextlib.contextmanager
def budget() -> Iterator[None]:
    """Within it, `spend` refuses once the work passes the limit."""
    token = _LEFT.set([_TOTAL])
    try:
        yield
    finally:
        _LEFT.reset(token)


def spend(*, operations: int = 0, constants: int = 0, indices: int = 0, scratch: int = 0) -> None:
    """Each kind counts by its cost, in entries of an array that is soon freed."""
    left = _LEFT.get([_TOTAL])
    left[0] -= operations * (_TOTAL // (5 * MAX_NODES)) + scratch
    left[0] -= (constants + 8 * indices) * (_TOTAL // MAX_CONSTANTS)
    if left[0] < 0:
        raise EpsformerError(
            f"the function is too large: the limits are {MAX_NODES:,} operations and "
            f"{MAX_CONSTANTS:,} constants"
        )
