"""The set K: the shape of a sample, a box, and a condition that cuts it."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from epsformer.errors import EpsformerError
from epsformer.formula.evaluate import satisfies
from epsformer.formula.graph import Graph
from epsformer.formula.limits import MAX_TOKENS
from epsformer.problem.limits import MAX_FEATURES, MAX_SAMPLE_VALUES
from epsformer.problem.values import frozen_copy, real_array, shown, whole_number

Array = NDArray[np.float64]

_SEARCH_ROUNDS = 64
_SEARCH_VALUES = 2**14  # drawn in each round


def sample_shape(tokens: object, features: object) -> tuple[int, int]:
    """(n, d), within the limits."""
    n = whole_number("tokens", tokens, 1, MAX_TOKENS)
    d = whole_number("features", features, 1, MAX_FEATURES)
    if n * d > MAX_SAMPLE_VALUES:
        raise EpsformerError(
            f"tokens × features is limited to {MAX_SAMPLE_VALUES:,}, got {n:,} × {d:,}"
        )
    return n, d


def read_lengths(tokens: object) -> tuple[int, range]:
    """The longest number of tokens and the shorter ones, from a number or a range.

    >>> read_lengths(8), read_lengths(range(2, 10, 2))
    ((8, range(0, 0)), (8, range(2, 8, 2)))
    """
    if not isinstance(tokens, range):
        if isinstance(tokens, tuple | list):
            raise EpsformerError(
                f"tokens must be a whole number or a range such as range(1, 9), got {shown(tokens)}"
            )
        return whole_number("tokens", tokens, 1, MAX_TOKENS), range(0)
    if not tokens:
        raise EpsformerError(f"tokens is {shown(tokens)}, which holds no length")
    lengths = tokens if tokens.step > 0 else tokens[::-1]
    whole_number("the shortest number of tokens", lengths[0], 1, MAX_TOKENS)
    return whole_number("tokens", lengths[-1], 1, MAX_TOKENS), lengths[:-1] or range(0)


def box(domain: Any, tokens: int, features: int) -> tuple[Array, Array]:
    """``domain`` = (lo, hi) as two finite, read-only arrays (tokens, features) with lo <= hi."""
    is_sequence = isinstance(domain, tuple | list) or getattr(domain, "ndim", 0) > 0
    if not is_sequence or len(domain) != 2:
        raise EpsformerError(
            f"domain must be a pair (lo, hi), such as (-1, 1) or ([0, 10], [1, 20]) for two "
            f"features, got {shown(domain)}"
        )
    lo = _end("lo", domain[0], tokens, features)
    hi = _end("hi", domain[1], tokens, features)
    if (lo > hi).any():
        token, feature = np.argwhere(lo > hi)[0]
        place = "" if (lo > hi).all() else f" at x[{token}, {feature}]"
        raise EpsformerError(
            f"the domain is reversed{place}: expected lo <= hi, got lo = {lo[token, feature]} "
            f"and hi = {hi[token, feature]}"
            + (". Give (all lows, all highs), not a range for each" if np.ndim(domain[0]) else "")
        )
    return lo, hi


def _end(name: str, value: object, tokens: int, features: int) -> Array:
    array = real_array(f"the domain's {name}", value)
    if array.dtype == bool:
        raise EpsformerError(f"the domain's {name} must be real numbers, got {shown(value)}")
    try:
        end = frozen_copy(np.broadcast_to(array, (tokens, features)))
    except ValueError:
        raise EpsformerError(
            f"the domain's {name} has shape {array.shape}, which does not broadcast to "
            f"({tokens}, {features}): give a number, ({features},) for one value a feature, "
            f"or ({tokens}, 1) for one a token"
        ) from None
    if not np.isfinite(end).all():
        raise EpsformerError(f"the domain must be finite, got {name} = {end[~np.isfinite(end)][0]}")
    return end


def require_representable(lo: Array, hi: Array, dtype: str) -> None:
    """Refuse a box whose ends or sides overflow ``dtype``."""
    largest = float(np.finfo(dtype).max)
    if max(-lo.min(), hi.max()) > largest or (hi / 2 - lo / 2).max() > largest / 2:
        raise EpsformerError(
            f"the domain [{lo.min():g}, {hi.max():g}] is too large for {dtype}, whose largest "
            f"number is {largest:.3g}: rescale the input"
        )


def point_inside(lo: Array, hi: Array, condition: Graph | None) -> Array:
    """A point (n, d) of K, always the same. Points in general position are tried first."""
    random = np.random.default_rng(0)
    count = max(1, _SEARCH_VALUES // lo.size)
    for attempt in range(_SEARCH_ROUNDS):
        shares = random.random((count, *lo.shape))
        if attempt % 4 == 1:  # near the centre, the lowest corner or the highest
            anchor = random.choice([0, 0.5, 1], (count, 1, 1))
            shares = anchor + (shares - anchor) * random.random((count, 1, 1)) ** 4
        elif attempt % 4 == 2:  # on a coarse lattice, which a thin K may pass through
            shares = np.round(shares * 4) / 4
        elif attempt % 4 == 3:  # with the tokens in order
            shares.sort(axis=1)
        points = np.clip(lo + shares * (hi - lo), lo, hi)
        inside = points if condition is None else points[satisfies(condition, points)]
        if len(inside):
            return inside[0]
    raise EpsformerError(
        "found no point of the domain where the condition holds: check `where`, or shrink the "
        "domain around the set that it describes"
    )
