"""A normalised exponential of bilinear scores is a head, however it is written."""

from dataclasses import replace
from functools import reduce
from operator import add

import numpy as np

from epsformer.numeric.rational import ZERO, Q, down, exact, up
from epsformer.program.algebra import RECIPROCAL, total
from epsformer.program.curve import EXP, Curve
from epsformer.program.form import Form
from epsformer.program.matrix import Focus, Matrix
from epsformer.program.pairs import Pairs
from epsformer.program.rewrite import Inapplicable, Site
from epsformer.program.rules.kernels import SUMS, Kernel, summands
from epsformer.program.rules.separation import UNIT, Part, merged, multiplied, separate, times
from epsformer.program.steps import OTHER, OWN, PAIR, SHARED

FAINT = 400  # a score this far below another has under 2^-500 of its weight


def as_attention(site: Site) -> Form:
    """Σ_i w·exp(s)·v / Σ_i w·exp(s) = attend(v), for constant weights w >= 0 and polynomial s.

    The division may stand inside the sum or outside it, or be a logarithm in the exponent. Terms
    of s in j alone cancel.
    """
    site.expect(*SUMS, "product")
    algebra = site.algebra
    if site.op != "product":
        kernels = summands(algebra, site.unchanged())
    else:
        outside = Kernel().absorb(algebra, *site.args)
        kernels = None
        for k, factor in enumerate(outside.own):
            if (
                not outside.others
                and not outside.weights
                and (kernels := summands(algebra, factor))
            ):
                for kernel in kernels:
                    kernel.scale *= outside.scale
                    kernel.score += outside.score
                    kernel.own += outside.own[:k] + outside.own[k + 1 :]
                site.require(not algebra.kind(outside.score) & OTHER, "the step is one token's")
                break
    site.require(kernels, "the step is a sum over the tokens, or a multiple of one")
    results = [_normalised(site, kernel) for kernel in kernels or ()]
    for _, divisor in results:
        algebra.discharge(divisor, ())  # a sum of positive terms
    return total(result for result, _ in results)


def _normalised(site: Site, above: Kernel) -> tuple[Form, Form]:
    """The sum of ``above`` over i, and the step in it that divides by the same weights."""
    algebra = site.algebra
    choices = [
        (factor, found[1].args[0], replace(above, own=above.own[:k] + above.own[k + 1 :]))
        for k, factor in enumerate(above.own)
        if (found := algebra.single(factor)) and found[1].detail == RECIPROCAL
    ] + [
        (Form.of(v), step.args[0], replace(above, score=above.score + Form.of(v)))
        for v in sorted(above.score.terms)
        if above.score.terms[v] == -1 and (step := algebra.steps[v]).detail == Curve("log")
    ]
    for divisor, denominator, rest in choices:
        below, *more = summands(algebra, denominator) or [Kernel(own=[denominator])]
        if not more and not below.own and _shares_weights(algebra, rest, below):
            logarithm = algebra.steps[next(iter(divisor.terms))].detail != RECIPROCAL
            site.require(below.scale > 0 or not logarithm, "the logarithm is defined")
            return _quotient(site, rest, below), divisor
    raise Inapplicable("each term is divided by the sum of its own weights")


def _shares_weights(algebra: Pairs, above: Kernel, below: Kernel) -> bool:
    names = [kernel.weights.name if kernel.weights else None for kernel in (above, below)]
    return (
        names[0] == names[1]
        and not algebra.part(above.score - below.score, PAIR).terms
        and all(above.others.count(v) >= below.others.count(v) for v in below.others)
        and all(algebra.matrix(v) for v in below.others)
    )


def _quotient(site: Site, above: Kernel, below: Kernel) -> Form:
    algebra, own, others = site.algebra, list(above.own), list(above.others)
    for factor in below.others:
        others.remove(factor)
    gap = above.score - below.score
    for factors, kinds in ((own, (SHARED, OWN)), (others, (OTHER,))):
        if (exponent := total(algebra.part(gap, kind) for kind in kinds)) != Form():
            factors.append(algebra.curve(EXP, exponent))
    weights = reduce(times, map(algebra.matrix, below.others), below.weights)
    focus, channels, faint = _head(site, weights, separate(algebra, below.score))
    values = [Part(UNIT, UNIT)]
    for factor in others:
        values = multiplied(algebra, values, separate(algebra, factor))
    result = Form()
    for query, value, matrix in merged(algebra, values):
        site.require(matrix is None, "a value has no matrix of its own")
        mean = algebra.attend(focus, value, channels)
        if faint:
            radius = site.spans(value)[0].width * algebra.tokens / 2**500
            left_out = algebra.signature(below.score), weights.name if weights else None
            mean += site.remainder(radius, algebra.signature(mean), *left_out)
        result += algebra.multiply(query, mean)
    power = above.power - below.power
    scale = above.scale / below.scale * (Q(algebra.count) ** power if power else 1)
    return reduce(algebra.multiply, own, result).scaled(scale)


def _head(site: Site, weights: Matrix | None, parts: list[Part]) -> tuple[Focus, list[Form], bool]:
    """The focus, the queries and keys, and whether tokens of next to no weight were left out."""
    algebra, bias, faint = site.algebra, None, False
    scores = []
    for part in parts:
        if part.matrix and not part.query.terms and not part.key.terms:
            term = part.matrix.map((part.query.constant * part.key.constant).__mul__)
            bias = bias.combine(term, add) if bias else term
        elif part.matrix or part.key.terms:
            scores.append(part)
    if weights or bias or any(part.matrix for part in scores):
        shape = algebra.tokens, algebra.tokens
        allowed = weights.index != 0 if weights else np.ones(shape, bool)
        sure = np.tril(allowed) if algebra.varying else allowed  # at every length
        site.require(sure.any(axis=1).all(), "each token has a token to attend to")
        site.require(not weights or min(weights.values) == 0, "no weight is negative")
        if bias and (not weights or len(weights.values) == 2):
            gap = np.where(sure, bias.floats(down), -np.inf).max(axis=1)[:, None] - bias.floats(up)
            if (gap[allowed] > FAINT).any():
                far = allowed & (gap > 1.001 * (FAINT + 2 * up(_size(site, scores))))
                allowed, faint = allowed & ~far, bool(far.any())
                weights = None if allowed.all() else Matrix.of(allowed)
            bias = bias.where(allowed) if np.ptp(bias.index[allowed]) else None
        for k, (query, key, matrix) in enumerate(scores):
            if matrix:
                numbers = np.unique(matrix.index[allowed])
                site.require(len(numbers) == 1, "a score's matrix is constant where it counts")
                scores[k] = Part(query.scaled(matrix.values[numbers[0]]), key)
    scores = _fewest(algebra, [part for part in scores if part.key.terms])
    channels = [part.query for part in scores] + [part.key for part in scores]
    return Focus(weights, bias if bias and bias.index.any() else None), channels, faint


def _size(site: Site, scores: list[Part]) -> Q:
    """A bound on the sum of the parts."""
    spans = iter(site.spans(*(form for part in scores for form in part[:2])))
    largest = (max(map(abs, part.matrix.values)) if part.matrix else exact(1) for part in scores)
    return sum((size * next(spans).magnitude * next(spans).magnitude for size in largest), ZERO)


def _fewest(algebra: Pairs, scores: list[Part]) -> list[Part]:
    """The same scores up to a term in j, in the fewest channels that are plain to see."""
    whole = merged(algebra, (Part(query, key.linear) for query, key, _ in scores))
    single = (Part(q.scaled(c), Form.of(v)) for q, key, _ in whole for v, c in key.terms.items())
    return min(whole, merged(algebra, single), key=len)
