"""What the names, attributes and calls of a formula mean."""

import math
from dataclasses import dataclass
from typing import Any

from epsformer.errors import EpsformerError, warn
from epsformer.formula import library
from epsformer.formula.expression import Expr
from epsformer.formula.library.arguments import integer, lift
from epsformer.formula.library.indexing import getitem, plain_key


@dataclass(frozen=True)
class Module:
    """``np`` and the like, which hold every function and constant."""


@dataclass(frozen=True, eq=False)
class Function:
    """A function, or with ``bound`` a method. A ``bare`` one was named without a module."""

    name: str
    bound: tuple[Any, ...] = ()
    bare: bool = False

    def __repr__(self) -> str:
        return f"the function {self.name}"


MODULES = dict.fromkeys(("np", "numpy", "math", "scipy", "special", "linalg"), Module())
CONSTANTS: dict[str, Any] = {
    **{"pi": math.pi, "π": math.pi, "e": math.e, "inf": math.inf},
    **{"None": None, "newaxis": None, "True": True, "False": False},
    **{"float": "float64", "float64": "float64"},
}
MEMBERS = {**MODULES, **CONSTANTS, **{name: Function(name) for name in library.NAMES}}
GLOBALS = {**MEMBERS, **{name: Function(name, bare=True) for name in (*library.NAMES, "len")}}
ATTRIBUTES = {"T": "transpose", "shape": "shape", "ndim": "ndim", "size": "size"}


def attribute(value: Any, name: str) -> Any:
    """``value.name``, for a name in ATTRIBUTES or among the library's methods."""
    if name in ATTRIBUTES:
        return library.call(ATTRIBUTES[name], [value])
    return Function(name, (lift(value),))


def invoke(function: Any, args: list[Any], keywords: dict[str, Any]) -> Any:
    if not isinstance(function, Function):
        raise EpsformerError("only a function can be called; a product needs a *")
    name = function.name
    if function.bound:
        return library.call_method(name, [*function.bound, *args], keywords)
    if name == "len":
        if len(args) != 1 or keywords or not lift(args[0]).ndim:
            raise EpsformerError("len takes one array")
        return lift(args[0]).shape[0]
    if name in ("min", "max") and function.bare and len(args) > 1:
        advice = f"for the entrywise {name} of two values, write {name}imum(a, b)"
        try:
            result = library.call(name, args, keywords)
        except EpsformerError:
            raise EpsformerError(f"the second argument of {name} is an axis; {advice}") from None
        message = f"{name}(a, b) takes b as the axis, as NumPy does; write axis=b, or, {advice}"
        warn(message)
        return result
    return library.call(name, args, keywords)


def index(value: Any, key: Any) -> Any:
    """``value[key]``. A part of a tuple, such as a shape, stays a tuple."""
    if isinstance(value, tuple) and isinstance(key, slice) and key.step is None:
        return value[plain_key(key)[0]]
    if isinstance(value, tuple) and isinstance(key, float | Expr):
        if not -len(value) <= integer(key) < len(value):
            raise EpsformerError(f"index {integer(key)} is outside a tuple of length {len(value)}")
        return value[integer(key)]
    return getitem(value, key)
