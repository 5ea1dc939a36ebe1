"""The filter, which spreads one token's sentinel to all the tokens."""

from epsformer.constructions.blocks import Block, Head, Number
from epsformer.constructions.builder import Builder
from epsformer.constructions.gates import clip_below
from epsformer.numeric.rational import Q


def add_filter(builder: Builder, features: int) -> None:
    """z -> z on grid points, and z -> 0 if any entry is the sentinel.

    With s_j the sum of token j, the first head adds σ = Σ softmax(-s)_j s_j <= min s + ln n to
    every entry. On a grid point σ >= 0, and the clip does nothing; with a sentinel σ < -1, and it
    leaves zeros. The second head has the same shares and the mean (D + 1)·σ: it takes σ off again.
    """
    rows = range(builder.width)

    def soft_minimum(write: Number) -> Block:
        key, value, out = (dict.fromkeys(rows, weight) for weight in (-1, 1, write))
        return Block(heads=(Head(bias=1, key=key, value=value, write=out),))

    purpose = "If any entry is the sentinel, set all tokens to 0; otherwise change nothing."
    with builder.stage("filter", purpose):
        builder.add(soft_minimum(1), *clip_below(rows), soft_minimum(Q(-1, builder.width + 1)))
    for row in rows:
        builder.label(row, f"x[:, {row}], filtered" if row < features else "0")
