"""Scores from positions alone, which make a head attend as a `Focus` says.

====================================  ===========================  ========
the pattern                           scores                       channels
====================================  ===========================  ========
even over the tokens that it can see  none                         0
the same for each token, as far as    a position row f(i)          1
it can see
one token p(j) for each               -λ(i - p(j))², less a term   2
                                      in j
any other                             a row of scores for each j   n
====================================  ===========================  ========
"""

import math
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from epsformer.constructions.circuit.gadgets.kit import Kit
from epsformer.constructions.circuit.netlist import Channel
from epsformer.numeric.rational import Q, nearest
from epsformer.program.matrix import Focus, Matrix

Floats = NDArray[np.float64]
MARGIN = 128.0  # by which a token to attend to outscores one that is masked


def _logarithm(weight: Q) -> float:
    if weight == 0:
        return -math.inf
    power = weight.p.bit_length() - weight.q.bit_length()
    return math.log(nearest(weight / Q(2) ** power)) + power * math.log(2)


@lru_cache(maxsize=4)
def _scores(weights: Matrix | None, bias: Matrix | None, n: int) -> Floats:
    """(n, n): the scores wanted, and -inf where a token is masked. The top of each row is 0."""
    scores = weights.floats(_logarithm) if weights else np.zeros((n, n))
    scores = scores + bias.floats() if bias else scores
    return scores - scores.max(axis=1, keepdims=True)


@np.errstate(invalid="ignore")
def size(focus: Focus, n: int, causal: bool) -> int:
    """How many channels the pattern takes."""
    if not (focus.weights or focus.bias):
        return 0
    scores = _scores(focus.weights, focus.bias, n)
    seen = np.tri(n, dtype=bool) if causal else np.ones((n, n), bool)
    if not scores[seen].any():
        return 0
    last = np.where(seen, np.maximum(scores[-1], -1e300), -np.inf)
    shared = last - last.max(axis=1, keepdims=True)
    room = 2e-15 * (1 + np.abs(scores[-1][scores[-1] > -np.inf]).max())
    if ((np.abs(shared - scores) <= room) | ((shared < -1e299) & (scores == -np.inf))).all():
        return 1
    return 2 if (np.isfinite(scores).sum(axis=1) == 1).all() else n


def channels(kit: Kit, focus: Focus, spread: float) -> list[Channel]:
    """``spread`` is how far the head's other scores can differ."""
    n = kit.netlist.tokens
    if not (count := size(focus, n, kit.causal)):
        return []
    scores = _scores(focus.weights, focus.bias, n)
    allowed, margin = np.isfinite(scores), 2.0 ** math.ceil(math.log2(MARGIN + 1.25 * spread))
    if count == 2 and (allowed.sum(axis=1) == 1).all():
        keys = np.arange(n) - n // 2
        source = kit.position(keys[allowed.argmax(axis=1)], f"token to read, for {kit.subject}")
        own, square = kit.position(keys, "token number"), kit.position(keys**2, "token number**2")
        return [Channel({source: 4 * margin}, 0, {own: 1}), Channel({}, -2 * margin, {square: 1})]
    scores = np.where(allowed, scores, np.floor(scores[allowed].min()) - margin)
    if count == 1:
        return [Channel({}, 1, {kit.position(scores[-1], f"score, for {kit.subject}"): 1})]
    rows = [kit.position(np.arange(n) == j, f"is_token({j})") for j in range(n)]
    queries = (dict[int, float](zip(rows, column, strict=True)) for column in scores.T.tolist())
    return [Channel(query, 0, {row: 1}) for query, row in zip(queries, rows, strict=True)]
