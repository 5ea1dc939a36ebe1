"""The stand-in for a NumPy array that a traced callable receives."""

import contextvars
import functools
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from epsformer.errors import EpsformerError, TraceError
from epsformer.formula import library
from epsformer.formula.expression import Expr
from epsformer.formula.library import indexing, structure
from epsformer.formula.library.arguments import known, lift
from epsformer.numeric.functions import UNARY

# Every refusal during a trace, since the callable or NumPy may catch the exception and go on.
REFUSALS: contextvars.ContextVar[list[str]] = contextvars.ContextVar("refusals")
_OPERATORS = {
    **{"add": "add", "sub": "subtract", "mul": "multiply", "truediv": "divide", "pow": "power"},
    **{"floordiv": "floor_divide", "mod": "mod", "matmul": "matmul"},
    **{"and": "logical_and", "or": "logical_or"},
}
_OTHER_OPERATORS = {
    **{"lt": "less", "le": "less_equal", "gt": "greater", "ge": "greater_equal"},
    **{"eq": "equal", "ne": "not_equal"},
    **{"neg": "negative", "pos": "positive", "abs": "abs", "invert": "logical_not"},
}
_REDUCE = {"add": "sum", "multiply": "prod", "minimum": "min", "maximum": "max"}
_SHARING = (*structure.VIEWS, "diag", "diagonal", "einsum")
_MAX_SCALARS = 1024  # entries that NumPy may take one by one


def refusal(reason: str) -> TraceError:
    REFUSALS.get([]).append(reason)
    return TraceError(reason)


def unwrap(value: Any) -> Any:
    """``value`` with an expression for each traced array in it."""
    if isinstance(value, Traced):
        return value.read()
    if isinstance(value, np.ndarray) and value.dtype == object:
        return unwrap(value.tolist())
    if isinstance(value, slice):
        return slice(unwrap(value.start), unwrap(value.stop), unwrap(value.step))
    if isinstance(value, list | tuple):
        entries = [unwrap(entry) for entry in value]
        return entries if isinstance(value, list) else tuple(entries)
    return value


def recorded(function: Callable[..., Any], *args: Any) -> Any:
    """``function`` of the unwrapped arguments, with any refusal noted."""
    try:
        return function(*unwrap(args))
    except EpsformerError as error:
        raise refusal(str(error)) from None


def apply(name: str, args: Any, keywords: dict[str, Any], call: Any = library.call) -> Any:
    """A library function of traced arrays."""
    if name not in library.NAMES:
        raise refusal(f"it calls {name}, which an expression graph cannot express")
    result = recorded(call, name, args, {key: unwrap(v) for key, v in keywords.items()})
    if not isinstance(result, Expr):
        return result
    shared = [a for a in (*args, *keywords.values()) if isinstance(a, Traced)]
    if name == "einsum" and len(args) > 2:
        shared = []
    return Traced(result, shared[0] if name in _SHARING and shared else None)


class Traced:
    """A mutable array whose contents are an expression.

    In NumPy a view shares memory with its ``base``. One made by ``base[key]`` reads and writes
    through it. For any other view, a write to either side is refused once it would matter.
    """

    __hash__ = None  # type: ignore[assignment]

    def __init__(self, expr: Expr, base: "Traced | None" = None, key: Any = None) -> None:
        self._expr, self._base, self._key = expr, base, key
        self._seen = None if base is None else base.read()

    def read(self) -> Expr:
        if self._base is not None and (now := self._base.read()) is not self._seen:
            if self._key is None:
                raise refusal("it uses a reshaped view of an array that it has changed in place")
            self._expr, self._seen = indexing.getitem(now, self._key), now
        return self._expr

    def _write(self, expr: Expr) -> None:
        if self._base is None:
            self._expr = expr
        elif self._key is None:
            raise refusal("it changes a reshaped view of an array in place; copy() the view first")
        else:
            self._base[self._key] = expr

    def __getitem__(self, key: Any) -> "Traced":
        result, plain = recorded(indexing.getitem, self, key), recorded(indexing.plain_key, key)
        view = not indexing.has_arrays(plain) and (result.ndim or Ellipsis in plain)
        return Traced(result, self if view else None, plain)

    def __setitem__(self, key: Any, value: Any) -> None:
        self._write(recorded(indexing.setitem, self, key, value))

    def _update(self, name: str, other: Any) -> "Traced":
        result = apply(name, (self, other), {})
        if not self.ndim and self._base is None:
            return result  # NumPy's scalars are immutable
        self[...] = result
        return self

    def sort(self, axis: int = -1) -> None:
        self[...] = apply("sort", (self, axis), {})

    def item(self) -> "Traced":
        return Traced(recorded(structure.reshape, self, ()))

    def tolist(self) -> Any:
        return [row.tolist() for row in self] if self.ndim else self.item()

    shape = property(lambda self: self._expr.shape)
    ndim = property(lambda self: self._expr.ndim)
    size = property(lambda self: self._expr.size)
    dtype = property(lambda self: np.dtype(bool if self._expr.boolean else float))
    T = property(lambda self: self.transpose())

    def __getattr__(self, name: str) -> Any:
        if name in UNARY:  # how NumPy applies a function to an array of objects
            return lambda: apply(name, (self,), {})
        raise AttributeError(f"an expression graph cannot express the attribute {name}")

    def __len__(self) -> int:
        if not self.ndim:
            raise TypeError("a scalar has no length")
        return self.shape[0]

    def __iter__(self) -> Iterator["Traced"]:
        return (self[i] for i in range(len(self)))

    def __repr__(self) -> str:
        return f"<traced array of shape {self.shape}>"

    def _entries(self, reason: str) -> Any:
        if self.read().value is None:
            raise refusal(reason)
        return known(self.read())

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
        if dtype not in (None, object) or self.read().value is not None or self.size > _MAX_SCALARS:
            return np.array(self._entries("it passes x to code that needs plain numbers"), dtype)
        entries = np.empty(self.shape, object)
        for index in np.ndindex(self.shape):
            entries[index] = self[index]
        return entries

    def __array_ufunc__(self, ufunc: Any, method: str, *inputs: Any, **keywords: Any) -> Any:
        name, (out,) = ufunc.__name__, keywords.pop("out", (None,))[:1]
        if method == "reduce" and name in _REDUCE:
            name, keywords = _REDUCE[name], {"axis": 0, **keywords}
        elif method == "outer":
            left, right = (recorded(lift, a) for a in inputs)
            inputs = (structure.reshape(left, left.shape + (1,) * right.ndim), right)
        elif method != "__call__":
            name = f"{name}.{method}"
        result = apply(name, inputs, keywords)
        if out is None:
            return result
        if not isinstance(out, Traced):
            raise refusal("it stores a value of x into a NumPy array; write a = a + b, not a += b")
        out[...] = result
        return out

    def __array_function__(self, function: Any, types: Any, args: Any, keywords: Any) -> Any:
        name = function.__name__
        if function.__module__ != "numpy" and name != "norm":
            name = f"{function.__module__}.{name}"
        if (
            name == "fill_diagonal"
            and len(args) == 2
            and (args[0].ndim, np.ndim(args[1])) == (2, 0)
        ):
            diagonal = np.eye(*args[0].shape) == 1
            return args[0].__setitem__(..., apply("where", (diagonal, args[1], args[0]), {}))
        return apply(name, args, keywords)


def _define(attribute: str, function: Callable[..., Any], name: str) -> None:
    setattr(Traced, attribute, functools.partialmethod(function, name))


for _method, _name in _OPERATORS.items():
    _define(f"__{_method}__", lambda self, name, other: apply(name, (self, other), {}), _name)
    _define(f"__r{_method}__", lambda self, name, other: apply(name, (other, self), {}), _name)
    _define(f"__i{_method}__", Traced._update, _name)
for _method, _name in _OTHER_OPERATORS.items():
    _define(f"__{_method}__", lambda self, name, *rest: apply(name, (self, *rest), {}), _name)
for _name in library.METHODS:
    _define(
        _name, lambda self, name, *a, **k: apply(name, (self, *a), k, library.call_method), _name
    )
