"""A normal form in which two spellings of one value often agree."""

from collections.abc import Hashable, Mapping

from epsformer.numeric.rational import ONE, ZERO, Q
from epsformer.program.algebra import RECIPROCAL
from epsformer.program.curves import dag_of
from epsformer.program.curves.cover import cell
from epsformer.program.form import Form
from epsformer.program.pairs import Pairs
from epsformer.program.rewrite import Inapplicable
from epsformer.program.rules.fusion import behind
from epsformer.program.steps import Step

MAX_TERMS = 256  # of a polynomial that is multiplied out


class Polynomials:
    """Forms multiplied out. The result's variables are monomials: ascending tuples of atoms.

    Equal results have equal values wherever both are defined.
    """

    def __init__(self, algebra: Pairs) -> None:
        self.algebra = algebra
        self._atoms: dict[Hashable, int] = {}
        self._squares: dict[int, Form] = {}  # |a| -> a²
        self._inverses: dict[int, int] = {}  # 1/a -> a, for an atom a

    def of(self, form: Form, given: Mapping[str, Form]) -> Form:
        """``form``, with some steps replaced."""
        known = {name: self.of(value, {}) for name, value in given.items()}

        def expanded(a: Form) -> Form:
            parts = ((c, known[v] if v in known else self._atom(v)) for v, c in a.terms.items())
            return Form.combine([*parts, (a.constant, Form.of(()))])

        for name in behind(self.algebra.steps, form, given):
            step = self.algebra.steps[name]
            known[name] = self._step(step, list(map(expanded, step.args)))
        return expanded(form)

    def _atom(self, key: Hashable) -> Form:
        return Form.of((self._atoms.setdefault(key, len(self._atoms)),))

    def _step(self, step: Step, args: list[Form]) -> Form:
        if step.op in ("square", "product"):
            return self._product(args[0], args[-1])
        if step.op == "where":
            return args[2] + self._product(args[0], args[1] - args[2])
        if step.op == "sum" or (step.op in ("max", "min") and args[0] == args[1]):
            return args[0]
        if all(set(a.terms) <= {()} for a in args):
            value = _constant(step, [a.terms.get((), ZERO) for a in args])
            if value is not None:
                return Form.of(()).scaled(value)
        scale, inverted = ONE, None
        if step.detail == RECIPROCAL and [len(monomial) for monomial in args[0].terms] == [1]:
            [((inverted,), scale)] = args[0].terms.items()
            args = [Form.of((inverted,))]
        atom = self._atom((step.op, step.detail, *(frozenset(a.terms.items()) for a in args)))
        if step.op == "abs":
            self._squares[next(iter(atom.terms))[0]] = self._product(args[0], args[0])
        if inverted is not None:
            self._inverses[next(iter(atom.terms))[0]] = inverted
        return atom.scaled(1 / scale)

    def _product(self, a: Form, b: Form) -> Form:
        if len(a.terms) * len(b.terms) > MAX_TERMS:
            raise Inapplicable("the branches are short when multiplied out")
        parts = []
        for left, c in a.terms.items():
            for right, k in b.terms.items():
                twice = [atom for atom in left if atom in right and atom in self._squares]
                term = Form.of(self._cancelled(sorted(v for v in left + right if v not in twice)))
                if len(left + right) > MAX_TERMS:
                    raise Inapplicable("the branches are short when multiplied out")
                for atom in twice:
                    term = self._product(term, self._squares[atom])
                parts.append((c * k, term))
        return Form.combine(parts)

    def _cancelled(self, atoms: list[int]) -> tuple[int, ...]:
        for inverse in tuple(atoms):
            if inverse in atoms and self._inverses.get(inverse) in atoms:
                atoms.remove(inverse)
                atoms.remove(self._inverses[inverse])
        return tuple(atoms)


def _constant(step: Step, args: list[Q]) -> Q | None:
    """The step's value on constants, if that is known exactly."""
    if step.op != "curve":
        a, b = args[0], args[-1]
        values = {"abs": abs(a), "max": max(a, b), "min": min(a, b)}
        return values.get(step.op, ONE if a > 0 else ZERO)
    found = cell(dag_of(step.detail), args[0], args[0], args[0])
    exact = found.error == 0 and not found.doubt
    value = found.polynomial[0]
    return value.fmpq() if exact and (value == 0 or 2.0**-1000 < abs(value) < 2.0**1000) else None
