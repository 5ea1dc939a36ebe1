"""A polynomial in two tokens' values, as a sum of products of one value of each."""

from collections.abc import Callable, Iterable
from operator import mul
from typing import NamedTuple

from epsformer.numeric.rational import ONE
from epsformer.program.algebra import constant
from epsformer.program.curve import ROOT
from epsformer.program.form import Form
from epsformer.program.matrix import Matrix
from epsformer.program.pairs import Pairs
from epsformer.program.rewrite import Inapplicable
from epsformer.program.steps import OTHER, OWN, PAIR, SHARED

MAX_PARTS = 4_096
MAX_DEGREE = 16
SHARED_DEGREE = 2  # levels of products in which to look for shared factors
UNIT = constant(ONE)


class Part(NamedTuple):
    """query(j) · key(i) · matrix[j, i]. Both forms are one token's."""

    query: Form
    key: Form
    matrix: Matrix | None = None


def times(a: Matrix | None, b: Matrix | None) -> Matrix | None:
    """Entry by entry. None is all 1."""
    return a.combine(b, mul) if a and b else a or b


def separate(algebra: Pairs, form: Form, depth: int = 0) -> list[Part]:
    """Parts that add up to ``form``."""
    if depth > MAX_DEGREE:
        raise Inapplicable("the polynomial has a low degree")
    parts = [
        Part(algebra.part(form, SHARED) + algebra.part(form, OWN), UNIT),
        Part(UNIT, algebra.swap(algebra.part(form, OTHER))),
    ]
    pairs = algebra.part(form, PAIR).terms
    for name in sorted(pairs):
        step, scale = algebra.steps[name], constant(pairs[name])
        if step.op == "pattern":
            parts.append(Part(scale, UNIT, step.detail))
        elif step.op in ("product", "select", "square"):
            args = _squared(algebra, step.args[0]) if step.op == "square" else step.args
            factors = [separate(algebra, arg, depth + 1) for arg in args]
            product = multiplied(algebra, factors[0], factors[-1])
            parts += (part._replace(query=part.query.scaled(pairs[name])) for part in product)
        else:
            raise Inapplicable("the value is a polynomial in the two tokens' values")
    return merged(algebra, parts)


def _squared(algebra: Pairs, a: Form) -> tuple[Form, ...]:
    """One factor whose square is a², or two whose product is: |t|² = t², and sqrt(t)² = t."""
    found = algebra.single(a)
    if found and found[0] == 1 and found[1].op == "abs":
        return found[1].args
    if found and found[0] == 1 and found[1].detail == ROOT:
        [t] = found[1].args
        squares = (c > 0 and algebra.steps[v].op == "square" for v, c in t.terms.items())
        if t.constant >= 0 and all(squares):
            algebra.discharge(a, ())
            return t, UNIT
    return (a,)


def separate_shared(algebra: Pairs, form: Form, depth: int = 0) -> list[Part]:
    """Parts that add up to one token's ``form``, whose queries are shared by all tokens."""
    shared, own = algebra.split(form)
    parts = [Part(shared, UNIT)]
    for name in sorted(own.terms):
        step, found = algebra.steps[name], [Part(UNIT, Form.of(name))]
        if step.op in ("product", "square") and depth < SHARED_DEGREE:
            factors = [separate_shared(algebra, arg, depth + 1) for arg in step.args]
            if any(part.query.terms for factor in factors for part in factor):
                found = multiplied(algebra, factors[0], factors[-1])
        parts += (part._replace(query=part.query.scaled(own.terms[name])) for part in found)
    return merged(algebra, parts)


def multiplied(algebra: Pairs, first: list[Part], second: list[Part]) -> list[Part]:
    if len(first) * len(second) > MAX_PARTS:
        raise Inapplicable("the polynomial has few terms")
    product = algebra.multiply
    return [
        Part(product(a.query, b.query), product(a.key, b.key), times(a.matrix, b.matrix))
        for a in first
        for b in second
    ]


def merged(algebra: Pairs, parts: Iterable[Part]) -> list[Part]:
    """Parts with one key become one, and then those with one query."""

    def flipped(part: Part) -> Part:
        return Part(part.key, part.query, part.matrix)

    def by_key(parts: Iterable[Part], then: Callable[[Part], Part]) -> list[Part]:
        found: dict[tuple[str, str], Part] = {}
        for query, key, matrix in parts:
            scale, unit = algebra.normalise(key) if key.terms else (key.constant, UNIT)
            name = algebra.signature(unit), matrix.name if matrix else ""
            before = found[name].query if name in found else Form()
            found[name] = Part(before + query.scaled(scale), unit, matrix)
        return [then(found[name]) for name in sorted(found) if found[name].query != Form()]

    return by_key(by_key(parts, flipped), flipped)
