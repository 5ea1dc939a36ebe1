"""Format 1's arithmetic on forms, which rewrites as it goes and names steps in its own way."""

import hashlib
from collections.abc import Sequence
from typing import Any

from epsformer.formula.graph import Graph
from epsformer.numeric.rational import Q
from epsformer.program import algebra
from epsformer.program.curve import EXP, Curve
from epsformer.program.form import Form
from epsformer.program.rules import powers, softmax

LONGEST_SUM = 8


def _spelled(value: Any) -> str:
    """What ``repr`` gave when the format was fixed. The steps' order rests on it."""
    if type(value) is Q:
        return value.numer().str() + ("" if value.q == 1 else f"/{value.denom().str()}")
    if isinstance(value, Curve):
        return f"Curve(name='{value.name}', parameter={float(value.parameter)})"
    if isinstance(value, list):
        return f"[{', '.join(map(_spelled, value))}]"
    if isinstance(value, tuple):
        return f"({', '.join(map(_spelled, value))}{',' * (len(value) == 1)})"
    return repr(value)  # None, an int or a str


class Algebra(algebra.Algebra):
    def __init__(self, graph: Graph) -> None:
        super().__init__(graph.tokens, graph)
        self.longest = LONGEST_SUM

    def signature(self, form: Form) -> str:
        return _spelled((sorted(form.terms.items()), form.constant))

    def _name(self, op: str, args: Sequence[Form], detail: Any) -> str:
        definition = _spelled((op, detail, [self.signature(form) for form in args]))
        return hashlib.sha256(definition.encode()).hexdigest()

    def divide(self, a: Form, b: Form) -> Form:
        if (numerator := self.single(a)) and numerator[1].detail == EXP:
            factor, [score] = numerator[0], numerator[1].args
            if score in softmax.scores(self, b):
                shift, b = softmax.shifted(self, b)
                a = self.curve(EXP, score - shift).scaled(factor)
        return self.multiply(a, self.reciprocal(b))

    def reciprocal(self, a: Form) -> Form:
        if not a.terms and a.constant != 0:
            return algebra.constant(1 / a.constant)
        return powers.flipped(self, a) or self.curve(algebra.RECIPROCAL, a)

    def apply(self, name: str, a: Form) -> Form:
        if name == "cbrt":
            return powers.cube_root(self, a)
        if name == "log" and softmax.scores(self, a):
            shift, a = softmax.shifted(self, a)
            return shift + self.curve(Curve(name), a)
        return super().apply(name, a)

    def less(self, a: Form, b: Form) -> Form:
        return self.maximum(self.curve(Curve("sign"), b - a), Form())
