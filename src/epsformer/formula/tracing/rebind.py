"""A copy of a callable in which a few names of NumPy and SciPy accept traced arrays.

``np.asarray``, ``np.array`` and SciPy's ``softmax`` ask their argument for plain numbers, with no
hook for a stand-in. The copy, and the copies of the plain functions that it calls, look those names
up in globals of their own. The user's functions and the libraries are never changed.
"""

import dis
import functools
import sys
import types
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from epsformer.formula.library.ufuncs import REDUCE
from epsformer.formula.tracing.protocols import call_ufunc
from epsformer.formula.tracing.traced import Traced, apply

_CONVERTERS = {
    "numpy": {
        **{"array": "array", "asarray": "asarray", "asanyarray": "asarray"},
        **{name: name for name in ("min", "max", "amin", "amax", "all", "any", "median", "sort")},
    },
    "numpy.linalg": {name: name for name in ("det", "inv", "solve")},
    "scipy.special": {name: name for name in ("softmax", "log_softmax", "logsumexp")},
    "scipy.linalg": {name: name for name in ("norm", "det", "inv", "solve")},
    "scipy.spatial.distance": {"cdist": "cdist"},
}
_FILLED = ("zeros", "ones", "full", "eye", "identity")
_BUFFERS = {"numpy": {"empty": "zeros", **{name: name for name in _FILLED}}}
_LIBRARIES = ("numpy", "scipy", "epsformer", *sys.stdlib_module_names)


class Rebinder:
    """With ``buffers``, ``np.zeros`` and its like give arrays that can hold values of x."""

    def __init__(self, buffers: bool) -> None:
        self._buffers = buffers
        self.made_buffer = False
        self._copies: dict[int, tuple[Any, Any]] = {}  # by id; the original is kept alive

    def __call__(self, value: Any) -> Any:
        """The stand-in for a module or a function; anything else is returned as it is."""
        if id(value) in self._copies:
            return self._copies[id(value)][1]
        if isinstance(value, types.ModuleType):
            return _Module(value, self) if value.__name__.startswith(("numpy", "scipy")) else value
        if name := _name_in(_CONVERTERS, value):
            return functools.partial(_convert, name, value)
        if name := _name_in(_BUFFERS, value):
            return functools.partial(self._buffer, name, value)
        if isinstance(value, np.ufunc) and value.__name__ in REDUCE:
            return _Ufunc(value)
        if type(value) is functools.partial:
            return functools.partial(self(value.func), *value.args, **value.keywords)
        if isinstance(value, types.MethodType):
            return types.MethodType(self(value.__func__), value.__self__)
        if isinstance(value, types.FunctionType):
            package = str(value.__globals__.get("__name__")).partition(".")[0]
            return value if package in _LIBRARIES else self._copy(value)
        return value

    def _buffer(self, name: str, original: Callable[..., Any], *args: Any, **keywords: Any) -> Any:
        self.made_buffer = True
        if holds_traced([*args, *keywords.values()]):
            return _convert(name, original, *args, **keywords)
        plain = original(*args, **keywords)
        if not self._buffers or plain.dtype != float or not plain.size:
            return plain
        return Traced(np.zeros(plain.shape) if name == "zeros" else plain)

    def _copy(self, f: types.FunctionType) -> types.FunctionType:
        steps = list(_instructions(f.__code__))
        if any(step.opname in ("STORE_GLOBAL", "DELETE_GLOBAL") for step in steps):
            return f  # a copy's changes would be lost
        assigned = {step.argval for step in steps if step.opname == "STORE_DEREF"}
        shared = dict(zip(f.__code__.co_freevars, f.__closure__ or (), strict=True))
        own = {
            name: types.CellType(cell.cell_contents)
            for name, cell in shared.items()
            if name not in assigned and cell != types.CellType() and _is_code(cell.cell_contents)
        }
        names = dict(f.__globals__)
        cells = tuple({**shared, **own}.values())
        copy = types.FunctionType(f.__code__, names, f.__name__, f.__defaults__, cells)
        copy.__kwdefaults__, copy.__dict__ = f.__kwdefaults__, f.__dict__
        self._copies[id(f)] = f, copy
        for name in {step.argval for step in steps if step.opname == "LOAD_GLOBAL"} & set(names):
            names[name] = self(names[name])
        for cell in own.values():
            cell.cell_contents = self(cell.cell_contents)
        return copy


class _Module:
    def __init__(self, module: types.ModuleType, rebind: Rebinder) -> None:
        self._module, self._rebind = module, rebind

    def __getattr__(self, name: str) -> Any:
        return self._rebind(getattr(self._module, name))


class _Ufunc:
    """A ufunc whose ``reduce`` also takes a list of traced arrays, as SymPy's code passes."""

    def __init__(self, ufunc: np.ufunc) -> None:
        self._ufunc = ufunc

    def __call__(self, *args: Any, **keywords: Any) -> Any:
        return self._ufunc(*args, **keywords)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._ufunc, name)

    def reduce(self, array: Any, *args: Any, **keywords: Any) -> Any:
        if not isinstance(array, list | tuple) or not holds_traced(array) or len(args) > 1:
            return self._ufunc.reduce(array, *args, **keywords)
        keywords |= dict(zip(["axis"], args, strict=False))
        return call_ufunc(self._ufunc, "reduce", [array], keywords)


def _is_code(value: Any) -> bool:
    return callable(value) or isinstance(value, types.ModuleType)


def _name_in(table: dict[str, dict[str, str]], value: Any) -> str | None:
    for module, names in table.items():
        for attribute, name in names.items():
            if value is getattr(sys.modules.get(module), attribute, table):
                return name
    return None


def _convert(name: str, original: Callable[..., Any], /, *args: Any, **keywords: Any) -> Any:
    if not holds_traced([*args, *keywords.values()]):
        return original(*args, **keywords)
    if name in ("array", "asarray") and "copy" in keywords:
        name = "array" if keywords.pop("copy") else "asarray"
    result = apply(name, args, keywords)
    same = name == "asarray" and args and isinstance(args[0], Traced)
    if same and args[0].dtype != result.dtype:
        return apply("array", [result], {})
    return args[0] if same and args[0].mutable else result


def holds_traced(value: Any) -> bool:
    if isinstance(value, list | tuple):
        return any(map(holds_traced, value))
    if isinstance(value, np.ndarray) and value.dtype == object:
        return any(map(holds_traced, value.flat))
    return isinstance(value, Traced)


def _instructions(code: types.CodeType) -> Iterator[dis.Instruction]:
    yield from dis.get_instructions(code)
    for inner in code.co_consts:
        if isinstance(inner, types.CodeType):
            yield from _instructions(inner)
