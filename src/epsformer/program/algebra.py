"""The normal form of each operation on one token's numbers, and of pooling over the tokens."""

from collections.abc import Iterable, Sequence

from epsformer.errors import EpsformerError
from epsformer.formula.graph import Graph
from epsformer.numeric.rational import ONE, ZERO, Q, exact, nearest
from epsformer.program.curve import EXP, ROOT, Curve
from epsformer.program.form import Form
from epsformer.program.recorder import Recorder
from epsformer.program.steps import OWN, SHARED

MAX_BITS = 2**18  # of an exact factor: about 5,000 floats multiplied together
RECIPROCAL = Curve("power", -1.0)


def constant(value: Q) -> Form:
    return Form({}, value)


def total(forms: Iterable[Form]) -> Form:
    return Form.combine((ONE, form) for form in forms)


def _short(form: Form) -> Form:
    """Each squaring doubles the length of an exact number."""
    if any(c.height_bits() > MAX_BITS for c in (form.constant, *form.terms.values())):
        raise EpsformerError(
            "the function is too large for a circuit: a product of its constants takes more than "
            f"{MAX_BITS:,} bits to hold exactly"
        )
    return form


class Algebra(Recorder):
    """Constant factors move outwards, and commuting operands are put in order."""

    def __init__(self, tokens: int, graph: Graph | None = None) -> None:
        super().__init__(tokens, graph)
        self._indicators: dict[int, Form] = {}

    def position(self, values: Sequence[Q]) -> Form:
        if all(value == values[0] for value in values):
            return constant(values[0])
        return self.record("position", detail=tuple(values))

    def indicator(self, token: int) -> Form:
        if token not in self._indicators:
            values = [ONE if j == token else ZERO for j in range(self.tokens)]
            self._indicators[token] = self.position(values)
        return self._indicators[token]

    def table(self, form: Form) -> tuple[Q, ...] | None:
        """The value at each token, if ``form`` has only positions."""
        if any(self.steps[name].op != "position" for name in form.terms):
            return None
        if (found := self.single(form)) and found[0] == 1:
            return found[1].detail
        values = (form.constant,) * self.tokens
        for name, c in form.terms.items():
            values = tuple(v + c * w for v, w in zip(values, self.steps[name].detail, strict=True))
        return values

    def multiply(self, a: Form, b: Form) -> Form:
        if not a.terms or not b.terms:
            return _short(a.scaled(b.constant) if a.terms else b.scaled(a.constant))
        (scale_a, a), (scale_b, b) = self.normalise(a), self.normalise(b)
        a, b = sorted((a, b), key=lambda form: (self._is_mask(form), self.signature(form)))
        if a == b:
            unit = self.record("square", a)
        else:
            unit = self.record("select" if self._is_mask(b) else "product", a, b)
        return _short(unit.scaled(scale_a * scale_b))

    def divide(self, a: Form, b: Form) -> Form:
        return self.multiply(a, self.reciprocal(b))

    def reciprocal(self, a: Form) -> Form:
        if not a.terms:
            return constant(1 / a.constant) if a.constant else self.curve(RECIPROCAL, a)
        if (values := self.table(a)) and all(values):
            return self.position([1 / value for value in values])
        scale, unit = self.normalise(a)
        return self.curve(RECIPROCAL, unit).scaled(1 / scale)

    def power(self, a: Form, b: Form) -> Form:
        if not b.terms and exact(exponent := nearest(b.constant)) == b.constant:
            if exponent in (0, 1):
                return a if exponent else constant(ONE)
            if exponent == 2:
                return self.multiply(a, a)
            return self.curve(Curve("power", exponent), a)
        if not a.terms and a.constant > 0 and exact(nearest(a.constant)) == a.constant:
            return self.curve(Curve("base", nearest(a.constant)), b)
        return self.curve(EXP, self.multiply(b, self.curve(Curve("log"), a)))

    def apply(self, name: str, a: Form) -> Form:
        """One of the graph's unary functions."""
        if name == "neg":
            return -a
        if name == "abs":
            if not a.terms:
                return constant(abs(a.constant))
            scale, unit = self.normalise(a)
            return self.record("abs", unit).scaled(abs(scale))
        return self.curve(ROOT if name == "sqrt" else Curve(name), a)

    def curve(self, curve: Curve, a: Form) -> Form:
        result = self.record("curve", a, detail=curve)
        if curve.partial:
            self.guarded |= {v: None for v in result.terms if self.steps[v].op == "curve"}
        return result

    def maximum(self, a: Form, b: Form) -> Form:
        return self._extreme("max", a, b)

    def minimum(self, a: Form, b: Form) -> Form:
        return self._extreme("min", a, b)

    def positive(self, a: Form) -> Form:
        """1 where a > 0, and otherwise 0."""
        if not a.terms:
            return constant(ONE if a.constant > 0 else ZERO)
        return self.record("positive", a.scaled(1 / abs(self.normalise(a)[0])))

    def where(self, test: Form, a: Form, b: Form) -> Form:
        """a where ``test`` is 1, and b where it is 0."""
        if not test.terms:
            self.discharge(b if test.constant else a)
            return a if test.constant else b
        return self.record("where", test, a, b)

    def mean(self, a: Form, *, variance: bool = True) -> Form:
        """The mean over the tokens. With ``variance``, notes that mean(u²) >= mean(u)²."""
        shared, own = self.split(a)
        if not own.terms:
            return shared
        scale, unit = self.normalise(own)
        pooled = self.record("mean", unit)
        if variance and (inner := self.single(unit)) and inner[1].op == "square":
            centre = self.mean(inner[1].args[0], variance=False)
            self.know(pooled - self.multiply(centre, centre))
        return shared + pooled.scaled(scale)

    def top(self, a: Form) -> Form:
        """The maximum over the tokens."""
        shared, own = self.split(a)
        if not own.terms:
            return shared
        scale = abs(self.normalise(own)[0])
        unit = own.scaled(1 / scale)
        highest = self.record("top", unit)
        self.know(highest - unit)
        if (opposite := self.find("top", -unit)) is not None:
            self.know(highest + opposite)  # the maximum is not below the minimum
        return shared + highest.scaled(scale)

    def pick(self, a: Form, token: int) -> Form:
        """The value of ``a`` at one token, given to all."""
        shared, own = self.split(a)
        parts, rest = [(ONE, shared)], {}
        for variable, coefficient in own.terms.items():
            step = self.steps[variable]
            if step.op == "position":
                parts.append((coefficient, constant(step.detail[token])))
            elif step.op == "select" and self.kind(step.args[0]) == SHARED:
                [mask] = step.args[1].terms
                parts.append((coefficient * self.steps[mask].detail[token], step.args[0]))
            else:
                rest[variable] = coefficient
        if rest:
            scale, unit = self.normalise(Form(rest))
            parts.append((scale, self.record("pick", unit, self.indicator(token), detail=token)))
        return Form.combine(parts)

    def scatter(self, forms: Sequence[Form]) -> Form:
        """The form that is ``forms[j]`` at token j."""
        if all(form is forms[0] or form == forms[0] for form in forms):
            return forms[0]
        self.require_positions(sum(bool(form.terms) for form in forms))
        parts = [self.position([form.constant for form in forms])]
        parts += [
            self.multiply(form.linear, self.indicator(j))
            for j, form in enumerate(forms)
            if form.terms
        ]
        return total(parts)

    def split(self, form: Form) -> tuple[Form, Form]:
        """The part of one token's ``form`` that all tokens share, and the rest."""
        if self.tokens == 1:
            return form, Form()
        return self.part(form, SHARED), self.part(form, OWN)

    def _is_mask(self, form: Form) -> bool:
        found = self.single(form)
        if found is None or found[1].op != "position":
            return False
        return all(value is ZERO or value == 0 or value == 1 for value in found[1].detail)

    def _extreme(self, op: str, a: Form, b: Form) -> Form:
        if a.terms == b.terms:
            return a if (a.constant >= b.constant) == (op == "max") else b
        a, b = sorted((a, b), key=lambda form: (-len(form.terms), self.signature(form)))
        return self.record(op, a, b)
