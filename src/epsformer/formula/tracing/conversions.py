"""What happens when Python or NumPy asks a traced array for plain numbers."""

from typing import Any

import numpy as np

from epsformer.formula.expression import Expr
from epsformer.formula.tracing.memory import Memory, refusal

_MAX_SCALARS = 1024  # entries that NumPy may take one by one


class Convertible:
    """Contents that are constant convert; those that depend on x are refused, with advice.

    With no axes, NumPy's arrays are ``mutable`` and its scalars are not. None means either.
    """

    __slots__ = ("memory", "mutable")
    memory: Memory
    mutable: bool | None

    def read(self) -> Any:
        return self.memory.read()

    def _entries(self, reason: str) -> Any:
        if isinstance(value := self.read(), Expr):
            raise refusal(reason)
        return value

    def __bool__(self) -> bool:
        return bool(
            self._entries(
                "it branches on a value of x (if, while, and, or, or Python's min, max or sorted); "
                "use np.where, np.minimum, np.maximum or np.sort"
            )
        )

    def __float__(self) -> float:
        return float(
            self._entries(
                "it turns a value of x into a plain number, as float(), the math module and "
                "storing into a NumPy array do; use NumPy's functions and np.zeros_like(x)"
            )
        )

    def __int__(self) -> int:
        return int(self._entries("it turns a value of x into an integer"))

    def __array__(self, dtype: Any = None, copy: Any = None) -> Any:
        """An array of traced scalars, which is how NumPy builds an array from a list."""
        value = self.read()
        if not isinstance(value, Expr) or dtype not in (None, object) or value.size > _MAX_SCALARS:
            entries = np.array(self._entries("it passes x to code that needs plain numbers"), dtype)
        else:
            entries = np.empty(value.shape, object)
            for index in np.ndindex(value.shape):
                entries[index] = self[index]  # type: ignore[index]
        if not copy and self.mutable is not False:
            self.memory.export(entries)
        return entries
