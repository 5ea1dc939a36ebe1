"""Models for the export tests, and what every export must do with them."""

from dataclasses import replace
from functools import cache

import numpy as np
from scipy.special import softmax

import epsformer
from epsformer.model.certificate import Certificate
from epsformer.model.data import ModelData, Stage
from epsformer.model.weights import Weights, shapes
from epsformer.problem import Problem
from epsformer.runtime import reference

RANDOM = {  # tokens, features, outputs, width, depth, the blocks that attend, and more
    "dense": (3, 2, 3, 5, 4, [0, 2, 3]),
    "one number": (1, 1, 1, 1, 3, [1]),
    "no attention": (2, 1, 1, 3, 2, []),
    "no blocks": (2, 2, 1, 2, 0, []),
    "wide": (3, 2, 2, 7, 2, [0, 1], dict(heads=3, head_size=5, units=9)),
    "one head": (4, 1, 1, 9, 2, [1], dict(heads=1, head_size=2, units=1)),
    "uniform": (3, 1, 2, 4, 2, [0], dict(heads=2, head_size=3, uniform=True)),
    "lengths": (6, 2, 1, 4, 2, [0, 1], dict(head_size=2, shorter=range(2, 6, 2))),
    "causal": (5, 2, 2, 5, 3, [0, 2], dict(heads=3, head_size=2, causal=True, shorter=range(1, 5))),
    "causal uniform": (3, 1, 1, 3, 1, [0], dict(head_size=2, causal=True, uniform=True)),
}

ROWS = np.random.default_rng(1).normal(size=(2, 6, 3, 2))  # the inputs and outputs of a table


def causal_attention(x):
    seen = np.tri(x.shape[1], dtype=bool)
    return softmax(np.where(seen, x @ x.swapaxes(1, 2), -np.inf), axis=2) @ x


COMPILED = {  # f, compile's arguments, and the same function in plain NumPy
    "softmax": ("exp(x)/sum(exp(x))", dict(tokens=3, eps=1e-7), lambda x: softmax(x, axis=1)),
    "sharp heads": (
        "x[0] * max(x, axis=0)",
        dict(tokens=3, features=2, eps=1e-8),
        lambda x: x[:, :1] * x.max(axis=1, keepdims=True) + 0 * x,
    ),
    "float32": (
        "x*mean(x) + max(x)",
        dict(tokens=5, eps=1e-3, dtype="float32"),
        lambda x: x * x.mean(axis=1, keepdims=True) + x.max(axis=1, keepdims=True),
    ),
    "attention": (
        "softmax(x @ x.T, axis=1) @ x * x",
        dict(tokens=4, features=3, eps=1e-6, architecture="wide"),
        lambda x: softmax(x @ x.swapaxes(1, 2), axis=2) @ x * x,
    ),
    "sort": (
        "sort(x, axis=0)[::-1]",
        dict(tokens=5, eps=1e-9, architecture="wide"),
        lambda x: np.sort(x, axis=1)[:, ::-1],
    ),
    "causal heads": (
        "w = tril(exp(x @ x.T)); cumsum(x, axis=0) + w @ x / sum(w, axis=1, keepdims=True)",
        dict(tokens=range(1, 7), eps=1e-9, architecture="wide", causal=True),
        lambda x: np.cumsum(x, axis=1) + causal_attention(x),
    ),
    "compact": (
        "x*mean(x)",
        dict(tokens=3, mesh=3, method="compact"),
        lambda x: x * x.mean(axis=1, keepdims=True),
    ),
    "compact with positions": (
        "x*x[0]",
        dict(tokens=2, mesh=4, method="compact"),
        lambda x: x * x[:, :1],
    ),
    "table": (epsformer.Table(*ROWS), dict(eps=1e-9), lambda x: ROWS[1]),
}

NAMES = [*RANDOM, *COMPILED]


@cache
def model(name):
    if name in RANDOM:
        return epsformer.Model(random_data(*RANDOM[name]))
    f, options, _ = COMPILED[name]
    return epsformer.compile(f, **options, **({} if name == "table" else {"domain": (-1, 1)}))


def random_data(tokens, features, outputs, width, depth, attends, more=None):
    rng, more = np.random.default_rng(0), more or {}
    heads, causal = more.get("heads", 2), more.get("causal", False)
    channels = heads * more.get("head_size", 1)
    sizes = shapes(tokens, width, depth, len(attends), channels, more.get("units", 4))
    arrays = {field: rng.normal(size=shape) / 2 for field, shape in sizes.items()}
    arrays["w_k"] *= not more.get("uniform")
    corner = np.ones((tokens, features))
    return ModelData(
        problem=Problem(
            method="circuit",
            tokens=tokens,
            features=features,
            outputs=outputs,
            lo=-corner,
            hi=corner,
            norm="sup",
            positions=True,
            causal=causal,
            shorter=more.get("shorter", range(0)),
        ),
        weights=Weights(
            **arrays | {"attn_block": np.array(attends, np.int64)}, heads=heads, causal=causal
        ),
        certificate=Certificate(
            bound=1.0, norm="sup", basis="sampled", arithmetic="float64", terms={}, region="a box"
        ),
        stages=(Stage("random", 0, depth, "nothing"),),
    )


def with_weights(data, **arrays):
    return replace(data, weights=replace(data.weights, **arrays))


def zeros(data, dtype):
    """Zeros in place of each array of floats."""
    fields = set(shapes(0, 0, 0, 0)) - {"attn_block"}
    return {field: np.zeros_like(getattr(data.weights, field), dtype) for field in fields}


def inputs(name):
    """Random points, corners and ties, in the model's type."""
    if name == "table":
        return ROWS[0]
    built = model(name)
    rng, shape = np.random.default_rng(2), (20, built.tokens, built.features)
    uniform = rng.uniform(-1, 1, shape)
    x = np.r_[uniform, rng.choice([-1, 1], shape), uniform[:, :1].repeat(built.tokens, axis=1)]
    return x.astype(built.weights.pos.dtype)


def assert_every_length(name, run):
    """``run`` gives the model's outputs at each of its lengths."""
    built = model(name)
    for length in built.lengths:
        x = inputs(name)[:, :length]
        np.testing.assert_allclose(
            run(x), reference.forward(built.weights, x, built.outputs), atol=1e-10
        )


def sharp_causal(dtype):
    """A causal model whose scores are 1e18 times the keys, and whose values are huge too."""
    data = random_data(4, 1, 1, 2, 1, [0], dict(causal=True))
    arrays = zeros(data, dtype)
    arrays["b_q"][0, 0] = 1e18
    arrays["w_k"][0, 0, 0] = arrays["w_v"][0, 0, 0] = arrays["w_o"][0, 0, 0] = 1
    data = replace(data, certificate=replace(data.certificate, arithmetic=dtype))
    x = np.array([[-1, 0, -0.5, 1e19], [0, 1e19, 1, 2]], dtype)[..., None]
    return with_weights(data, **arrays), x, x + np.maximum.accumulate(x, axis=1)


def assert_faithful(name, y):
    """``y``, an export's output at ``inputs(name)``, is the model's and is within its bound."""
    built, x = model(name), inputs(name)
    expected = reference.forward(built.weights, x, built.outputs)
    assert (y.shape, y.dtype) == (expected.shape, expected.dtype)
    certificate = built.certificate
    if name in COMPILED:
        bound = certificate.bound if certificate.norm == "sup" else certificate.interior_error
        assert np.abs(y - COMPILED[name][2](x.astype(np.float64))).max() <= bound
    if name in RANDOM or built.method == "compact":
        np.testing.assert_allclose(y, expected, rtol=0, atol=1e-12 * max(1, np.abs(y).max()))
