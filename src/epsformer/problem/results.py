"""Results that come as bare numbers, from a black box or in a table, as (tokens, outputs)."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from epsformer.errors import EpsformerError
from epsformer.problem.limits import MAX_FEATURES
from epsformer.problem.values import real_array, shown_point

Array = NDArray[np.float64]


def per_token(what: str, results: NDArray[Any], tokens: int, features: int) -> NDArray[Any]:
    """View ``results`` (batch, ...) as (batch, tokens, outputs).

    A scalar or a (1, k) result is given to every token. A 1-D result is one value a token if its
    length is the number of tokens, else k values for all; if it is also the number of features,
    its axis cannot be told.

    >>> per_token("the result", np.zeros((5, 3)), tokens=3, features=2).shape
    (5, 3, 1)
    >>> per_token("the result", np.zeros((5, 2)), tokens=3, features=2).shape
    (5, 3, 2)
    """
    shape = results.shape[1:]
    if shape == (tokens,) and tokens == features > 1:
        raise EpsformerError(
            f"{what} has shape {shape}, which could run along the {tokens} tokens or the "
            f"{features} features: make it ({tokens}, 1) for one value a token, or (1, {tokens}) "
            "for values that all tokens share"
        )
    if len(shape) < 2:
        shape = (tokens, 1) if shape == (tokens,) else (1, *(shape or (1,)))
    if len(shape) != 2 or shape[0] not in (1, tokens) or shape[1] == 0:
        raise EpsformerError(
            f"{what} has shape {results.shape[1:]}: expected ({tokens}, k) for k values a token, "
            "or a scalar or (1, k) for values that all tokens share"
        )
    if shape[1] > MAX_FEATURES:
        raise EpsformerError(f"{what} has {shape[1]:,} outputs: the limit is {MAX_FEATURES:,}")
    return np.broadcast_to(results.reshape(len(results), *shape), (len(results), tokens, shape[1]))


def count_outputs(function: Callable[[Array], Any], x: Array, batched: bool) -> int:
    """k, from one call of a black box on a copy of the sample x (n, d)."""
    place, what = f"at x = {shown_point(x)}", "the function's result"
    try:
        returned = function(x[None].copy() if batched else x.copy())
    except Exception as error:
        raise EpsformerError(
            f"the function raised {type(error).__name__}: {error}, {place}"
        ) from error
    results = real_array(f"{what} {place}", returned)
    if batched and results.shape[:1] != (1,):
        raise EpsformerError(
            "with batched=True the function must return one result a sample: for a batch of one, "
            f"expected shape (1, ...), got {results.shape}"
        )
    outputs = per_token(what, results if batched else results[None], *x.shape).shape[2]
    if not np.isfinite(results).all():
        kind = "NaN" if np.isnan(results).any() else "an infinity"
        raise EpsformerError(
            f"the function returned {kind} {place}; it must be finite on the whole domain"
        )
    return outputs
