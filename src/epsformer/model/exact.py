"""Exact rational weights, stored beside their nearest floats.

``exact.palette`` (uint8) is ASCII text: the distinct values as ``p/q`` in hexadecimal, separated
by spaces. ``exact.index`` (int32) picks one of them for each weight: the tensors in the order of
`TENSOR_NAMES`, without ``attn.block``, each in C order.
"""

import math
import re
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from epsformer.errors import EpsformerError
from epsformer.model.data import ModelData
from epsformer.model.weights import TENSOR_NAMES, Weights
from epsformer.numeric.rational import Q, nearest, rational, rationals

ExactWeights = Weights
"""`Weights` whose tensors, all but ``attn_block``, are object arrays of rationals."""

PALETTE, INDEX = "exact.palette", "exact.index"
MAX_DIGITS = 2048  # hexadecimal digits in a numerator or a denominator
MAX_BITS = 8192  # of the arithmetic that a certificate may name

_FIELDS = tuple(field for field in TENSOR_NAMES if field != "attn_block")
_RATIONAL = re.compile(rf"-?[0-9a-f]{{1,{MAX_DIGITS}}}/[1-9a-f][0-9a-f]{{0,{MAX_DIGITS - 1}}}")


def pack(exact: ExactWeights) -> tuple[Weights, dict[str, NDArray[Any]]]:
    """The nearest float64 weights, and the extras that hold the exact ones."""
    flat = _flatten(exact).tolist()
    objects = {id(value): value for value in flat}  # few, and hashing a rational is slow
    texts = {key: format_rational(value) for key, value in objects.items()}
    palette = dict(zip(texts.values(), objects.values(), strict=True))
    places = {text: place for place, text in enumerate(palette)}
    index = np.array([places[texts[id(value)]] for value in flat], np.int32)
    floats = np.array([_nearest(value) for value in palette.values()])
    if not np.isfinite(floats).all():
        raise EpsformerError("a weight is beyond the range of float64: rescale the problem")
    text = " ".join(palette).encode()
    return _unflatten(exact, floats[index]), {PALETTE: np.frombuffer(text, np.uint8), INDEX: index}


def exact_weights(data: ModelData) -> ExactWeights | None:
    """The stored exact weights, if any. Refuses them unless the floats are their roundings."""
    text, index = data.extras.get(PALETTE), data.extras.get(INDEX)
    if text is None and index is None:
        return None
    floats = _flatten(data.weights)
    if text is None or text.dtype != np.uint8 or text.ndim != 1:
        raise _damaged(f"expected {PALETTE} to be a vector of bytes")
    if index is None or index.dtype != np.int32 or index.shape != floats.shape:
        raise _damaged(f"expected {INDEX} to be {floats.size} int32 entries, one for each weight")
    if np.count_nonzero(text == ord(" ")) >= floats.size:
        raise _damaged(f"{PALETTE} has more values than there are weights")
    palette = np.array([parse_rational(t) for t in text.tobytes().decode("latin-1").split(" ")])
    if index.min() < 0 or index.max() >= len(palette):
        raise _damaged(f"{INDEX} points outside the {len(palette)} values of {PALETTE}")
    rounded = np.array([_nearest(value) for value in palette])[index]
    wrong = _unflatten(data.weights, (rounded != floats) | ~np.isfinite(rounded))
    for field in _FIELDS:
        for place in np.argwhere(getattr(wrong, field))[:1].tolist():
            raise _damaged(f"{TENSOR_NAMES[field]}{place} is not the rounding of its exact value")
    return _unflatten(data.weights, palette[index])


def rational_weights(data: ModelData) -> ExactWeights:
    """The model's weights as rationals: the exact ones if it has them, else its floats."""
    exact = exact_weights(data)
    if exact is not None:
        return exact
    values, index = np.unique(_flatten(data.weights), return_inverse=True)
    if not np.isfinite(values).all():
        raise EpsformerError("expected finite weights, got an infinity or a NaN")
    return _unflatten(data.weights, rationals(values)[index])


def fractions(data: ModelData) -> dict[str, NDArray[Any]]:
    """Every tensor under its name in a file, as an object array of exact rationals."""
    weights = rational_weights(data)
    blocks = rationals(weights.attn_block)
    return replace(weights, attn_block=blocks).tensors()


def format_rational(value: Any) -> str:
    """``p/q`` in hexadecimal.

    >>> format_rational(Q(-1, 10)), parse_rational("-1/a")
    ('-1/a', -1/10)
    """
    return f"{int(value.numerator):x}/{int(value.denominator):x}"


def parse_rational(text: str) -> Q:
    """The inverse of `format_rational`, for untrusted text."""
    if not _RATIONAL.fullmatch(text):
        raise _damaged(f"expected p/q in at most {MAX_DIGITS} hex digits each, got {text[:40]!r}")
    return Q(*(int(part, 16) for part in text.split("/")))


def _nearest(value: Any) -> float:
    try:
        return nearest(rational(value))
    except OverflowError:
        return math.inf


def _flatten(weights: Weights) -> NDArray[Any]:
    return np.concatenate([getattr(weights, field).ravel() for field in _FIELDS])


def _unflatten(like: Weights, flat: NDArray[Any]) -> Weights:
    arrays = [getattr(like, field) for field in _FIELDS]
    parts = np.split(flat, np.cumsum([array.size for array in arrays])[:-1])
    shaped = (part.reshape(array.shape) for part, array in zip(parts, arrays, strict=True))
    tensors: dict[str, Any] = dict(zip(_FIELDS, shaped, strict=True))
    return replace(like, **tensors)


def _damaged(cause: str) -> EpsformerError:
    return EpsformerError(f"the model's exact values are damaged: {cause}")
