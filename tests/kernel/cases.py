"""Seeded weights that reach every path of the kernel."""

from dataclasses import replace

import numpy as np

from epsformer.model.weights import Weights, shapes


def random_weights(tokens=5, width=3, depth=6, attention=3, density=1.0, dtype="float64", seed=0):
    rng = np.random.default_rng(seed)
    scale = 0.7 / np.sqrt(max(1, width * density))
    arrays = {
        field: (rng.normal(0, scale, shape) * (rng.random(shape) < density)).astype(dtype)
        for field, shape in shapes(tokens, width, depth, attention).items()
    }
    arrays["attn_block"] = np.sort(rng.choice(depth, attention, replace=False)).astype(np.int64)
    return Weights(**arrays)


def zeroed(weights, *fields):
    return replace(weights, **{field: np.zeros_like(getattr(weights, field)) for field in fields})


def random_input(weights, batch, features=None, seed=1):
    shape = (batch, weights.tokens, features or weights.width)
    return np.random.default_rng(seed).uniform(-1, 1, shape).astype(weights.pos.dtype)


def ladder(codes, width=1, dtype="float64", seed=0):
    """Block i has the unit relu(z - codes[i] + 1), which sends codes[i] to a value below 0."""
    weights = random_weights(3, width, len(codes), 0, 0.0, dtype)
    values = np.random.default_rng(seed).integers(1, 1000, (len(codes), width))
    weights.w_1[:, 0, 0] = 1
    weights.b_1[:, 0] = 1 - codes
    weights.w_2[:, :, 0] = -values
    weights.w_2[:, 0, 0] -= codes
    return weights, -values


CASES = {
    "dense": lambda dtype: random_weights(dtype=dtype),
    "wide": lambda dtype: random_weights(width=37, dtype=dtype),
    "sparse": lambda dtype: random_weights(8, 12, 40, 15, 0.15, dtype),
    "half sparse": lambda dtype: random_weights(4, 6, 12, 8, 0.5, dtype),
    "all zero": lambda dtype: random_weights(density=0, dtype=dtype),
    "no blocks": lambda dtype: random_weights(depth=0, attention=0, dtype=dtype),
    "no attention": lambda dtype: random_weights(attention=0, dtype=dtype),
    "only attention": lambda dtype: zeroed(random_weights(attention=6, dtype=dtype), "w_2", "b_2"),
    "one token": lambda dtype: random_weights(tokens=1, dtype=dtype),
    "one row": lambda dtype: random_weights(width=1, dtype=dtype),
    "17 tokens": lambda dtype: random_weights(tokens=17, dtype=dtype),
    "more tokens than a strip": lambda dtype: random_weights(301, 2, 2, 1, dtype=dtype),
    "no keys": lambda dtype: zeroed(random_weights(dtype=dtype), "w_k"),
    "no queries": lambda dtype: zeroed(random_weights(dtype=dtype), "w_q", "b_q"),
    "one query for all": lambda dtype: zeroed(random_weights(11, dtype=dtype), "w_q"),
    "no values": lambda dtype: zeroed(random_weights(dtype=dtype), "w_v"),
    "constant units": lambda dtype: zeroed(random_weights(dtype=dtype), "w_1"),
}
