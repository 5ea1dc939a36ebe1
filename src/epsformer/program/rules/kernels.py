"""The terms of a sum over the other token, taken apart into their factors."""

from dataclasses import dataclass, field

from epsformer.numeric.rational import ONE, Q, exact
from epsformer.program.algebra import constant
from epsformer.program.curve import EXP, Curve
from epsformer.program.form import Form
from epsformer.program.matrix import Matrix
from epsformer.program.pairs import Pairs
from epsformer.program.rewrite import Inapplicable
from epsformer.program.rules.separation import times
from epsformer.program.steps import OTHER, PAIR

MAX_FACTORS = 64
SUMS = ("total", "mean", "mix")


@dataclass
class Kernel:
    """scale · n^power · exp(score) · weights[j, i] · Π own(j) · Π others(j, i)."""

    scale: Q = ONE
    power: int = 0
    score: Form = field(default_factory=Form)
    weights: Matrix | None = None
    own: list[Form] = field(default_factory=list)
    others: list[Form] = field(default_factory=list)

    def absorb(self, algebra: Pairs, *factors: Form) -> "Kernel":
        """Multiply by each of ``factors``."""
        waiting, count = list(factors), 0
        while waiting:
            if (count := count + 1) > MAX_FACTORS:
                raise Inapplicable("a term has few factors")
            form = waiting.pop()
            if not form.terms:
                self.scale *= form.constant
                continue
            if found := algebra.single(form):
                scale, step = found
                args, self.scale = step.args, self.scale * scale
                form = form.scaled(1 / scale)
                if step.op == "other":
                    [name] = step.args[0].terms
                    step = algebra.steps[name]
                    args = tuple(map(algebra.other, step.args)) if _opens(step.op) else ()
                if step.op in ("product", "select", "square"):
                    waiting += [args[0], args[-1]]
                    continue
                if (score := _exponent(algebra, form)) is not None:
                    self.score += score
                    continue
            if algebra.kind(form) == PAIR and (matrix := algebra.matrix(form)):
                self.weights = times(self.weights, matrix)
            else:
                (self.others if algebra.kind(form) & OTHER else self.own).append(form)
        return self


def _exponent(algebra: Pairs, form: Form, depth: int = 0) -> Form | None:
    """s, if ``form`` is exp(s), b^t with s = t·log(b), or a power of one of those."""
    found = algebra.single(form)
    if not found or found[0] != 1 or depth > MAX_FACTORS:
        return None
    step = found[1]
    if step.op != "other" and step.op != "curve":
        return None
    if step.op == "other" or step.detail.name == "power":
        if (inner := _exponent(algebra, step.args[0], depth + 1)) is None:
            return None
        if step.op == "other":
            return algebra.other(inner)
        algebra.discharge(form, ())  # a power of a positive number
        return inner.scaled(exact(step.detail.parameter))
    if step.detail.name == "base":
        logarithm = algebra.curve(Curve("log"), constant(exact(step.detail.parameter)))
        return algebra.multiply(logarithm, step.args[0])
    return step.args[0] if step.detail == EXP else None


def _opens(op: str) -> bool:
    return op in ("product", "select", "square")


def summands(algebra: Pairs, form: Form) -> list[Kernel] | None:
    """Kernels whose sum over i is ``form``, if that has only sums over the tokens."""
    steps = [(form.terms[name], algebra.steps[name]) for name in sorted(form.terms)]
    if form.constant or not steps or any(step.op not in SUMS for _, step in steps):
        return None
    kernels = []
    for c, step in steps:
        summand = step.args[0] if step.op == "total" else algebra.other(step.args[0])
        assert not summand.constant, "the normal form of a sum leaves its constant outside"
        for name in sorted(summand.terms):
            kernel = Kernel(c * summand.terms[name], -("mean" in (step.op, step.detail)))
            kernel.weights = step.detail if step.op == "mix" else None
            kernels.append(kernel.absorb(algebra, Form.of(name)))
    return kernels
