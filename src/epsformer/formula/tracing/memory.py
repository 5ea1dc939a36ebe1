"""The contents of traced arrays, and which of them share memory as they would in NumPy."""

import contextvars
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from epsformer.errors import TraceError
from epsformer.formula.library import indexing

_RESHAPED = "it changes an array in place while a reshaped view of it is in use; copy() one of them"
_EXPORTED = (
    "it changes an array in place while a plain NumPy array shares its memory; import NumPy "
    "outside the function, or copy() the array"
)


@dataclass
class Session:
    """One call of the callable.

    Attributes:
        refusals: every one so far, since the callable or NumPy may catch it and go on.
        exports: each plain array that stands for a traced one, with a copy of what it held, the
            memory that it should share, and how often that had been read.
    """

    refusals: list[str] = field(default_factory=list)
    exports: list[tuple[np.ndarray, np.ndarray, "Memory", int]] = field(default_factory=list)

    def close(self) -> None:
        """Notes a write to an exported array that the memory's later readers did not see."""
        for array, before, memory, reads in self.exports:
            if memory.reads > reads and not _unchanged(array, before):
                self.refusals.append(_EXPORTED)


SESSION: contextvars.ContextVar[Session] = contextvars.ContextVar("session")


def refusal(reason: str) -> TraceError:
    SESSION.get(Session()).refusals.append(reason)
    return TraceError(reason)


class Memory:
    """An expression, or a NumPy array if it is constant, that can be replaced.

    A view made by ``base[key]`` reads and writes through its base. For any other view, a write to
    either side makes the other unreadable.
    """

    def __init__(self, value: Any, base: "Memory | None" = None, key: Any = None) -> None:
        self.value, self.reads = value, 0
        self._base, self._key = base, key
        self._seen = None if base is None else base.read()
        self._lost: str | None = None
        self._exported: list[tuple[np.ndarray, np.ndarray]] = []

    def read(self) -> Any:
        self.reads += 1
        if self._lost:
            raise refusal(self._lost)
        if self._base is not None and (now := self._base.read()) is not self._seen:
            if self._key is None:
                raise refusal(_RESHAPED)
            self.value, self._seen = indexing.index(now, self._key), now
        return self.value

    def write(self, value: Any) -> None:
        if self._base is not None and self._key is not None:
            self._base.write(indexing.setitem(self._base.read(), self._key, value))
            return
        root = self._root()
        for array, before in root._exported:  # whoever reads them from now on is refused
            if array.dtype.kind not in "fO" or not _unchanged(array, before):
                raise refusal(_EXPORTED)
            array[...] = before[...] = np.nan
        root._exported.clear()
        if root is not self:
            root._lost, self._base = _RESHAPED, None
        self.value = value

    def abandon(self) -> None:
        """It may have changed, in a way that was not recorded."""
        self._root()._lost = (
            "it updates in place, and then uses under another name, a value that NumPy may hold "
            "as a scalar or as an array; write a = a + b, not a += b"
        )

    def export(self, array: np.ndarray) -> None:
        """``array`` has these contents, and in NumPy would be this very memory."""
        root, before = self._root(), array.copy()
        root._exported.append((array, before))
        SESSION.get(Session()).exports.append((array, before, root, root.reads))

    def _root(self) -> "Memory":
        return self if self._base is None else self._base._root()


def _unchanged(array: np.ndarray, before: np.ndarray) -> bool:
    return array.tobytes() == before.tobytes()  # for objects, their addresses
