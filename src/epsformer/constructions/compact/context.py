"""Codes that stand for a token together with all the others: code_j = g_j + gain·Σ_i g_i.

A head with zero scores takes the mean of the tags g. The sum tells the multiset of tokens, and
g_j which of them this is. Tied tokens share a code, as they share their value.
"""

from dataclasses import dataclass

import numpy as np

from epsformer.constructions.blocks import Block, Head
from epsformer.constructions.compact.draft import Array, Draft
from epsformer.constructions.compact.exact import snap
from epsformer.errors import EpsformerError

_LARGEST_CODE = 1 << 46
_LARGEST_TAG = 1 << 43
_DRAWS = 40
_FEW = 12  # clashes, which a lucky draw may still remove


@dataclass(frozen=True)
class Tags:
    """An integer for each kind of token, and the weight of their sum in a code."""

    values: Array
    gain: int

    def codes(self, members: Array) -> Array:
        """The kinds of token in each sample (samples, n) -> their codes."""
        tags = self.values[members]
        return tags + self.gain * tags.sum(axis=1, keepdims=True)


def counting_tags(kinds: int, tokens: int) -> Tags:
    """For one or two tokens, c_j + kinds·Σ c_i is different for each c_j and each other token."""
    return Tags(np.arange(kinds), kinds * (tokens - 1))


def positional_tags(cells: int, tokens: int) -> Tags:
    """Cell c of token j is kind j·cells + c. Its tag is c as digit j, under j as the top digit.

    A token's own digit counts twice in its code, hence the base 2·cells - 1. Codes that differ
    only in digit 0 are 1 or 2 apart, so they share blocks in the lookup.
    """
    base = 2 * cells - 1
    tags = [np.arange(cells) * base**j + 2 * j * base**tokens for j in range(tokens)]
    return Tags(np.concatenate(tags), 1)


def random_tags(members: Array, first: Array, seed: int) -> Tags:
    """Seeded tags that give different codes to the tokens ``first`` of the flattened ``members``.

    The head rounds a term at most n + 8 times, so tags are kept small enough for that to cost
    less than 1/2. The gain is even, so that a token's own tag has an odd weight.

    When two samples clash, a rare tag of one is drawn again, which moves few other codes.
    """
    n, rng = members.shape[1], np.random.default_rng(seed)
    largest = min(_LARGEST_TAG, min(_LARGEST_CODE, (1 << 52) // (n + 9)) // (2 * n + 1))
    uses, before = np.bincount(members.ravel()), len(first)
    values = rng.integers(-largest, largest, len(uses))
    for _ in range(_DRAWS):
        tags = Tags(values, 2)
        a, b = (first[side] for side in _clashes(tags.codes(members).ravel()[first]))
        if not len(a):
            return tags
        if len(a) > max(0.9 * before, _FEW):
            break
        kinds, before = members[a // n], len(a)
        rare = (uses[kinds] * rng.random(kinds.shape) ** 0.5).argmin(axis=1)
        again = members[a // n, np.where(a // n == b // n, a % n, rare)]
        values[again] = rng.integers(-largest, largest, len(again))
    raise EpsformerError(
        f"float64 has too few integers to give {len(first):,} entries on {n:,} tokens a code each; "
        "use fewer tokens with more features each, or fewer rows or cells"
    )


def _clashes(codes: Array) -> tuple[Array, Array]:
    """Pairs of places that hold the same code."""
    order = np.argsort(codes, kind="stable")
    same = np.flatnonzero(np.diff(codes[order]) == 0)
    return order[same], order[same + 1]


def give_context(draft: Draft, tags: Tags, members: Array) -> Array:
    """Turn the tags in row 0 into codes, and return those of ``members`` (samples, n), all >= 1."""
    codes = tags.codes(members)
    lift = 1 - int(codes.min())
    with draft.stage("context", "Add a multiple of the sum of all tags to each token's own."):
        if draft.tokens > 1:
            draft.add(Block(heads=(Head(value={0: 1}, write={0: tags.gain * draft.tokens}),)))
            draft.add(*snap({0: lift}))
        else:
            draft.add(Block(bias={0: lift}))
        draft.label(0, "code")
    return codes + lift


def context_blocks(tokens: int) -> int:
    """The depth of `give_context`."""
    return 3 if tokens > 1 else 1
