"""What the names, attributes and calls of a formula mean."""

import math
import operator
from collections.abc import Callable, Collection
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from epsformer.errors import EpsformerError, warn
from epsformer.formula import library
from epsformer.formula.library import ufuncs
from epsformer.formula.library.arguments import integer, members
from epsformer.formula.library.indexing import index as entries
from epsformer.formula.library.indexing import plain_key
from epsformer.formula.names import note
from epsformer.formula.reading import current, spend


@dataclass(frozen=True)
class Module:
    """``np`` and the like, which hold every function and constant."""

    name: str


@dataclass(frozen=True, eq=False)
class Function:
    """A function, or with ``bound`` a method. A ``bare`` one was named without a module."""

    name: str
    bound: tuple[Any, ...] = ()
    bare: bool = False

    def __repr__(self) -> str:
        return f"the function {self.name}"


@dataclass(frozen=True)
class UfuncMethod:
    """``add.reduce`` and the like."""

    name: str
    method: str


MODULES = {
    name: Module(name)
    for name in ("np", "numpy", "math", "scipy", "special", "linalg", "spatial", "distance")
}
CONSTANTS: dict[str, Any] = {
    **{"pi": math.pi, "π": math.pi, "e": math.e, "inf": math.inf, "nan": math.nan},
    **{"None": None, "newaxis": None, "True": True, "False": False},
    **{"float": "float64", "float64": "float64", "int": "int64", "bool": "bool"},
}
_OWN = ("len", "named")
MEMBERS = {**MODULES, **CONSTANTS, **{name: Function(name) for name in library.NAMES}}
GLOBALS = {**MEMBERS, **{name: Function(name, bare=True) for name in (*library.NAMES, *_OWN)}}
ATTRIBUTES = {"T": "transpose", "mT": "matrix_transpose"}
ATTRIBUTES |= {name: name for name in ("shape", "ndim", "size")}
_PYTHON: dict[str, Callable[..., Any]] = {  # the operators that differ from NumPy's on scalars
    **{"add": operator.add, "subtract": operator.sub, "multiply": operator.mul},
    **{"divide": operator.truediv, "floor_divide": operator.floordiv, "mod": operator.mod},
    **{"power": operator.pow, "negative": operator.neg, "positive": operator.pos},
    **{"less": operator.lt, "less_equal": operator.le, "equal": operator.eq},
    **{"greater": operator.gt, "greater_equal": operator.ge, "not_equal": operator.ne},
    **{"logical_and": operator.and_, "logical_or": operator.or_, "logical_not": operator.not_},
    "invert": lambda a: -1 - a,
    "abs": abs,
}


def number(text: str) -> int | float:
    digits = text.replace("_", "")
    return int(digits) if digits.isdigit() and len(digits) < 309 else float(text)


def operate(name: str, *args: Any) -> Any:
    """An operator. On Python's own numbers it has Python's meaning, so True + True is 2."""
    if name == "add" and all(isinstance(a, tuple) for a in args):
        spend(operations=len(args[0]) + len(args[1]))
        return args[0] + args[1]
    python = _PYTHON.get(name) if all(type(a) in (bool, int, float) for a in args) else None
    return library.call(name, args, python=python)


def member(module: Module, name: str) -> Any:
    if module.name == "math" and name == "remainder":
        raise EpsformerError("math.remainder is not supported; np.remainder(a, b) is a % b")
    return MEMBERS["float_power" if (module.name, name) == ("math", "pow") else name]


def unpacked(value: Any) -> list[Any]:
    """The values for ``a, b = value``."""
    if isinstance(value, list | tuple):
        return list(value)
    return [entries(value, i) for i in range(len(members(value)))]


def attributes(value: Any) -> Collection[str]:
    """The names that may follow ``value.``."""
    if isinstance(value, Module):
        return MEMBERS
    unbound = isinstance(value, Function) and not value.bound
    return ufuncs.METHODS if unbound else (*ATTRIBUTES, *library.METHODS)


def attribute(value: Any, name: str) -> Any:
    """``value.name``, for one of its `attributes`."""
    if isinstance(value, Function) and not value.bound:
        return UfuncMethod(value.name, name)
    if name in ATTRIBUTES:
        return library.call(ATTRIBUTES[name], [value])
    return Function(name, (value,))


def invoke(function: Any, args: list[Any], keywords: dict[str, Any]) -> Any:
    if isinstance(function, UfuncMethod):
        return ufuncs.call_method(function.method, [function.name, *args], keywords)
    if not isinstance(function, Function):
        raise EpsformerError("only a function can be called; a product needs a *")
    name = function.name
    if function.bound:
        return library.call_method(name, [*function.bound, *args], keywords)
    if name == "len":
        if len(args) != 1 or keywords or not (shape := library.call("shape", args)):
            raise EpsformerError("len takes one array")
        return shape[0]
    if name == "named":
        if len(args) != 2 or keywords:
            raise EpsformerError('named takes a value and its name, as in named(x*x, "square")')
        value = args[0] if not isinstance(args[0], list) else library.call("array", args[:1])
        note(value, args[1], kept=True)
        return value
    if (
        name in ("pow", "abs")
        and function.bare
        and not keywords
        and len(args) == 1 + (name == "pow")
    ):
        return operate("power" if name == "pow" else name, *args)
    if name == "piecewise" and len(args) == 3 and isinstance(args[2], list):
        pieces = [partial(_piece, p) if isinstance(p, Function) else p for p in args[2]]
        args = [*args[:2], pieces]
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


def _piece(function: Function, value: Any) -> Any:
    return invoke(function, [value], {})


def index(value: Any, key: Any) -> Any:
    """``value[key]``. A part of a tuple, such as a shape, stays a tuple."""
    if isinstance(value, tuple) and isinstance(key, slice) and key.step is None:
        return value[plain_key(key)[0]]
    listed = isinstance(value, tuple) or (isinstance(value, list) and current().format > 1)
    if listed and isinstance(key, int | float | np.number):
        if not -len(value) <= integer(key) < len(value):
            raise EpsformerError(f"index {integer(key)} is outside a list of length {len(value)}")
        return value[integer(key)]
    return entries(value, key)
