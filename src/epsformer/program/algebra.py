"""Arithmetic on forms. Every rewriting here is an identity over the reals."""

from collections.abc import Iterable, Sequence
from functools import reduce

from epsformer.errors import EpsformerError
from epsformer.numeric.rational import ONE, ZERO, Q, exact, nearest
from epsformer.program.curve import EXP, ROOT, Curve
from epsformer.program.form import Form
from epsformer.program.recorder import Recorder, signature

MAX_BITS = 2**18  # of an exact factor: about 5,000 floats multiplied together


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
    """A recorder with a method for each operation on one token's numbers."""

    def position(self, values: Sequence[Q]) -> Form:
        if all(value == values[0] for value in values):
            return constant(values[0])
        return self.record("position", detail=tuple(values))

    def indicator(self, token: int) -> Form:
        return self.position([ONE if j == token else ZERO for j in range(self.graph.tokens)])

    def multiply(self, a: Form, b: Form) -> Form:
        if not a.terms or not b.terms:
            return _short(a.scaled(b.constant) if a.terms else b.scaled(a.constant))
        (scale_a, a), (scale_b, b) = self.normalise(a), self.normalise(b)
        a, b = sorted((a, b), key=lambda form: (self._is_mask(form), signature(form)))
        if a == b:
            unit = self.record("square", a)
        else:
            unit = self.record("select" if self._is_mask(b) else "product", a, b)
        return _short(unit.scaled(scale_a * scale_b))

    def divide(self, a: Form, b: Form) -> Form:
        """a / b. A softmax written out is shifted by its largest score."""
        if (numerator := self.single(a)) and numerator[1].detail == EXP:
            factor, [score] = numerator[0], numerator[1].args
            if score in self._scores(b):
                shift, b = self._shifted(b)
                a = self.curve(EXP, score - shift).scaled(factor)
        return self.multiply(a, self.reciprocal(b))

    def reciprocal(self, a: Form) -> Form:
        if not a.terms and a.constant != 0:
            return constant(1 / a.constant)
        if inner := self.single(a):
            factor, step = inner
            if step.op == "curve" and step.detail.name == "power" and step.detail.parameter > 0:
                flipped = Curve("power", -step.detail.parameter)
                return self.curve(flipped, step.args[0]).scaled(1 / factor)
        return self.curve(Curve("power", -1.0), a)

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
        if name == "sqrt":
            return self.curve(ROOT, a)
        if name == "cbrt":  # each half has its infinite slope at the end of its range
            halves = [self.curve(Curve(name), self.maximum(half, Form())) for half in (a, -a)]
            return halves[0] - halves[1]
        if name == "log" and self._scores(a):
            shift, a = self._shifted(a)
            return shift + self.curve(Curve(name), a)
        return self.curve(Curve(name), a)

    def curve(self, curve: Curve, a: Form) -> Form:
        result = self.record("curve", a, detail=curve)
        if curve.partial:
            self.guarded += result.terms
        return result

    def maximum(self, a: Form, b: Form) -> Form:
        return self._extreme("max", a, b)

    def minimum(self, a: Form, b: Form) -> Form:
        return self._extreme("min", a, b)

    def less(self, a: Form, b: Form) -> Form:
        return self.maximum(self.curve(Curve("sign"), b - a), Form())

    def mean(self, a: Form, *, variance: bool = True) -> Form:
        """The mean over the tokens. With ``variance``, notes that mean(u²) >= mean(u)²."""
        shared, own = self._split(a)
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
        shared, own = self._split(a)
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
        shared, own = self._split(a)
        parts, rest = [(ONE, shared)], {}
        for variable, coefficient in own.terms.items():
            step = self.steps[variable]
            if step.op == "position":
                parts.append((coefficient, constant(step.detail[token])))
            elif step.op == "select" and self.uniform(step.args[0]):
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

    def _is_mask(self, form: Form) -> bool:
        found = self.single(form)
        if found is None or found[1].op != "position":
            return False
        return all(value == 0 or value == 1 for value in found[1].detail)

    def _split(self, form: Form) -> tuple[Form, Form]:
        """The part of ``form`` that all tokens share, and the rest."""
        if self.graph.tokens == 1:
            return form, Form()
        own = Form({v: c for v, c in form.terms.items() if not self.steps[v].uniform})
        return form - own, own

    def _extreme(self, op: str, a: Form, b: Form) -> Form:
        if a.terms == b.terms:
            return a if (a.constant >= b.constant) == (op == "max") else b
        a, b = sorted((a, b), key=lambda form: (-len(form.terms), signature(form)))
        return self.record(op, a, b)

    def _exponentials(self, form: Form) -> list[tuple[Q, Form, bool]]:
        """(c, s, pooled) for each term, if all are c·exp(s) or c·mean(exp(s)) with c > 0.

        Only a shift that all tokens share can move inside a mean. So beside a pooled term, the
        other scores must be shared too.
        """
        found = []
        for variable, coefficient in form.terms.items():
            step = self.steps[variable]
            parts = step.args[0] if step.op == "mean" else Form.of(variable)
            for name, share in parts.terms.items():
                inner = self.steps[name]
                if inner.detail != EXP or coefficient * share < 0:
                    return []
                found.append((coefficient * share, inner.args[0], step.op == "mean"))
        mixed = any(pooled for _, _, pooled in found) and not self.uniform(form)
        return [] if mixed or form.constant != 0 else found

    def _scores(self, form: Form) -> list[Form]:
        return [score for _, score, _ in self._exponentials(form)]

    def _shifted(self, form: Form) -> tuple[Form, Form]:
        """The largest score m of a sum of exponentials, and the sum times exp(-m).

        No shifted score is positive and one is 0, so the new sum is far from 0 and from overflow.
        """
        terms = sorted(self._exponentials(form), key=lambda term: signature(term[1]))
        shift = reduce(self.maximum, (self.top(s) if pooled else s for _, s, pooled in terms))
        parts = []
        for coefficient, score, pooled in terms:
            self.know(shift - score)
            term = self.curve(EXP, score - shift)
            parts.append((coefficient, self.mean(term) if pooled else term))
        result = Form.combine(parts)
        least = min(c / self.graph.tokens if pooled else c for c, _, pooled in terms)
        self.know(result.shifted(-least))
        return shift, result
