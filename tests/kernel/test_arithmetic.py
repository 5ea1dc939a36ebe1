"""What the certificates assume of a runtime's arithmetic."""

from dataclasses import replace

import mpmath
import numpy as np
import pytest

from epsformer.runtime import reference
from epsformer.runtime.kernel import Kernel
from tests.kernel.cases import random_weights

pytestmark = pytest.mark.parametrize("dtype", [np.float64, np.float32])


def blank(dtype, tokens=1, width=1, depth=1, attention=0):
    return random_weights(tokens, width, depth, attention, 0.0, dtype)


def one_head(dtype, tokens, shared):
    """Rows: query, key, value, result. A shared head has the query 1."""
    weights = blank(dtype, tokens, 4, 1, 1)
    weights.w_q[0, 1, 0], weights.b_q[0, 1] = (0, 1) if shared else (1, 0)
    weights.w_k[0, 1, 1] = weights.w_v[0, 1, 2] = weights.w_o[0, 1, 3] = 1
    return weights


def test_the_stream_is_rounded_after_each_block(dtype):
    weights = blank(dtype, depth=2)
    weights.b_2[:, 0] = np.array([1.5, -1.5]) / np.finfo(dtype).eps
    x = np.array([0.3, 0.7, -2.4, 41.5], dtype).reshape(-1, 1, 1)
    assert Kernel(weights)(x, 1).ravel().tolist() == [0, 1, -2, 42]


def test_units_read_the_stream_from_before_the_block(dtype):
    weights = blank(dtype, width=2)
    weights.w_1[0, :2] = np.eye(2)
    weights.w_2[0, :, :2] = [[-1, 1], [1, -1]]
    assert Kernel(weights)(np.array([[[3.0, 5.0]]]), 2).tolist() == [[[5, 3]]]


def test_subnormal_numbers_survive(dtype):
    weights = blank(dtype)
    weights.w_1[0, 0, 0], weights.w_2[0, 0, 0] = 0.5, 0.5
    tiny = np.finfo(dtype).smallest_subnormal
    assert Kernel(weights)(np.full((1, 1, 1), 8 * tiny), 1).item() == 10 * tiny


def test_exp_is_within_two_ulp(dtype):
    numba = pytest.importorskip("numba")
    from epsformer.runtime.kernel.native.exp import exp
    from epsformer.runtime.kernel.native.lanes import lane_count, load, store
    from epsformer.runtime.kernel.native.memory import address

    @numba.njit
    def apply(values):
        pointer = address(values)
        for i in range(0, len(values), lane_count(pointer)):
            store(pointer, i, exp(load(pointer, i)))

    rng, info = np.random.default_rng(0), np.finfo(dtype)
    lowest = float(np.log(info.smallest_subnormal)) - 2
    special = [0, -0.0, -info.smallest_subnormal, -info.max, -np.inf, np.nan]
    halves = -np.log(2) * (rng.integers(0, int(-lowest), 1002) + 0.5)  # where the series is worst
    x = np.concatenate(
        [special, halves, rng.uniform(lowest, 0, 1024), -(2.0 ** rng.uniform(-60, 2, 1024))]
    ).astype(dtype)
    y = x.copy()
    apply(y)
    np.testing.assert_array_equal(y[: len(special)], [1, 1, 1, 0, 0, np.nan])
    with mpmath.workprec(120):
        for argument, value in zip(x[len(special) :], y[len(special) :], strict=True):
            true = mpmath.exp(float(argument))
            assert abs(float(value) - true) <= 2 * float(np.spacing(dtype(float(true))))


@pytest.mark.parametrize("shared", [False, True])
@pytest.mark.parametrize("scale", [1e9, 1e15])
def test_huge_scores_pick_exactly_the_top_token(dtype, shared, scale):
    x = np.random.default_rng(0).uniform(-1, 1, (40, 11, 3)).astype(dtype)
    x[..., :2] *= dtype(scale)
    query = np.ones_like(x[..., 0]) if shared else x[..., 0]
    top = (query[:, :, None] * x[:, None, :, 1]).argmax(axis=2)
    y = Kernel(one_head(dtype, 11, shared))(x, 4)
    np.testing.assert_array_equal(y[..., 3], np.take_along_axis(x[..., 2], top, axis=1))


@pytest.mark.parametrize("shared", [False, True])
def test_tied_scores_share_equally(dtype, shared):
    x = np.array([[[3e9, 7e9, 1], [3e9, 7e9, 4], [3e9, -7e9, 100]]], dtype)
    assert Kernel(one_head(dtype, 3, shared))(x, 4)[..., 3].tolist() == [[2.5, 2.5, 2.5]]


@pytest.mark.parametrize("keyed", [False, True])
def test_heads_with_one_query_scale_to_many_tokens(dtype, keyed):
    tokens = 100_000  # 10^10 scores, if each query were taken by itself
    weights = one_head(dtype, tokens, shared=True)
    weights = replace(weights, w_k=weights.w_k * dtype(keyed))
    x = np.random.default_rng(0).uniform(0, 1, (2, tokens, 3)).astype(dtype)
    shares = np.exp(keyed * x[..., 1].astype(float))
    expected = (shares * x[..., 2]).sum(axis=1, keepdims=True) / shares.sum(axis=1, keepdims=True)
    error = np.abs(Kernel(weights)(x, 4)[..., 3] - expected).max()
    assert error < 1000 * np.finfo(dtype).eps


def test_a_nan_spreads_through_its_own_sample_only(dtype):
    weights = random_weights(dtype=dtype)
    x = np.ones((9, weights.tokens, 1), dtype)
    x[4, 2] = np.nan
    spoilt = np.isnan(Kernel(weights)(x, 2))
    np.testing.assert_array_equal(spoilt, np.isnan(reference.forward(weights, x, 2)))
    assert spoilt.all(axis=(1, 2)).tolist() == [sample == 4 for sample in range(9)]
