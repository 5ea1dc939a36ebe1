"""The normal forms of values of pairs of tokens, and of linear maps over the tokens."""

from collections.abc import Callable, Sequence
from operator import add, mul
from typing import Any

import numpy as np

from epsformer.errors import EpsformerError
from epsformer.formula.graph import Graph
from epsformer.numeric.rational import ONE, Q
from epsformer.program.algebra import RECIPROCAL, Algebra, constant
from epsformer.program.form import Form
from epsformer.program.matrix import Focus, Matrix
from epsformer.program.steps import OTHER, OWN, PAIR, POINTWISE, Step

Leaf = Callable[[Form, Step], Form | None]
"""What a step becomes in `Pairs.substitute`; None for the same operation on its new arguments."""


class NeedsLength(EpsformerError):
    """An identity holds for one number of tokens, and the program must serve several."""


class Pairs(Algebra):
    """With ``varying``, whatever is made must also hold on fewer tokens, with tables cut short."""

    def __init__(self, tokens: int, graph: Graph | None = None, *, varying: bool = False) -> None:
        super().__init__(tokens, graph)
        self.varying = varying
        self._images: dict[Any, dict[str, Form]] = {}

    @property
    def count(self) -> int:
        """The number of tokens, for an identity that depends on it."""
        self.require_any_length(False)
        return self.tokens

    def require_any_length(self, holds: bool) -> None:
        if self.varying and not holds:
            raise NeedsLength("it depends on the number of tokens")

    def make(self, op: str, args: Sequence[Form], detail: Any = None) -> Form:
        """Any step, in normal form."""
        match op:
            case "position" | "pattern":
                return getattr(self, op)(detail)
            case "abs":
                return self.apply(op, *args)
            case "max" | "min":
                return self._extreme(op, *args)
            case "select" | "product" | "square":
                return self.multiply(args[0], args[-1])
            case "curve":
                return self.reciprocal(*args) if detail == RECIPROCAL else self.curve(detail, *args)
            case "pick":
                return self.pick(args[0], detail)
            case "mix":
                return self.mix(detail, *args)
            case "attend":
                return self.attend(detail, args[0], args[1:])
            case "mean" | "top" | "positive" | "where" | "other" | "peak":
                return getattr(self, op)(*args)
            case "total":
                return self.sum_over_others(args[0], mean=detail == "mean")
        return self.record(op, *args, detail=detail)

    def record(self, op: str, *args: Form, detail: Any = None) -> Form:
        """Work on the other token alone is that token's own work."""
        if op in POINTWISE and self.kind(*args) == OTHER:
            return self.other(self.make(op, list(map(self.swap, args)), detail))
        return super().record(op, *args, detail=detail)

    def assume(self, form: Form) -> None:
        """A fact about pairs also holds in each column that has been taken."""
        super().assume(form)
        for token in [key for key in self._images if type(key) is int] * (self.kind(form) >= OTHER):
            super().assume(self._column(form, token))

    def multiply(self, a: Form, b: Form) -> Form:
        """A factor that is constant at each token is one position, and two such multiply out."""
        if a.terms and b.terms:
            first, second = self.table(a), self.table(b)
            if first and second:
                return self.position(list(map(mul, first, second)))
            a, b = self.position(first) if first else a, self.position(second) if second else b
            if self.kind(a, b) == PAIR:
                left, right = self.matrix(a), self.matrix(b)
                if left and right:
                    return self.pattern(left.combine(right, mul))
                a = self.pattern(left) if left and self.kind(a) == PAIR else a
                b = self.pattern(right) if right and self.kind(b) == PAIR else b
        return super().multiply(a, b)

    def where(self, test: Form, a: Form, b: Form) -> Form:
        """A test that does not depend on x is a factor."""
        if test.terms and (self.table(test) or self.matrix(test)):
            return b + self.multiply(test, a - b)
        return super().where(test, a, b)

    def other(self, a: Form) -> Form:
        """One token's ``a``, at the other token."""
        shared, own = self.split(a)
        parts = ((c, self.record("other", Form.of(name))) for name, c in own.terms.items())
        return shared + Form.combine(parts)

    def pattern(self, matrix: Matrix) -> Form:
        if (matrix.index == matrix.index[:, :1]).all():
            return self.position(matrix.entries(matrix.index[:, 0]))
        if (matrix.index == matrix.index[:1]).all():
            return self.other(self.position(matrix.entries(matrix.index[0])))
        return self.record("pattern", detail=matrix)

    def matrix(self, form: Form) -> Matrix | None:
        """The value at each pair of tokens, if ``form`` does not depend on x."""
        steps = [self.steps[name] for name in form.terms]
        if any(step.op not in ("position", "other", "pattern") for step in steps):
            return None
        keys = self.table(self.swap(self.part(form, OTHER)))
        if keys is None:
            return None
        if (found := self.single(form)) and found[0] == 1 and found[1].op == "pattern":
            return found[1].detail
        own = self.table(self.part(form, OWN).shifted(form.constant)) or ()
        result = Matrix.by_row(own).combine(Matrix.by_row(keys).T, add)
        for name, c in self.part(form, PAIR).terms.items():
            result = result.combine(self.steps[name].detail.map(c.__mul__), add)
        return result

    def substitute(self, form: Form, leaf: Leaf, key: Any) -> Form:
        """``form`` with steps replaced by ``leaf``. Calls with one ``key`` share their work."""
        images, source = self._images.setdefault(key, {}), self.source
        waiting = sorted(form.terms)
        while waiting:
            step = self.steps[name := waiting[-1]]
            if name not in images:
                self.source = step.source
                if (image := leaf(Form.of(name), step)) is None:
                    if missing := sorted(v for v in step.operands if v not in images):
                        waiting += missing
                        continue
                    args = [arg.substituted(images) for arg in step.args]
                    image = self.make(step.op, args, step.detail)
                images[name] = image
            waiting.pop()
        self.source = source
        return form.substituted(images)

    def swap(self, form: Form) -> Form:
        """``form`` with j and i exchanged. It is defined just where ``form`` is."""

        def leaf(value: Form, step: Step) -> Form | None:
            if step.kind == OTHER:
                return step.args[0]
            if step.kind != PAIR:
                return self.other(value)
            self.discharge(value, ())
            return self.pattern(step.detail.T) if step.op == "pattern" else None

        return self.substitute(form, leaf, "swap")

    def columns(self, form: Form, tokens: Sequence[int]) -> list[Form]:
        """``form`` with i set to each of ``tokens``."""
        self.require_positions(len(set(tokens)))
        found = [self._column(form, token) for token in tokens]
        for name in self.cone([form], POINTWISE):
            if self.steps[name].kind == PAIR and len(set(tokens)) == self.tokens:
                self.guarded.pop(name, None)
        return found

    def _column(self, form: Form, token: int) -> Form:
        def leaf(value: Form, step: Step) -> Form | None:
            if step.kind == OTHER:
                return self.pick(step.args[0], token)
            if step.op == "pattern":
                return self.position(step.detail.entries(step.detail.index[:, token]))
            return None if step.kind == PAIR else value

        return self.substitute(form, leaf, token)

    def sum_over_others(self, a: Form, *, mean: bool = False) -> Form:
        """Σ_i a(j, i), or its mean. A matrix times the other token's value is a linear map."""
        rest, parts = {}, []
        if (plain := a - self.part(a, PAIR)) != Form():
            keys = self.part(plain, OTHER)
            parts.append(
                (ONE if mean else Q(self.count), plain - keys + self.mean(self.swap(keys)))
            )
        for name, c in self.part(a, PAIR).terms.items():
            step = self.steps[name]
            pair = step.args if step.op == "product" else (Form.of(name), constant(ONE))
            for x, y in (pair, pair[::-1]):
                if not self.kind(y) & OWN and (matrix := self.matrix(x)):
                    parts.append((c / self.count if mean else c, self.mix(matrix, self.swap(y))))
                    break
            else:
                rest[name] = c
        if rest:
            scale, unit = self.normalise(Form(rest))
            parts.append((scale, self.record("total", unit, detail="mean" if mean else None)))
        return Form.combine(parts)

    def peak(self, a: Form) -> Form:
        """max_i a(j, i)."""
        rest = self.part(a, PAIR) + self.part(a, OTHER)
        if self.kind(rest) != PAIR:
            return a - rest + self.top(self.swap(rest))
        scale = abs(self.normalise(rest)[0])
        return a - rest + self.record("peak", rest.scaled(1 / scale)).scaled(scale)

    def row_sums(self, matrix: Matrix) -> Form:
        self.require_any_length(matrix.is_lower)
        return self.position(matrix.row_sums())

    def mix(self, matrix: Matrix, a: Form) -> Form:
        """Σ_i matrix[j, i] · a(i)."""
        diagonal = matrix.index.diagonal()
        if np.count_nonzero(diagonal) == np.count_nonzero(matrix.index):
            return self.multiply(self.position(matrix.entries(diagonal)), a)
        shared, own = self.split(a)
        result = Form() if shared == Form() else self.multiply(self.row_sums(matrix), shared)
        if own.terms:
            (scale, unit), lead = self.normalise(own), matrix.values[1]
            matrix = matrix if lead == 1 else matrix.map(lambda value: value / lead)
            result += self.record("mix", unit, detail=matrix).scaled(scale * lead)
        return result

    def attend(self, focus: Focus, value: Form, channels: Sequence[Form] = ()) -> Form:
        """``channels`` are the queries, and then the keys. The weights add up to 1."""
        shared, own = self.split(value)
        if not own.terms:
            return shared
        scale, unit = self.normalise(own)
        return shared + self.record("attend", unit, *channels, detail=focus).scaled(scale)
