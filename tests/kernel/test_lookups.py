"""Jumping through a lookup gives the same bits as executing every block."""

from dataclasses import replace
from fractions import Fraction

import numpy as np
import pytest

from epsformer.runtime.kernel import Kernel, lookups
from epsformer.runtime.kernel.program import LOOKUP
from tests.kernel.cases import ladder, random_weights


def skipped_blocks(kernel):
    operations = kernel.program.operations
    return operations["count"][operations["kind"] == LOOKUP].tolist()


def one_row_blocks(dtype, depth, order, sign, seed):
    """Blocks that read row 1, with thresholds in ``order``. Returns the thresholds too."""
    rng = np.random.default_rng(seed)
    weights = random_weights(3, 3, depth, 0, 0.0, dtype)
    thresholds = order(rng.uniform(-1, 1, depth))[:, None] + rng.uniform(0, 0.02, (depth, 4))
    slopes = rng.choice([0.1, 1, 3, 0.25, 7.7], (depth, 4))
    weights.w_1[:, :, 1], weights.b_1[:] = sign * slopes, -slopes * thresholds
    weights.w_2[:] = rng.normal(0, 0.3, weights.w_2.shape) * (rng.random(weights.w_2.shape) < 0.7)
    weights.w_2[:, 1] = -sign * rng.choice([0.01, 0.1, 5], (depth, 4))
    weights.w_1[::5, 3], weights.w_2[::5, :, 3] = 1e30, 0  # unused, so it may read anything
    weights.w_1[::7, 2] = 0  # constant, and on for some
    return weights, (-weights.b_1 / slopes.astype(dtype)).ravel()


ORDERS = {"descending": lambda t: np.sort(t)[::-1], "ascending": np.sort, "shuffled": lambda t: t}


@pytest.mark.parametrize("dtype", ["float64", "float32"])
@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize("depth", [lookups.SHORTEST, 64, 65, 300])
@pytest.mark.parametrize("order", ORDERS)
@pytest.mark.parametrize("tokens", [1, 3, 601])
def test_skipping_changes_no_bit(tokens, order, depth, sign, dtype, monkeypatch):
    weights, knots = one_row_blocks(dtype, depth, ORDERS[order], sign, seed=depth)
    near = np.stack([knots, np.nextafter(knots, 9), np.nextafter(knots, -9)], axis=1)
    values = np.concatenate([[-50, 0, 50], near.ravel()])
    weights = replace(weights, pos=np.zeros((tokens, 3), dtype))
    x = np.zeros((len(values) // tokens + 1, tokens, 2), dtype)
    x[:, :, 1] = sign * np.resize(values, x.shape[:2])
    skipping = Kernel(weights)
    monkeypatch.setattr(lookups, "SHORTEST", depth + 1)
    plain = Kernel(weights)
    assert (skipped_blocks(skipping), skipped_blocks(plain)) == ([depth], [])
    assert np.isfinite(plain(x, 3)).all()
    assert skipping(x, 3).tobytes() == plain(x, 3).tobytes()
    if tokens == 1:  # the first token of a call always searches; later ones may run every block
        alone = np.concatenate([skipping(sample[None], 3) for sample in x])
        assert alone.tobytes() == plain(x, 3).tobytes()


def test_a_long_lookup_returns_every_entry():
    codes = np.arange(100_000, 0, -1.0)
    weights, values = ladder(codes, width=2)
    kernel = Kernel(weights)
    assert skipped_blocks(kernel) == [len(codes)]
    y = kernel(codes[:-1].reshape(-1, 3, 1), 2)
    np.testing.assert_array_equal(y.reshape(-1, 2), values[:-1])
    outside = np.array([[[0.0], [-1e308], [np.nan]]])
    np.testing.assert_array_equal(kernel(outside, 1), outside)


def spoil_bias(weights):
    weights.b_2[40, 1] = 1


def spoil_row(weights):
    weights.w_1[40, 0, 1] = 1


def spoil_sign(weights):
    weights.w_1[40, 1, 0] = -1
    weights.w_2[40, 1, 1] = 1


def spoil_head(weights):
    weights.w_v[0, 0, 0] = weights.w_o[0, 0, 1] = 1


@pytest.mark.parametrize("spoil", [spoil_bias, spoil_row, spoil_sign, spoil_head])
def test_a_block_that_may_act_on_waiting_tokens_splits_the_run(spoil):
    blocks, _ = ladder(np.arange(100, 0, -1.0), width=2)
    weights = random_weights(3, 2, 100, 1, 0.0)
    weights.attn_block[0] = 40
    weights.w_1[:], weights.b_1[:], weights.w_2[:] = blocks.w_1, blocks.b_1, blocks.w_2
    assert skipped_blocks(Kernel(weights)) == [100]
    spoil(weights)
    assert skipped_blocks(Kernel(weights)) == [40, 59]


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_thresholds_are_never_too_high(dtype):
    rng, info = np.random.default_rng(0), np.finfo(dtype)

    def anywhere():
        fraction = np.where(rng.random(3000) < 0.5, 0.5, rng.uniform(0.5, 0.99, 3000))
        return np.ldexp(fraction, rng.integers(info.minexp - 10, info.maxexp, 3000)).astype(dtype)

    slopes, biases = anywhere(), anywhere() * rng.choice([-1, 1], 3000).astype(dtype)
    thresholds = lookups.unit_thresholds(slopes, biases)
    for w, b, t in zip(slopes.tolist(), biases.tolist(), thresholds.tolist(), strict=True):
        assert t == -np.inf or Fraction(w) * Fraction(t) + Fraction(b) <= 0
