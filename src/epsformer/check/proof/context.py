"""The sweeps and the global head: each token's code comes to identify its cell.

A token's code is t = m·u·z, an integer on grid points. All the heads have key λ·t and value t, so
each is near the largest code where its query is positive and the smallest where it is negative.
Sweep l has two, with queries t - l ± 1/2 and opposite outputs: it adds C·(max - min) to a code l,
and nothing to others. The global head has query t, and adds G·max. Only row 0 is written.
"""

from dataclasses import dataclass

import numpy as np

from epsformer.check.mesh import Mesh
from epsformer.check.proof.network import Array, Exact, Network, require, require_each
from epsformer.model.exact import MAX_BITS
from epsformer.numeric.rational import Q

CODE_ERROR = Q(1, 16)  # the most by which a code may be off when a head reads it


@dataclass(frozen=True, eq=False)
class Context:
    """The exact ``states`` (cells, n, D), none negative, and their ``codes`` = states · ``form``.

    Row r is computed to within ``errors[r]``. Of row 0's, ``softmax`` is not due to rounding.
    """

    form: Array
    states: Array
    codes: Array
    errors: Array
    softmax: Exact


def check_context(net: Network, mesh: Mesh, cells: Array, tagged: bool, error: Exact) -> Context:
    """Follow ``cells`` (count, n), sorted unless ``tagged``, from within ``error`` of the grid."""
    m, (tokens, features), width = mesh.size, mesh.lo.shape, net.weights.width
    columns = np.zeros((tokens if tagged else 1, m**features, width), object)
    columns[..., :features] = mesh.digits(np.arange(m**features))
    columns[..., :features] += m * np.arange(len(columns))[:, None, None]
    heads = _Heads(net, m, columns.reshape(-1, width))

    grid = columns[np.arange(tokens) if tagged else 0, cells]
    swept = _sweep(net, grid @ heads.u, heads.gain, heads.levels[-1])
    top = swept.max(axis=1, keepdims=True)
    attending = (swept.min(axis=1) >= 1) | (top[:, 0] == 0)  # a query of 0 is harmless if all tie
    require(attending.all(), "a query of the global head may be 0", net.stages["global shift"][0])
    codes = swept + heads.spread * top + heads.offset

    others = m * (heads.u.sum() - 1) * error
    softmax, total = _code_error(net, heads, m * error + others, max(top.max(), heads.levels[-1]))
    grid[..., 0] += codes - grid @ heads.u
    errors = np.array([(total + others) / m] + [error] * (width - 1), object)
    return Context(m * heads.u, grid * Q(1, m), codes, errors, softmax / m)


class _Heads:
    """u, λ (``sharpness``), C (``gain``), G (``spread``) and the offset, read off the weights."""

    def __init__(self, net: Network, m: int, columns: Array) -> None:
        sweeps, last = net.stages["sweep"], net.stages["global shift"]
        require(len(sweeps) == len(columns), f"expected {len(columns)} sweeps", sweeps[0])
        require(len(last) == 1, "expected one global head", last[0])
        pairs, single = net.heads(sweeps, 2), net.heads(last, 1, bias=True)
        u, scale = pairs[3][0, 0], pairs[2][0, 0, 0]
        require(u[0] == 1, "expected a code that counts row 0 once", sweeps[0])
        self.u = np.array([_natural(weight, sweeps[0]) for weight in u], object)
        self.sharpness = scale / m**2
        self.gain = _natural(pairs[4][0, 0, 0], sweeps[0])
        self.spread = _natural(single[4][0, 0, 0], last[0])
        self.offset = _natural(m * net.weights.b_2[last[0], 0], last[0])
        require(not net.weights.b_2[last[0], 1:].any(), "expected an offset in row 0", last[0])
        self.levels = columns @ self.u
        rising = np.diff(self.levels, prepend=-1) > 0
        require_each(rising, "the code does not keep the columns in order", sweeps)

        row_0 = np.eye(1, len(u), dtype=int)[0].astype(object)
        cuts = (self.levels[:, None] + np.array([Q(-1, 2), Q(1, 2)])) / m
        gains = np.array([[self.gain], [-self.gain]], object)
        names = ("query", "query bias", "key", "value", "output")
        for blocks, tensors, bias, out in (
            (sweeps, pairs, -cuts, gains),
            (last, single, 0, self.spread),
        ):
            expected = (u, bias, scale * u, u, out * row_0)
            for name, tensor, value in zip(names, tensors, expected, strict=True):
                require_each(tensor == value, f"a head's {name} does not fit the code", blocks)


def _natural(value: Exact, block: int) -> int:
    require(value >= 0 and value.q == 1, "expected codes to stay whole numbers", block)
    return int(value)


def _sweep(net: Network, start: Array, gain: int, last_level: int) -> Array:
    """The codes (cells, n) after hardmax sweeps, which meet the tokens in order, ties together."""
    codes, step = start.copy(), np.zeros(len(start), object)
    for token in range(start.shape[1]):
        tied = start[:, token] == start[:, token - 1] if token else False
        step = np.where(tied, step, gain * (codes.max(axis=1) - codes.min(axis=1)))
        codes[:, token] += step
    once = (codes == start) | (codes > last_level)
    require(once.all(), "a column may be swept twice", net.stages["sweep"][0])
    return codes


def _code_error(net: Network, heads: _Heads, start: Exact, top: int) -> tuple[Exact, Exact]:
    """(the part due to softmax, all) of the final error E of a code, from E = ``start``.

    While E <= 1/16, queries are 7/16 from 0 and unequal keys 7/8 apart. If also rounding moves a
    score by Δ <= 1/4, the scores differ by the ``gap``, and the other tokens move a head's mean off
    that of the tied extreme tokens by at most ``miss``.

    A sweep that meets a token (at most n do) multiplies E by 1 + 2C. In any other, both heads
    average the same extreme tokens, with log-shares that differ by λE + 2Δ; so the means differ
    by 2E(λE + 2Δ). All such sweeps together at most double E. Each sweep adds ``fresh`` errors.
    """
    sweeps, tokens, gain = net.stages["sweep"], net.weights.tokens, heads.gain
    size, sharpness = top + 1, heads.sharpness
    wobble = 8 * sharpness * net.rounding(size * size)
    gap = sharpness * Q(7, 16) * Q(7, 8) - Q(1, 2)
    require(gap >= 1, "the heads are not sharp enough", sweeps[0])
    miss = Q(2 * tokens, 2 ** min(int(gap * Q(36, 25)), 2 * MAX_BITS))  # log2 e > 36/25

    growth = 2 * (1 + 2 * gain) ** tokens
    fresh = 2 * gain * miss + net.rounding((1 + 4 * gain) * size)
    swept = growth * (start + len(sweeps) * fresh)
    idle = 2 * gain * (sharpness * swept + 2 * wobble) * len(sweeps)
    stable = swept <= CODE_ERROR and wobble <= Q(1, 4) and idle <= Q(1, 2)
    require(stable, "softmax and rounding errors may upset the sweeps", sweeps[0])

    spread = heads.spread
    softmax = (1 + spread) * growth * len(sweeps) * 2 * gain * miss + spread * miss
    rounding = net.rounding(3 * (1 + spread) * size + heads.offset)
    return softmax, net.up((1 + spread) * swept + spread * miss + rounding)
