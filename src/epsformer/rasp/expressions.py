"""What every RASP expression has: children, a name, and for sequences an encoding."""

import copy
import enum
import itertools
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from types import MappingProxyType
from typing import Any, ClassVar, Self, TypeVar

Value = Any
"""None, a bool, an int, a float, a str, or a tuple of these."""

SelectorValue = list[list[bool]]
Predicate = Callable[[Value, Value], Any]

_Expr = TypeVar("_Expr", bound="RASPExpr")
_serials = itertools.count(1)
_KINDS: dict[str, type[Any]] = {}


class Encoding(enum.Enum):
    """Whether a value is one of a set, and exact, or a number, and within a tolerance."""

    CATEGORICAL = "categorical"
    NUMERICAL = "numerical"


class RASPExpr:
    """A node of a program. Calling it on a sequence runs the interpreter."""

    default_name: ClassVar[str] = "expression"
    operands: ClassVar[tuple[str, ...]] = ()  # the attributes that hold its children
    _annotations: Mapping[str, Any] = MappingProxyType({})

    def __init_subclass__(cls) -> None:
        if cls.__module__.startswith(f"{__package__}."):
            _KINDS[cls.__name__] = cls

    def __call__(self, xs: Sequence[Value]) -> list[Any]:
        from epsformer.rasp.interpreter import evaluate

        return evaluate(self, xs)

    @property
    def children(self) -> list["RASPExpr"]:
        return [getattr(self, operand) for operand in self.operands]

    @property
    def annotations(self) -> Mapping[str, Any]:
        return {"name": self.default_name, "encoding": Encoding.CATEGORICAL, **self._annotations}

    @property
    def name(self) -> str:
        return self.annotations["name"]

    @cached_property
    def unique_id(self) -> int:
        return next(_serials)

    @property
    def label(self) -> str:
        return f"{self.name}_{self.unique_id}"

    def copy(self) -> Self:
        twin = copy.copy(self)
        vars(twin).pop("unique_id", None)
        return twin

    def named(self, name: str) -> Self:
        """A copy under ``name``. A compiled model holds a named value in its stream."""
        return annotate(self, name=name)

    def annotated(self, **annotations: Any) -> Self:
        return annotate(self, **annotations)

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.name}>"


def annotate(expr: _Expr, **annotations: Any) -> _Expr:
    """A copy of ``expr`` with further annotations."""
    if not isinstance(expr, RASPExpr):  # Tracr's
        return expr.annotated(**annotations)
    twin = expr.copy()
    twin._annotations = {**expr._annotations, **annotations}
    return twin


def numerical(sop: _Expr) -> _Expr:
    """A copy that is a number: an `Aggregate` takes a mean, and an output is within ε."""
    return annotate(sop, encoding=Encoding.NUMERICAL)


def categorical(sop: _Expr) -> _Expr:
    """A copy that is one of a finite set, which is the default."""
    return annotate(sop, encoding=Encoding.CATEGORICAL)


def get_encoding(sop: RASPExpr) -> Encoding:
    return Encoding(sop.annotations["encoding"].value)


def is_numerical(sop: RASPExpr) -> bool:
    return get_encoding(sop) is Encoding.NUMERICAL


def is_categorical(sop: RASPExpr) -> bool:
    return get_encoding(sop) is Encoding.CATEGORICAL


def kind_of(node: object) -> type[Any]:
    """Our class for a node of ours or of Tracr's, which is known by its name; else ``object``."""
    names = [kind.__name__ for kind in type(node).__mro__]
    known = (_KINDS[name] for name in names if name in _KINDS)
    return next(known, object) if RASPExpr.__name__ in names else object


def expect(owner: object, role: str, given: Any, kind: type) -> Any:
    """``given``, which must be an expression of ``kind``."""
    if not issubclass(kind_of(given), kind):
        raise TypeError(
            f"{type(owner).__name__} takes a {kind.__name__} as its {role}, "
            f"got {type(given).__name__}"
        )
    return given


def expect_function(owner: object, given: Any) -> Any:
    if not callable(given) or kind_of(given) is not object:
        raise TypeError(f"{type(owner).__name__} takes a function, got {type(given).__name__}")
    return given


def in_order(root: Any) -> list[Any]:
    """Every node under ``root``, ours or Tracr's, each once and after its children."""
    order, seen, stack = [], set(), [(root, False)]
    while stack:
        node, finished = stack.pop()
        if finished:
            order.append(node)
        elif id(node) not in seen:
            seen.add(id(node))
            stack.append((node, True))
            stack.extend((child, False) for child in reversed(node.children))
    return order
