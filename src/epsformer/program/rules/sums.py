"""Sums and extremes over the other token, and long sums."""

from epsformer.numeric.rational import ONE, Q
from epsformer.program.algebra import total
from epsformer.program.form import Form
from epsformer.program.lines import reduce_line
from epsformer.program.rewrite import Site
from epsformer.program.rules.causal import start
from epsformer.program.rules.separation import separate, separate_shared


def unroll(site: Site) -> Form:
    """Σ_i a(j, i) = a(j, 0) + a(j, 1) + ..., and likewise the maximum.

    On fewer tokens the later terms must be 0, and for the maximum so must the first.
    """
    site.expect("total", "peak")
    algebra = site.algebra
    columns = algebra.columns(site.args[0], range(algebra.tokens))
    if algebra.varying:
        masked = all(start(algebra, column) >= i for i, column in enumerate(columns))
        algebra.require_any_length(masked and (site.op == "total" or columns[0] == Form()))
    if site.detail == "mean":
        return total(columns).scaled(Q(1, algebra.count))
    return reduce_line(algebra, "sum" if site.op == "total" else "max", columns)


def separate_sum(site: Site) -> Form:
    """Σ_i q(j) k(i) M[j, i] = q · (M k), for each part of a polynomial: linear attention."""
    site.expect("total")
    algebra, terms = site.algebra, []
    for query, key, matrix in separate(algebra, site.args[0]):
        pooled = algebra.mix(matrix, key) if matrix else algebra.mean(key)
        power = (matrix is None) - (site.detail == "mean")  # of n
        terms.append(
            algebra.multiply(query, pooled).scaled(Q(algebra.count) ** power if power else ONE)
        )
    return total(terms)


def factor_mean(site: Site) -> Form:
    """mean(Σ s · a) = Σ s · mean(a), for shared factors s, once products are multiplied out."""
    site.expect("mean")
    algebra = site.algebra
    parts = separate_shared(algebra, site.args[0])
    return total(algebra.multiply(shared, algebra.mean(own)) for shared, own, _ in parts)


def hold(site: Site, longest: int) -> Form:
    """A sum of more than ``longest`` computed terms is a chain of partial sums."""
    site.require(type(longest) is int and longest > 2, "a partial sum has several terms")
    site.algebra.longest = longest
    try:
        return site.algebra.shorten(site.unchanged())
    finally:
        site.algebra.longest = 0
