"""The product over the tokens."""

import math

from epsformer.numeric.rational import ONE, ZERO, Q, Span, coarse, exact
from epsformer.program.algebra import Algebra, constant
from epsformer.program.curve import EXP, Curve
from epsformer.program.form import Form
from epsformer.program.lines import reduce_line
from epsformer.program.rewrite import Site
from epsformer.program.rules.linear import picks

FEW_TOKENS = 6


def product_by_picks(site: Site) -> Form:
    """Π a = a[0] · a[1] · ..."""
    site.expect("prod")
    return reduce_line(site.algebra, "prod", picks(site.algebra, site.args[0]))


def product_by_means(site: Site, slack: float) -> Form:
    """Π a from means alone, which needs no positions. See `token_product`."""
    site.expect("prod")
    positive = type(slack) in (int, float) and slack > 0
    site.require(positive and site.algebra.count, "the slack is positive")
    return token_product(site.algebra, site.args[0], site.spans(site.args[0])[0], exact(slack))


def token_product(algebra: Algebra, a: Form, span: Span, slack: Q) -> Form:
    """Π a over the tokens, given that a lies in ``span``. ``slack`` is the error worth trading."""
    tokens = algebra.tokens
    if span.hi < 0:
        return token_product(algebra, -a, span.scaled(-ONE), slack).scaled((-ONE) ** tokens)
    if span.lo > span.hi / 1000 and tokens > 2:
        return _by_logarithms(algebra, a)
    if tokens <= FEW_TOKENS:
        return _by_power_sums(algebra, a)
    return _by_size_and_sign(algebra, a, span, slack)


def _sum(algebra: Algebra, a: Form) -> Form:
    return algebra.mean(a).scaled(Q(algebra.tokens))


def _by_logarithms(algebra: Algebra, positive: Form) -> Form:
    return algebra.curve(EXP, _sum(algebra, algebra.curve(Curve("log"), positive)))


def _by_power_sums(algebra: Algebra, a: Form) -> Form:
    """Newton's identities: k e_k = Σ_i (-1)^(i-1) e_(k-i) p_i, and the product is e_n."""
    powers, symmetric = [a], [constant(ONE)]
    for k in range(1, algebra.tokens + 1):
        terms = (
            (Q((-1) ** i, k), algebra.multiply(symmetric[-1 - i], _sum(algebra, powers[i])))
            for i in range(k)
        )
        symmetric.append(Form.combine(terms))
        powers.append(algebra.multiply(powers[(k - 1) // 2], powers[k // 2]))
    return symmetric[-1]


def _by_size_and_sign(algebra: Algebra, a: Form, span: Span, slack: Q) -> Form:
    """Π(|a| + δ) · cos(π Σ s) + r, where s falls from 1 at a = -δ to 0 at a = 0.

    With M = max |a| + δ, the first factor is within nδM^(n-1) of Π|a|. If no a lies in (-δ, 0),
    then Σ s counts the negative factors, and the cosine is their sign up to n·2^-52, since π is a
    float. Otherwise both sides are at most 2δM^(n-1). So |r| <= (n + 2)δM^(n-1) + n·2^-52·M^n.
    """
    tokens = algebra.tokens
    reach = max(span.magnitude, exact(2.0**-500))
    wanted = min(slack / (2 * (tokens + 2) * reach ** (tokens - 1)), reach / (2 * tokens))
    delta = Q(2) ** (wanted.p.bit_length() - wanted.q.bit_length() - 1)
    scale = coarse(reach + delta) ** (tokens - 1)
    radius = (tokens + 2) * delta * scale
    result = _by_logarithms(algebra, algebra.apply("abs", a).shifted(delta))
    if span.lo < 0:
        shortfall = algebra.maximum(constant(delta) - algebra.maximum(-a, Form()), constant(ZERO))
        negatives = _sum(algebra, constant(ONE) - shortfall.scaled(1 / delta))
        sign = algebra.curve(Curve("cos"), negatives.scaled(exact(math.pi)))
        result = algebra.multiply(result, sign)
        radius += tokens * scale * (reach + delta) / 2**52
    [owner] = algebra.record("sum", result).terms  # no two products share a remainder
    return result + algebra.record("unknown", detail=(coarse(radius), owner))
