"""The forward pass on object arrays, for number types that NumPy does not have.

Zero weights are skipped, and so are blocks whose units are all off for a token. Neither changes
a result. The multiprecision and the idealised runtime differ only in their `Rules`.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial, reduce
from operator import add
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from epsformer.errors import EpsformerError
from epsformer.model.data import ModelData
from epsformer.model.exact import exact_weights
from epsformer.model.weights import Weights
from epsformer.runtime.channels import live_heads

Array = NDArray[Any]
Form = tuple[tuple[int, Any], ...]  # the (row, weight) pairs that are not zero

CHUNK = 1 << 18  # rows or units of tokens held at once

_VALIDATED: WeakKeyDictionary[ModelData, Weights] = WeakKeyDictionary()


@dataclass(frozen=True)
class Rules:
    """``number`` converts a weight or an input.

    ``shares(block, scores)`` gives unnormalised attention weights from scores whose top is 0.
    ``hidden(block, forms, inputs)`` gives the units' outputs from their inputs.
    """

    number: Callable[[Any], Any]
    shares: Callable[[int, Array], Array]
    hidden: Callable[[int, list[Form], list[Array]], list[Array]]


def weights_of(data: ModelData) -> Weights:
    """The exact weights if there are any, else the floats. They are parsed once for each model."""
    if data not in _VALIDATED:
        _VALIDATED[data] = exact_weights(data) or data.weights
    return _VALIDATED[data]


def relu(values: Array) -> Array:
    """max(values, 0)."""
    return np.where(values > 0, values, 0)


def forward(weights: Weights, x: Array, outputs: int, rules: Rules) -> NDArray[np.float64]:
    """(batch, n, d) -> (batch, n, outputs), rounded to float64 at the end."""
    result = np.empty((*x.shape[:2], outputs))
    step = max(1, CHUNK // (x.shape[1] * (weights.width + weights.units)))
    for start in range(0, len(x), step):
        *_, z = stream(weights, x[start : start + step], rules)
        result[start : start + step] = z[..., :outputs]
    return result


def stream(weights: Weights, x: Array, rules: Rules) -> Iterator[Array]:
    """The residual stream (batch, n, D) at the start and after each block: one array, updated."""
    if not np.isfinite(x).all():
        raise EpsformerError("expected finite inputs, got an infinity or a NaN")
    if not 1 <= x.shape[1] <= weights.tokens:
        raise EpsformerError(f"expected 1 to {weights.tokens} tokens, got {x.shape[1]}")
    convert = np.frompyfunc(rules.number, 1, 1)
    padded = np.zeros((*x.shape[:2], weights.width))
    padded[..., : x.shape[2]] = x
    with np.errstate(all="ignore"):  # MPFR sets the processor's flags when it reads a huge float
        z = convert(padded) + convert(weights.pos[: x.shape[1]])
    yield z
    layers = weights.layers()
    feed_forward = _FeedForward(weights, z.reshape(-1, weights.width), rules)
    for block in range(weights.depth):
        if block in layers:
            _attend(weights, layers[block], block, z, rules)
            feed_forward.forget()
        feed_forward.apply(block)
        yield z


def _form(vector: Array, rules: Rules) -> Form:
    return tuple((row, rules.number(w)) for row, w in enumerate(vector.tolist()) if w)


def _dot(form: Form, z: Array) -> Array:
    terms = [z[..., row] if w == 1 else z[..., row] * w for row, w in form]
    return reduce(add, terms) if terms else z[..., 0] * 0


def _attend(weights: Weights, layer: int, block: int, z: Array, rules: Rules) -> None:
    w_q, b_q, w_k = weights.w_q[layer], weights.b_q[layer], weights.w_k[layer]
    w_v, w_o = weights.w_v[layer], weights.w_o[layer]

    def project(matrix: Array) -> Array:
        return np.stack([_dot(_form(vector, rules), z) for vector in matrix], axis=2)

    results: list[tuple[int, Array]] = []
    for keyed, mixed in live_heads(weights, layer):
        values = project(w_v[mixed])
        if len(keyed):
            queries = project(w_q[keyed]) + [rules.number(b) for b in b_q[keyed].tolist()]
            if not weights.causal and not any(w_q[keyed].flat):
                queries = queries[:, :1]  # one softmax serves all tokens
            shares = partial(rules.shares, block)
            means = _softmax_means(queries, project(w_k[keyed]), values, shares, weights.causal)
        else:
            means = _means(values, weights.causal)
        results += zip(mixed, np.moveaxis(means, 2, 0), strict=True)
    for channel, mean in results:
        for row, w in _form(w_o[channel], rules):
            z[..., row] += mean * w


def _means(values: Array, causal: bool) -> Array:
    tokens = values.shape[1]
    if causal:
        return values.cumsum(axis=1) / np.arange(1, tokens + 1).astype(object)[:, None]
    return values.sum(axis=1, keepdims=True) / tokens


def _softmax_means(
    queries: Array, keys: Array, values: Array, shares_of: Callable[[Array], Array], causal: bool
) -> Array:
    """All are (batch, tokens, channels). One query at a time, so that few scores are held."""
    means = []
    for j in range(queries.shape[1]):
        seen = slice(j + 1 if causal else None)
        scores = keys[:, seen] @ queries[:, j, :, None]
        shares = shares_of(scores - scores.max(axis=1, keepdims=True))
        means.append((shares * values[:, seen]).sum(axis=1) / shares.sum(axis=1))
    return np.stack(means, axis=1)


class _FeedForward:
    """Applies sublayers to the tokens z (batch·n, D), in place.

    In a quantiser or a lookup, block after block reads one form. Its values are kept as floats:
    rounding is monotone, so a token whose float is below the lowest knot's turns on no unit.
    """

    def __init__(self, weights: Weights, z: Array, rules: Rules) -> None:
        self._weights, self._z, self._rules = weights, z, rules
        self._form: Form | None = None
        self._levels = np.empty(len(z))

    def forget(self) -> None:
        self._form = None

    def apply(self, block: int) -> None:
        weights, rules, z = self._weights, self._rules, self._z
        units = [unit for unit, write in enumerate(weights.w_2[block].T.tolist()) if any(write)]
        forms = [_form(weights.w_1[block, unit], rules) for unit in units]
        biases = [rules.number(bias) for bias in weights.b_1[block, units].tolist()]
        shift = _form(weights.b_2[block], rules)
        shared = forms[0] if len(set(forms)) == 1 and not shift else None
        tokens = np.arange(len(z)) if shared is None else self._reaching(shared, -max(biases))
        self._form = shared
        if not len(tokens):
            return
        part = z[tokens]
        dots = {form: _dot(form, part) for form in set(forms)}
        inputs = [dots[form] + bias for form, bias in zip(forms, biases, strict=True)]
        for unit, hidden in zip(units, rules.hidden(block, forms, inputs), strict=True):
            for row, w in _form(weights.w_2[block, :, unit], rules):
                part[:, row] += hidden * w
        for row, w in shift:
            part[:, row] += w
        z[tokens] = part
        if shared is not None:
            self._levels[tokens] = _floats(_dot(shared, part))

    def _reaching(self, form: Form, knot: Any) -> Array:
        if form != self._form:
            self._levels = _floats(_dot(form, self._z))
        return np.flatnonzero(self._levels >= float(knot))


def _floats(values: Array) -> NDArray[np.float64]:
    try:
        return values.astype(np.float64)
    except OverflowError:  # a rational beyond float64: let every token through
        return np.full(len(values), np.inf)
