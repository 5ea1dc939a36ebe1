"""Selectors, which say what each token attends to, and the operations that use them."""

import enum
import operator

from epsformer.rasp.expressions import (
    Predicate,
    RASPExpr,
    SelectorValue,
    Value,
    expect,
    expect_function,
)
from epsformer.rasp.sequences import SOp

COMPARISONS = {
    "==": operator.eq,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "!=": operator.ne,
}


class Comparison(enum.Enum):
    """The usual predicates, of a key and then a query. None compares with nothing."""

    EQ = "=="
    LT = "<"
    LEQ = "<="
    GT = ">"
    GEQ = ">="
    NEQ = "!="
    TRUE = "True"
    FALSE = "False"

    def __call__(self, key: Value, query: Value) -> bool:
        if self.value not in COMPARISONS:
            return self is Comparison.TRUE
        return key is not None and query is not None and COMPARISONS[self.value](key, query)


def holds(predicate: Predicate, key: Value, query: Value) -> bool:
    """Whether ``key`` is selected. A predicate that cannot take a None does not select it."""
    if type(predicate).__name__ == Comparison.__name__:  # ours or Tracr's
        predicate = Comparison(predicate.value)  # type: ignore[attr-defined]
    try:
        return bool(predicate(key, query))
    except Exception:
        if key is None or query is None:
            return False
        raise


class Selector(RASPExpr):
    """For each query token, the set of key tokens. ``&``, ``|`` and ``~`` combine selectors."""

    default_name = "selector"

    def __and__(self, other: "Selector") -> "Selector":
        return SelectorAnd(self, other)

    def __or__(self, other: "Selector") -> "Selector":
        return SelectorOr(self, other)

    def __invert__(self) -> "Selector":
        return SelectorNot(self)


class Select(Selector):
    """Token j selects token i where predicate(keys[i], queries[j])."""

    default_name = "select"
    operands = ("keys", "queries")

    def __init__(self, keys: SOp, queries: SOp, predicate: Predicate) -> None:
        self.keys: SOp = expect(self, "keys", keys, SOp)
        self.queries: SOp = expect(self, "queries", queries, SOp)
        self.predicate: Predicate = expect_function(self, predicate)


class ConstantSelector(Selector):
    """A fixed matrix, for trying out the interpreter. It does not compile."""

    default_name = "constant_selector"

    def __init__(self, value: SelectorValue, check_length: bool = True) -> None:
        self.value, self.check_length = value, check_length


class _Pair(Selector):
    operands = ("fst", "snd")

    def __init__(self, fst: Selector, snd: Selector) -> None:
        self.fst: Selector = expect(self, "first operand", fst, Selector)
        self.snd: Selector = expect(self, "second operand", snd, Selector)


class SelectorAnd(_Pair):
    """The tokens that both select."""

    default_name = "selector_and"


class SelectorOr(_Pair):
    """The tokens that either selects."""

    default_name = "selector_or"


class SelectorNot(Selector):
    """The tokens that ``inner`` does not select."""

    default_name = "selector_not"
    operands = ("inner",)

    def __init__(self, inner: Selector) -> None:
        self.inner: Selector = expect(self, "operand", inner, Selector)


def selector_and(fst: Selector, snd: Selector, simplify: bool = True) -> Selector:
    """``fst & snd``. The compiler merges selectors itself, whatever ``simplify`` is."""
    return SelectorAnd(fst, snd)


def selector_or(fst: Selector, snd: Selector, simplify: bool = True) -> Selector:
    """``fst | snd``."""
    return SelectorOr(fst, snd)


def selector_not(inner: Selector, simplify: bool = True) -> Selector:
    """``~inner``."""
    return SelectorNot(inner)


class SelectorWidth(SOp):
    """How many tokens are selected."""

    default_name = "selector_width"
    operands = ("selector",)

    def __init__(self, selector: Selector) -> None:
        self.selector: Selector = expect(self, "selector", selector, Selector)


class _Gather(SOp):
    operands = ("selector", "sop")

    def __init__(self, selector: Selector, sop: SOp, default: Value = None) -> None:
        self.selector: Selector = expect(self, "selector", selector, Selector)
        self.sop: SOp = expect(self, "values", sop, SOp)
        self.default = default


class Aggregate(_Gather):
    """The mean of ``sop`` over the selected tokens, or ``default`` if there are none.

    Unless it is marked `numerical`, a compiled model is certified only where the selected values
    are all the same.
    """

    default_name = "aggregate"


class First(_Gather):
    """``sop`` at the first selected token, or ``default`` if there is none."""

    default_name = "first"


class Last(_Gather):
    """``sop`` at the last selected token, or ``default`` if there is none."""

    default_name = "last"
