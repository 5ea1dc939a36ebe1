"""The stand-in for a NumPy array that a traced callable receives."""

import functools
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from epsformer.errors import EpsformerError
from epsformer.formula import library
from epsformer.formula.expression import Expr
from epsformer.formula.library import indexing, structure
from epsformer.formula.tracing.conversions import Convertible
from epsformer.formula.tracing.memory import Memory, refusal
from epsformer.numeric.functions import UNARY

_OPERATORS = {
    **{"add": "add", "sub": "subtract", "mul": "multiply", "truediv": "divide", "pow": "power"},
    **{"floordiv": "floor_divide", "mod": "mod", "matmul": "matmul"},
    **{"and": "bitwise_and", "or": "bitwise_or"},
}
_OTHER_OPERATORS = {
    **{"lt": "less", "le": "less_equal", "gt": "greater", "ge": "greater_equal"},
    **{"eq": "equal", "ne": "not_equal"},
    **{"neg": "negative", "pos": "positive", "abs": "abs", "invert": "invert"},
}
_SHARING = (*structure.VIEWS, "diag", "diagonal", "einsum", "diff", "sliding_window_view")
_SHARING += ("split", "array_split", "hsplit", "vsplit")
_MAKE_ARRAYS = ("array", "asarray", "zeros_like", "ones_like", "empty_like", "full_like", "where")
_MAKE_SCALARS = (
    *("sum", "mean", "prod", "min", "max", "amin", "amax", "var", "std", "norm", "dot", "median"),
    *("average", "ptp", "logsumexp", "all", "any", "trace", "inner", "det", "clip", "take"),
    *("polyval", "interp", "trapezoid", "sinc"),
)


def unwrap(value: Any) -> Any:
    """``value`` with the contents of each traced array in it."""
    if isinstance(value, Traced):
        return value.read()
    if isinstance(value, np.ndarray) and value.dtype == object:
        return unwrap(value.tolist())
    if isinstance(value, np.ndarray) and type(value) is not np.ndarray:
        if isinstance(value, np.matrix | np.ma.MaskedArray):
            raise refusal(f"it uses a {type(value).__name__}, whose operators are not an array's")
        return np.asarray(value)
    if isinstance(value, slice):
        return slice(unwrap(value.start), unwrap(value.stop), unwrap(value.step))
    if isinstance(value, list | tuple):
        entries = [unwrap(entry) for entry in value]
        return entries if isinstance(value, list) else tuple(entries)
    return value


def recorded(function: Callable[..., Any], *args: Any) -> Any:
    """``function`` of the unwrapped arguments, with any refusal noted."""
    try:
        with np.errstate(all="ignore"):
            return function(*unwrap(args))
    except EpsformerError as error:
        raise refusal(str(error)) from None


def apply(name: str, args: Any, keywords: dict[str, Any], call: Any = library.call) -> Any:
    """A library function of traced arrays."""
    if name not in library.NAMES:
        raise refusal(f"it calls {name}, which an expression graph cannot express")
    keywords = dict(keywords)
    out = keywords.pop("out", None)
    result = recorded(call, name, args, {key: unwrap(v) for key, v in keywords.items()})
    if out is not None:
        return store(out, result)
    if name in ("shape", "ndim", "size"):
        return result
    shared = [a for a in (*args, *keywords.values()) if isinstance(a, Traced)][:1]
    order = keywords.get("n", args[1] if len(args) > 1 else 1) if name == "diff" else 0
    copies = (name == "einsum" and len(args) > 2) or order != 0
    base = shared[0] if name in _SHARING and shared and not copies else None
    scalar = name in _MAKE_SCALARS or isinstance(getattr(np, name, None), np.ufunc)
    scalar |= name == "einsum" and not keywords.get("optimize")
    mutable = True if name in _MAKE_ARRAYS else False if scalar else None
    if isinstance(result, list | tuple):
        return type(result)(Traced(part, base, mutable=mutable) for part in result)
    return Traced(result, base, mutable=mutable)


def store(out: Any, result: Any) -> "Traced":
    """What ``out=`` does."""
    if not isinstance(out, Traced):
        raise refusal("it stores a value of x into a NumPy array; write a = a + b, not a += b")
    if not np.can_cast(result.dtype, out.dtype, "same_kind"):
        raise refusal(f"it stores {result.dtype} values into an array of {out.dtype}")
    out[...] = result
    return out


class Traced(Convertible):
    """An array or a scalar whose contents may depend on x."""

    __slots__ = ()
    __hash__ = None  # type: ignore[assignment]

    def __init__(
        self, value: Any, base: "Traced | None" = None, key: Any = None, mutable: bool | None = True
    ) -> None:
        value = value if isinstance(value, Expr) else np.array(value)
        shared = None if base is None or base.mutable is False else base.memory
        self.memory = Memory(value, shared, key if base is not None and base.mutable else None)
        self.mutable = True if value.ndim else mutable

    def __getitem__(self, key: Any) -> "Traced":
        result, plain = recorded(indexing.index, self, key), recorded(indexing.plain_key, key)
        parts = key if isinstance(key, tuple) else (key,)
        copied = indexing.has_arrays(plain) or any(
            isinstance(p, np.ndarray) or (isinstance(p, Traced) and p.mutable) for p in parts
        )
        is_array = bool(result.ndim) or any(part is Ellipsis for part in plain)
        return Traced(result, self if is_array and not copied else None, plain, is_array)

    def __setitem__(self, key: Any, value: Any) -> None:
        if not self.mutable:
            raise refusal("it stores into what may be a scalar; use np.array(value)")
        recorded(self.memory.write, recorded(indexing.setitem, self, key, value))

    def _update(self, name: str, other: Any) -> "Traced":
        result = apply(name, (self, other), {})
        if self.mutable:
            return store(self, result)
        if self.mutable is None:  # whoever else holds it may or may not see the change
            self.memory.abandon()
        return result

    def sort(self, axis: int = -1) -> None:
        self[...] = apply("sort", (self, axis), {})

    def fill(self, value: Any) -> None:
        self[...] = value

    def item(self) -> Any:
        """Python adds its truth values as integers."""
        entry = apply("reshape", (self, ()), {})
        if not isinstance(value := entry.read(), Expr):
            return value.item()
        return Traced(
            apply("array", (entry, int), {}).read() if value.boolean else value, mutable=False
        )

    def tolist(self) -> Any:
        return [row.tolist() for row in self] if self.ndim else self.item()

    def __copy__(self, memo: Any = None) -> "Traced":
        return Traced(self.read(), mutable=self.mutable)

    __deepcopy__ = __copy__
    shape = property(lambda self: self.memory.value.shape)
    ndim = property(lambda self: self.memory.value.ndim)
    size = property(lambda self: self.memory.value.size)
    dtype = property(lambda self: self.memory.value.dtype)
    real = property(lambda self: self)
    T = property(lambda self: self.transpose())
    mT = property(lambda self: self.swapaxes(-1, -2))

    def __getattr__(self, name: str) -> Any:
        if name in UNARY:  # how NumPy applies a function to an array of objects
            return lambda: apply(name, (self,), {})
        raise AttributeError(f"an expression graph cannot express the attribute {name}")

    def __len__(self) -> int:
        if not self.ndim:
            raise TypeError("a scalar has no length")
        return int(self.shape[0])

    def __iter__(self) -> Iterator["Traced"]:
        return (self[i] for i in range(len(self)))

    def __repr__(self) -> str:
        return f"<traced array of shape {self.shape}>"

    def __array_ufunc__(self, ufunc: Any, method: str, *inputs: Any, **keywords: Any) -> Any:
        from epsformer.formula.tracing.protocols import call_ufunc  # it makes traced arrays

        return call_ufunc(ufunc, method, inputs, keywords)

    def __array_function__(self, function: Any, types: Any, args: Any, keywords: Any) -> Any:
        from epsformer.formula.tracing.protocols import call_function

        return call_function(function, args, keywords)


def _method(self: Traced, name: str, *args: Any, **keywords: Any) -> Any:
    if name == "astype" and not keywords.pop("copy", True):
        same = np.dtype(*args, **keywords) == self.dtype
        return self if same else _method(self, name, *args, **keywords)
    return apply(name, (self, *args), keywords, library.call_method)


def _define(attribute: str, function: Callable[..., Any], name: str) -> None:
    setattr(Traced, attribute, functools.partialmethod(function, name))


for _symbol, _name in _OPERATORS.items():
    _define(f"__{_symbol}__", lambda self, name, other: apply(name, (self, other), {}), _name)
    _define(f"__r{_symbol}__", lambda self, name, other: apply(name, (other, self), {}), _name)
    _define(f"__i{_symbol}__", Traced._update, _name)
for _symbol, _name in _OTHER_OPERATORS.items():
    _define(f"__{_symbol}__", lambda self, name, *rest: apply(name, (self, *rest), {}), _name)
for _name in library.METHODS:
    _define(_name, _method, _name)
