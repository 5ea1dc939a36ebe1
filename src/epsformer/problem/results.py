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


def call_black_box(
    function: Callable[[Array], Any], points: Array, batched: bool, outputs: int | None = None
) -> Array:
    """``function`` at each of ``points`` (batch, n, d), batch >= 1, as finite (batch, n, k).

    The function gets copies: one sample a call, or all at once if ``batched``. An exception, a
    value that is not finite, or a k other than ``outputs`` is refused with the input behind it.
    """
    if batched:
        return _call_batch(function, points, outputs)
    results = []
    for point in points:
        try:
            result = function(point.copy())
        except Exception as error:
            raise _raised(error, f"at x = {shown_point(point)}") from error
        results.append(_accept(result, point[None], False, outputs))
        outputs = results[0].shape[2]
    return np.concatenate(results)


def _call_batch(function: Callable[[Array], Any], points: Array, outputs: int | None) -> Array:
    try:
        result = function(points.copy())
    except Exception as error:
        if len(points) == 1:
            raise _raised(error, f"at x = {shown_point(points[0])}") from error
        for half in np.array_split(points, 2):  # bisect to the sample that is to blame
            _call_batch(function, half, outputs)
        place = f"on a batch of {len(points):,} that starts with x = {shown_point(points[0])}"
        raise _raised(error, place) from error
    return _accept(result, points, True, outputs)


def _raised(error: Exception, place: str) -> EpsformerError:
    return EpsformerError(f"the function raised {type(error).__name__} {place}: {error}")


def _accept(result: object, points: Array, batched: bool, outputs: int | None) -> Array:
    batch, tokens, features = points.shape
    try:
        array = real_array("the function's result", result)
        if batched and array.shape[:1] != (batch,):
            raise EpsformerError(
                f"with batched=True the function must return one result a sample: expected "
                f"shape ({batch}, ...), got {array.shape}"
            )
        array = per_token(
            "the function's result", array if batched else array[None], tokens, features
        )
        if outputs not in (None, array.shape[2]):
            raise EpsformerError(
                f"the function's number of outputs changed from {outputs} to {array.shape[2]}"
            )
    except EpsformerError as error:
        raise EpsformerError(f"{error} (at x = {shown_point(points[0])})") from None
    values = np.array(array, np.float64, order="C")
    if not np.isfinite(values).all():
        first = tuple(np.argwhere(~np.isfinite(values))[0])
        raise EpsformerError(
            f"the function returned {values[first]} at x = {shown_point(points[first[0]])}: "
            "it must be finite on the whole domain"
        )
    return values
