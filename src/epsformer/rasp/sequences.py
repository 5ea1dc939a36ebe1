"""Sequence operations that look at one token: the inputs, and maps."""

import operator
from collections.abc import Callable, Sequence
from typing import Any

from epsformer.rasp.expressions import RASPExpr, Value, expect, expect_function, kind_of

Binary = Callable[[Value, Value], Value]


def _operator(f: Binary, reflected: bool = False) -> Callable[["SOp", Any], "SOp"]:
    g = (lambda x, y: f(y, x)) if reflected else f

    def method(self: "SOp", other: Any) -> "SOp":
        if issubclass(kind_of(other), SOp):
            return SequenceMap(g, self, other)
        return Map(lambda x: g(x, other), self)

    return method


class SOp(RASPExpr):
    """One value for each token. Python's operators apply token by token."""

    default_name = "sop"

    __lt__, __le__ = _operator(operator.lt), _operator(operator.le)
    __gt__, __ge__ = _operator(operator.gt), _operator(operator.ge)
    __eq__, __ne__ = _operator(operator.eq), _operator(operator.ne)  # type: ignore[assignment]
    __add__, __radd__ = _operator(operator.add), _operator(operator.add, True)
    __sub__, __rsub__ = _operator(operator.sub), _operator(operator.sub, True)
    __mul__, __rmul__ = _operator(operator.mul), _operator(operator.mul, True)
    __truediv__, __rtruediv__ = _operator(operator.truediv), _operator(operator.truediv, True)
    __floordiv__, __rfloordiv__ = _operator(operator.floordiv), _operator(operator.floordiv, True)
    __mod__, __rmod__ = _operator(operator.mod), _operator(operator.mod, True)
    __and__, __rand__ = _operator(lambda x, y: x and y), _operator(lambda x, y: x and y, True)
    __or__, __ror__ = _operator(lambda x, y: x or y), _operator(lambda x, y: x or y)

    def __invert__(self) -> "SOp":
        return sop_not(self)

    def __neg__(self) -> "SOp":
        return Map(operator.neg, self)


class TokensType(SOp):
    """The input."""

    default_name = "tokens"


class IndicesType(SOp):
    """0, 1, 2, ..."""

    default_name = "indices"


class LengthType(SOp):
    """The number of tokens."""

    default_name = "length"


tokens, indices, length = TokensType(), IndicesType(), LengthType()


class Full(SOp):
    """``fill`` at every token."""

    default_name = "full"

    def __init__(self, fill: Value) -> None:
        self.fill = fill


class ConstantSOp(SOp):
    """A fixed sequence, for trying out the interpreter. It does not compile."""

    default_name = "constant_sop"

    def __init__(self, value: Sequence[Value], check_length: bool = True) -> None:
        self.value, self.check_length = value, check_length


class Map(SOp):
    """f(x) at each token, and None where x is None.

    With ``simplify``, a map of an unnamed map becomes one map, of the two functions composed.

    >>> Map(str.upper, tokens)("ab")
    ['A', 'B']
    """

    default_name = "map"
    operands = ("inner",)

    def __init__(self, f: Callable[[Value], Value], inner: SOp, simplify: bool = True) -> None:
        self.functions: tuple[Callable[[Value], Value], ...] = (expect_function(self, f),)
        self.inner: SOp = expect(self, "operand", inner, SOp)
        if simplify and isinstance(inner, Map) and inner.name == Map.default_name:
            self.functions, self.inner = (*inner.functions, f), inner.inner

    def f(self, x: Value) -> Value:
        for function in self.functions:
            x = function(x)
        return x


class SequenceMap(SOp):
    """f(x, y) at each token, and None where either is None.

    >>> SequenceMap(max, tokens, indices)([5, 0, 1])
    [5, 1, 2]
    """

    default_name = "sequence_map"
    operands = ("fst", "snd")

    def __init__(self, f: Binary, fst: SOp, snd: SOp) -> None:
        self.f: Binary = expect_function(self, f)
        self.fst: SOp = expect(self, "first operand", fst, SOp)
        self.snd: SOp = expect(self, "second operand", snd, SOp)


class LinearSequenceMap(SequenceMap):
    """fst_fac · fst + snd_fac · snd."""

    default_name = "linear_sequence_map"

    def __init__(self, fst: SOp, snd: SOp, fst_fac: float, snd_fac: float) -> None:
        super().__init__(lambda x, y: fst_fac * x + snd_fac * y, fst, snd)
        self.fst_fac, self.snd_fac = fst_fac, snd_fac


def sop_not(sop: SOp) -> SOp:
    return Map(operator.not_, sop)
