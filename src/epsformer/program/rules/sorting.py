"""Sorting the tokens."""

from epsformer.numeric.rational import Q
from epsformer.program.algebra import total
from epsformer.program.form import Form
from epsformer.program.lines import sort_line
from epsformer.program.rewrite import Site
from epsformer.program.rules.linear import picks


def sort_by_network(site: Site) -> Form:
    """Every token sorts all the values by Batcher's network, and keeps its own entry."""
    site.expect("sort")
    return site.algebra.scatter(sort_line(site.algebra, picks(site.algebra, site.args[0])))


def sort_by_head(site: Site) -> Form:
    """Sorted entry j is the t among the values that maximises g(t) = (2j + 1 - n)t - Σ |t - a(i)|.

    With r values below t, g has the slope 2(j - r) + 1. So it falls at least as fast as t moves
    away from that entry, on both sides, and a head with the scores λg is right at ties too.
    """
    site.expect("sort")
    algebra, [a], n = site.algebra, site.args, site.algebra.count
    distances = total(algebra.apply("abs", a - value) for value in picks(algebra, a))
    slopes = algebra.position([Q(2 * j + 1 - n) for j in range(n)])
    return algebra.record("ranked", a, distances, slopes)
