"""Giving a name to a value inside a callable."""

from typing import Any, TypeVar

from epsformer.formula.names import note
from epsformer.formula.tracing.rebind import holds_traced
from epsformer.formula.tracing.traced import Traced, apply, recorded

Value = TypeVar("Value")


def named(value: Value, name: str) -> Value:
    """Mark ``value`` as a variable of the compiled model, and return it.

    A circuit keeps such a value in its residual stream, under this name. On a plain array it does
    nothing, so the callable still runs as ordinary NumPy code. On a RASP expression it is that
    expression's own ``named``.

    >>> named(2.5, "half of five")
    2.5
    """
    result: Any = value
    if hasattr(type(value), "named") and hasattr(value, "annotations"):  # RASP, ours or Tracr's
        result = result.named(name)
    elif holds_traced(value):
        result = value if isinstance(value, Traced) else apply("array", [value], {})
        recorded(note, result, name, True)
    return result  # type: ignore[no-any-return]
