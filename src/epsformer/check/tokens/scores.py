"""Bounds a head's scores, each less the score that the same query gives the start token.

The channels come in groups: one for each selector, one that ranks positions for `first` and
`last`, and the rest. A group's query and key each depend on one step at most, so its score is a
table of pairs of values, and no sequence need be looked at.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from epsformer.check.tokens.rounding import FLOOR, SLACK, Array
from epsformer.check.tokens.stream import Stream
from epsformer.errors import CheckError
from epsformer.program.tokens.sets import INDICES

_CHUNK = 2**16  # pairs at a time


@dataclass(frozen=True)
class Scores:
    """With nothing of its kind, a lower bound is +∞ and an upper bound is -∞."""

    low: float  # of a selected token
    high: float
    others: float  # an upper bound for a token that is not selected
    lead: float  # of the first or last selected token over every other selected one
    at_start: float  # an upper bound for any token, when the start token is the query
    queries: list[int]
    keys: list[int]


@dataclass(frozen=True)
class _Side:
    """A query or a key: a row for each value and then the start token's, each within its error."""

    rows: Array
    errors: Array
    sources: list[int]

    @staticmethod
    def of(stream: Stream, w: Array, bias: Array | float, steps: Sequence[int]) -> "_Side":
        reading, errors = stream.read_by_value(w, bias, steps)
        return _Side(np.vstack([reading.table, reading.start]), errors, reading.sources)


@dataclass(frozen=True)
class _Group:
    low: float
    high: float
    others: float
    at_start: float
    first_row: tuple[Array, Array]  # lower and upper bounds for the first query, key by key


def bound_scores(
    stream: Stream, step: int, w_q: Array, b_q: Array, w_k: Array, sizes: Sequence[int]
) -> Scores:
    """``sizes`` says how many channels each group has, but for the rest."""
    sets, selectors = stream.sets, stream.sets.selectors(step)
    ranked = sets.op(step) in ("first", "last")
    if len(sizes) != len(selectors) + ranked or min(sizes, default=0) < 0 or sum(sizes) > len(w_q):
        raise CheckError("the claimed channels do not fit the head")
    sides = [([sets.args[s][0]], [sets.args[s][1]]) for s in selectors]
    sides += [([INDICES], [])] * ranked + [([], [])]
    ends = [0, *np.cumsum(sizes, dtype=np.int64).tolist(), len(w_q)]
    readings = [
        (_Side.of(stream, w_q[a:b], b_q[a:b], query), _Side.of(stream, w_k[a:b], 0.0, key))
        for (key, query), a, b in zip(sides, ends, ends[1:], strict=False)
    ]
    terms = sum(np.count_nonzero(key.rows, axis=1).max() for _, key in readings)
    gamma = float(stream.arithmetic.gamma(terms + 4))  # and taking away the top score
    relations = [sets.steps[s].detail.entries for s in selectors] + [None] * (ranked + 1)
    groups = [_bound(*pair, table, gamma) for pair, table in zip(readings, relations, strict=True)]
    tops = [max(group.high, group.others) for group in groups]
    lead = np.inf
    if ranked:
        low, high = (x[:: 1 if sets.op(step) == "last" else -1] for x in groups[-2].first_row)
        spread = sum(max(g.high - g.low, 0) for g in (*groups[:-2], groups[-1]))
        lead = (low[1:] - np.maximum.accumulate(high)[:-1]).min(initial=np.inf) - spread
    return Scores(
        low=sum(group.low for group in groups),
        high=sum(group.high for group in groups),
        others=max(g.others + sum(tops[:k] + tops[k + 1 :]) for k, g in enumerate(groups)),
        lead=float(lead),
        at_start=-np.inf if sets.causal else sum(group.at_start for group in groups),
        queries=[source for query, _ in readings for source in query.sources],
        keys=[source for _, key in readings for source in key.sources],
    )


def _bound(query: _Side, key: _Side, relation: NDArray[np.int8] | None, gamma: float) -> _Group:
    """A product with a key of about 0 costs at most its own size in rounding."""
    q, k = query.rows, key.rows
    q_size = np.abs(q) + query.errors
    factors = SLACK * np.hstack([gamma * q_size + query.errors, (2 + 2 * gamma) * q_size])
    sizes = np.hstack([np.abs(k), key.errors])
    gaps, sizes = (k[:-1] - k[-1]).T, (sizes[:-1] + sizes[-1]).T

    def ends(rows: slice) -> tuple[Array, Array]:
        centre, radius = q[rows] @ gaps, factors[rows] @ sizes
        radius += FLOOR
        return centre - radius, np.add(centre, radius, out=centre)

    low, high, others = np.inf, -np.inf, -np.inf
    stride = max(1, _CHUNK // len(k))
    for first in range(0, len(q) - 1, stride):
        below, above = ends(rows := slice(first, min(first + stride, len(q) - 1)))
        kinds = np.ones(below.shape, np.int8) if relation is None else relation[rows]
        chosen = kinds == 1
        low = min(low, below[chosen].min(initial=np.inf))
        high = max(high, above[chosen].max(initial=-np.inf))
        others = max(others, above.max(where=kinds == 0, initial=-np.inf))
    below, above = ends(slice(0, 1))
    return _Group(low, high, others, ends(slice(-1, None))[1].max(), (below[0], above[0]))
