"""Sums of exponentials, shifted by their largest score."""

from functools import reduce

from epsformer.numeric.rational import Q
from epsformer.program.algebra import RECIPROCAL, Algebra
from epsformer.program.curve import EXP, Curve
from epsformer.program.form import Form
from epsformer.program.rewrite import Inapplicable, Site
from epsformer.program.steps import OTHER, SHARED


def shift_scores(site: Site) -> Form:
    """exp(s)/Σ exp(s') = exp(s - m)/Σ exp(s' - m), and log Σ exp(s') = m + log Σ exp(s' - m)."""
    algebra = site.algebra
    site.require(not algebra.kind(*site.args) & OTHER, "the step is one token's")
    if site.op == "curve" and site.detail == Curve("log") and scores(algebra, site.args[0]):
        shift, total = shifted(algebra, site.args[0])
        return shift + algebra.curve(site.detail, total)
    site.expect("product")
    for a, b in (site.args, site.args[::-1]):
        above, below = algebra.single(a), algebra.single(b)
        if above and below and above[1].detail == EXP and below[1].detail == RECIPROCAL:
            [score], [total] = above[1].args, below[1].args
            if score in scores(algebra, total):
                algebra.discharge(b, ())  # a sum of exponentials is never 0
                shift, total = shifted(algebra, total)
                quotient = algebra.divide(algebra.curve(EXP, score - shift), total)
                return quotient.scaled(above[0] * below[0])
    raise Inapplicable("an exponential is divided by a sum of exponentials that holds it")


def scores(algebra: Algebra, form: Form) -> list[Form]:
    """The scores, if ``form`` is a sum of exponentials."""
    return [score for _, score, _ in _exponentials(algebra, form)]


def shifted(algebra: Algebra, form: Form) -> tuple[Form, Form]:
    """The largest score m of a sum of exponentials, and the sum times exp(-m).

    No shifted score is positive and one is 0, so the new sum is far from 0 and from overflow.
    """
    terms = sorted(_exponentials(algebra, form), key=lambda term: algebra.signature(term[1]))
    shift = reduce(algebra.maximum, (algebra.top(s) if pooled else s for _, s, pooled in terms))
    parts = []
    for coefficient, score, pooled in terms:
        algebra.assume(shift - score)
        term = algebra.curve(EXP, score - shift)
        parts.append((coefficient, algebra.mean(term) if pooled else term))
    result = Form.combine(parts)
    least = min(c / algebra.tokens if pooled else c for c, _, pooled in terms)
    algebra.assume(result.shifted(-least))
    return shift, result


def _exponentials(algebra: Algebra, form: Form) -> list[tuple[Q, Form, bool]]:
    """(c, s, pooled) for each term, if all are c·exp(s) or c·mean(exp(s)) with c > 0.

    Only a shift that all tokens share can move inside a mean. So beside a pooled term, the other
    scores must be shared too.
    """
    found = []
    for variable, coefficient in form.terms.items():
        step = algebra.steps[variable]
        parts = step.args[0] if step.op == "mean" else Form.of(variable)
        for name, share in parts.terms.items():
            inner = algebra.steps[name]
            if inner.op != "curve" or inner.detail != EXP or coefficient * share < 0:
                return []
            found.append((coefficient * share, inner.args[0], step.op == "mean"))
    mixed = any(pooled for _, _, pooled in found) and algebra.kind(form) != SHARED
    return [] if mixed or form.constant != 0 else found
