"""Linear maps over the tokens. All of these are exact."""

import math
from functools import reduce
from operator import mul

import numpy as np

from epsformer.numeric.rational import ONE, ZERO, Q
from epsformer.program.algebra import total
from epsformer.program.form import Form
from epsformer.program.lines import running_sums
from epsformer.program.matrix import Focus, Matrix
from epsformer.program.pairs import Pairs
from epsformer.program.rewrite import Inapplicable, Site

LONGEST_RUN = 8  # terms of a running sum that are held at once


def picks(algebra: Pairs, a: Form) -> list[Form]:
    """The value of ``a`` at each token."""
    algebra.require_positions(algebra.count)
    return [algebra.pick(a, token) for token in range(algebra.count)]


def _matrix(site: Site) -> Matrix:
    """On fewer tokens a matrix loses columns, unless no row looks ahead."""
    site.expect("mix")
    site.algebra.require_any_length(site.detail.is_lower)
    return site.detail


def mix_by_picks(site: Site) -> Form:
    """Token j keeps Σ_i A[j, i] · a[i], which every token computes."""
    algebra, matrix, [a] = site.algebra, _matrix(site), site.args
    columns = np.flatnonzero(matrix.index.any(axis=0)).tolist()
    algebra.require_positions(len(columns))
    picked = {i: algebra.pick(a, i) for i in columns}
    if matrix.name == Matrix.lower(algebra.tokens).name:
        return algebra.scatter(running_sums(algebra, list(picked.values()), LONGEST_RUN))
    rows = map(matrix.row, range(algebra.tokens))
    return algebra.scatter([Form.combine((c, picked[i]) for i, c in row.items()) for row in rows])


def signed_parts(matrix: Matrix) -> list[tuple[Q, Matrix]]:
    """(1, A⁺) and (-1, A⁻), unless they are 0."""
    parts = [(s, matrix.map(lambda v: max(s * v, ZERO))) for s in (ONE, -ONE)]  # noqa: B023
    return [(sign, part) for sign, part in parts if part.index.any()]


def filled(weights: Matrix) -> Matrix:
    """An empty row gets a 1: at its own token if no row has two entries, else at each so far."""
    counts, n = np.count_nonzero(weights.index, axis=1), len(weights.index)
    shape = np.eye(n, dtype=bool) if counts.max() <= 1 else np.tri(n, dtype=bool)
    return weights.where((counts > 0)[:, None], shape)


def mix_by_heads(site: Site) -> Form:
    """A = A⁺ - A⁻, and each part is its row sums times a weighted mean."""
    algebra, parts = site.algebra, []
    for sign, part in signed_parts(_matrix(site)):
        mean = algebra.attend(Focus(filled(part)), site.args[0])
        parts.append((sign, algebra.multiply(algebra.row_sums(part), mean)))
    return Form.combine(parts)


def mix_by_diagonals(site: Site) -> Form:
    """A stencil is Σ_k A[j, j + k] · a[j + k], with indices modulo n."""
    algebra, matrix, [a] = site.algebra, _matrix(site), site.args
    own, parts = np.arange(algebra.tokens), []
    for offset in offsets(matrix):
        numbers = matrix.index[own, (own + offset) % len(own)]
        sources = np.where(numbers != 0, (own + offset) % len(own), own)
        moved = algebra.attend(Focus(Matrix.of(sources[:, None] == own)), a) if offset else a
        factors = matrix.entries(numbers)
        parts.append(algebra.multiply(algebra.position(factors), moved))
    return total(parts)


def offsets(matrix: Matrix) -> list[int]:
    """Each i - j, modulo n, at which there is an entry."""
    rows, columns = np.nonzero(matrix.index)
    return np.unique((columns - rows) % len(matrix.index)).tolist()


def scale_mix(site: Site) -> Form:
    """d ⊙ (A a) = (diag(d) A) a, for a constant vector d."""
    site.expect("product", "select")
    algebra = site.algebra
    for a, b in (site.args, site.args[::-1]):
        if (found := algebra.single(a)) and found[1].op == "mix" and (table := algebra.table(b)):
            matrix = found[1].detail.combine(Matrix.by_row(table), mul)
            return algebra.mix(matrix, found[1].args[0]).scaled(found[0])
    raise Inapplicable("a linear map is multiplied by a position")


def split_position(site: Site, bits: int) -> Form:
    """a · d = a · min(d) + Σ c · (a · mask), with masks for d's distinct values or for its bits.

    Beyond ``bits`` bits, what is left of d stays as a factor.
    """
    site.expect("product")
    site.require(type(bits) is int and 0 < bits <= 64, "there are 1 to 64 bits")
    algebra = site.algebra
    for a, b in (site.args, site.args[::-1]):
        if table := algebra.table(b):
            least = min(table)
            parts, rest = [(least, a)], [value - least for value in table]
            for weight, mask in masks(table, bits):
                values = [ONE if bit else ZERO for bit in mask]
                parts.append((weight, algebra.multiply(a, algebra.position(values))))
                rest = [left - weight * value for left, value in zip(rest, values, strict=True)]
            return Form.combine(parts) + algebra.multiply(a, algebra.position(rest))
    raise Inapplicable("a factor is a position")


def masks(table: tuple[Q, ...], bits: int) -> list[tuple[Q, list[bool]]]:
    """Weights and masks whose sum is ``table`` less its least entry, to ``bits`` bits."""
    least = min(table)
    gaps = [value - least for value in table]
    unit = reduce(Q.gcd, gaps)
    if unit == 0:
        return []
    unit = max(unit, max(gaps) / (2**bits - 1))
    counts = [int(math.floor(gap / unit)) for gap in gaps]  # noqa: RUF046
    by_bit = [(unit * 2**k, [bool(count >> k & 1) for count in counts]) for k in range(bits)]
    by_bit = [(weight, mask) for weight, mask in by_bit if any(mask)]
    levels = sorted({(gap.p, gap.q): gap for gap in gaps if gap}.values())
    if len(levels) > len(by_bit):
        return by_bit
    return [(level, [gap == level for gap in gaps]) for level in levels]


def pick_by_mean(site: Site) -> Form:
    """a[p] = n · mean(a · [j = p]). One uniform head can carry many of these."""
    site.expect("pick")
    algebra = site.algebra
    kept = algebra.multiply(site.args[0], algebra.indicator(site.detail))
    return algebra.mean(kept).scaled(Q(algebra.count))
