"""Seeded weights that reach every path of the kernel."""

from dataclasses import replace

import numpy as np

from epsformer.model.weights import Weights, shapes


def random_weights(
    tokens=5, width=3, depth=6, attention=3, density=1.0, dtype="float64", seed=0, sizes=(2, 1, 4)
):
    heads, size, units = sizes
    rng = np.random.default_rng(seed)
    scale = 0.7 / np.sqrt(max(1, width * density))
    arrays = {
        field: (rng.normal(0, scale, shape) * (rng.random(shape) < density)).astype(dtype)
        for field, shape in shapes(tokens, width, depth, attention, heads * size, units).items()
    }
    arrays["attn_block"] = np.sort(rng.choice(depth, attention, replace=False)).astype(np.int64)
    arrays["w_2"] *= min(1, 2 / np.sqrt(units))
    return Weights(**arrays, heads=heads)


def wide(dtype, tokens=11, width=9, density=1.0, sizes=(3, 5, 14), seed=0):
    return random_weights(tokens, width, 3, 2, density, dtype, seed, sizes)


def grouped(dtype):
    """Units that share a few forms up to sign, and write to up to five rows."""
    weights, rng = wide(dtype, density=0.3, sizes=(1, 2, 301)), np.random.default_rng(2)
    for block in range(weights.depth):
        forms = weights.w_1[block, :4].copy()
        patterns = np.arange(weights.width) < np.array([[1], [2], [3], [4], [5], [0]])
        signs = rng.choice([-1, 1], (weights.units, 1))
        weights.w_1[block] = forms[rng.integers(0, 4, weights.units)] * signs
        rows = np.roll(patterns, block, axis=1)[rng.integers(0, 6 - block, weights.units)]
        weights.w_2[block] = (rng.normal(0, 0.05, rows.shape) * rows).T
    return weights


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
CASES |= {
    "any sizes": wide,
    "any sizes, sparse": lambda dtype: wide(dtype, width=20, density=0.1),
    "any sizes, all zero": lambda dtype: wide(dtype, density=0),
    "any sizes, no keys": lambda dtype: zeroed(wide(dtype), "w_k"),
    "any sizes, one query for all": lambda dtype: zeroed(wide(dtype), "w_q"),
    "any sizes, long": lambda dtype: wide(dtype, 270, 3, sizes=(1, 2, 5)),
    "one head and one unit": lambda dtype: wide(dtype, sizes=(1, 1, 1)),
    "groups of units": grouped,
}
CASES |= {
    f"{name}, causal": lambda dtype, name=name: replace(CASES[name](dtype), causal=True)
    for name in CASES
    if name.startswith("any") or name in ("dense", "sparse", "one token", "one query for all")
}
