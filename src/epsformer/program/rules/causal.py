"""Picks that a token uses only once it has reached the picked one."""

import numpy as np

from epsformer.numeric.rational import Q
from epsformer.program.form import Form
from epsformer.program.lines import reduce_line
from epsformer.program.matrix import Focus, Matrix
from epsformer.program.pairs import Pairs
from epsformer.program.rewrite import Inapplicable, Site
from epsformer.program.steps import OTHER, POINTWISE, Step

_PRODUCTS = ("product", "select", "square")
_POOLS = {"mean": "mean", "top": "max", "prod": "prod"}


def start(algebra: Pairs, form: Form) -> int:
    """A token before which ``form`` is 0, for all x."""
    starts: dict[str, int] = {}

    def of(a: Form) -> int:
        return 0 if a.constant else min((starts[v] for v in a.terms), default=algebra.tokens)

    for name in algebra.cone([form], _PRODUCTS):
        step = algebra.steps[name]
        if step.op == "position":
            starts[name] = next(j for j, value in enumerate(step.detail) if value)
        else:
            starts[name] = max(map(of, step.args)) if step.op in _PRODUCTS else 0
    return of(form)


def early_picks(site: Site) -> Form:
    """a · F(v[p]) = a · F(u), if a is 0 before token p and u is v[p] from there on.

    Before token p, u is the mean of v so far. So u never looks ahead, and nor does v[0].
    """
    algebra = site.algebra

    def early(value: Form, token: int) -> Form:
        j, i = np.indices((algebra.tokens, algebra.tokens))
        return algebra.attend(Focus(Matrix.of(np.where(j < token, i <= j, i == token))), value)

    def leaf(value: Form, step: Step) -> Form | None:
        if step.op == "pick":
            return early(step.args[0], step.detail)
        return None if step.op in POINTWISE else value

    if site.op == "pick" and site.detail == 0:
        return early(site.args[0], 0)
    site.expect("product", "select")
    for a, b in (site.args, site.args[::-1]):
        steps = [algebra.steps[name] for name in algebra.cone([b], POINTWISE)]
        tokens = [step.detail for step in steps if step.op == "pick"]
        if tokens and max(tokens) <= start(algebra, a):
            return algebra.multiply(a, algebra.substitute(b, leaf, "early"))
    raise Inapplicable("one factor is 0 before each token that the other picks")


def last_token(site: Site) -> Form:
    """a · b = a · b[n - 1], if a is 0 before the last token, which sees all the others.

    There a mean is a running sum over n, and any pooling can go token by token.
    """
    site.expect("product", "select")
    algebra, n = site.algebra, site.algebra.tokens
    site.require(not algebra.kind(*site.args) & OTHER, "the step is one token's")

    def steps(form: Form) -> list[Step]:
        return [algebra.steps[name] for name in algebra.cone([form], POINTWISE)]

    def at(form: Form, token: int) -> Form:
        """At the last token, the value that ``form`` has at ``token``."""

        def leaf(value: Form, step: Step) -> Form | None:
            if step.op not in _POOLS:
                return None if step.op in POINTWISE else algebra.pick(value, token)
            [a] = step.args
            if step.op == "mean" and not any(inner.uniform for inner in steps(a)):
                return algebra.mix(Matrix.lower(n), a).scaled(Q(1, n))
            return reduce_line(algebra, _POOLS[step.op], [at(a, k) for k in range(n)])

        return algebra.substitute(form, leaf, ("last", token))

    for a, b in (site.args, site.args[::-1]):
        if start(algebra, a) == n - 1 and any(step.op in _POOLS for step in steps(b)):
            algebra.require_positions(n)
            return algebra.multiply(a, at(b, n - 1))
    raise Inapplicable("one factor is 0 before the last token, and the other pools the tokens")
