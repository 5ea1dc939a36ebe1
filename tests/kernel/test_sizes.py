"""Every runtime on any sizes, masks and lengths."""

import tracemalloc
from dataclasses import replace

import gmpy2
import numpy as np
import pytest

from epsformer.errors import EpsformerError
from epsformer.runtime import multiprecision, reference, scalar
from epsformer.runtime.cached import Decoder
from epsformer.runtime.kernel import Kernel
from tests.kernel.cases import CASES, random_input, random_weights, wide, zeroed


def in_mpfr(weights):
    def forward(x, outputs):
        with gmpy2.context(precision=80):
            return scalar.forward(weights, x, outputs, multiprecision._RULES)

    return forward


RUNTIMES = {"kernel": Kernel, "BLAS": lambda w: Decoder(w).forward, "multiprecision": in_mpfr}
SHORT = [name for name in CASES if "long" not in name and "strip" not in name]
CAUSAL = [name for name in CASES if name.endswith("causal")]


def assert_close(y, expected):
    assert y.shape == expected.shape
    tolerance = 300 * np.finfo(expected.dtype).eps * np.abs(expected).max()
    assert np.abs(y - expected).max() <= tolerance


@pytest.mark.parametrize("runtime", RUNTIMES)
@pytest.mark.parametrize("name", SHORT)
def test_any_length_matches_the_reference_pass(name, runtime):
    weights = CASES[name]("float64")
    forward, x = RUNTIMES[runtime](weights), random_input(weights, 2)
    for n in {1, (weights.tokens + 1) // 2, weights.tokens}:
        expected = reference.forward(weights, x[:, :n], weights.width)
        assert_close(forward(x[:, :n], weights.width), expected)


@pytest.mark.parametrize("seed", range(40))
def test_random_architectures_match_the_reference_pass(seed):
    rng = np.random.default_rng(seed)
    tokens, width, *sizes = (int(rng.integers(1, top)) for top in (40, 30, 5, 10, 40))
    dtype, density = ["float64", "float32"][seed % 2], rng.choice([0.005, 0.05, 0.3, 1])
    weights = replace(wide(dtype, tokens, width, density, sizes, seed), causal=seed % 4 < 2)
    x = random_input(weights, 30)[:, : rng.integers(1, tokens + 1)]
    for runtime in ("kernel", "BLAS"):
        assert_close(RUNTIMES[runtime](weights)(x, width), reference.forward(weights, x, width))


@pytest.mark.parametrize("dtype", ["float64", "float32"])
@pytest.mark.parametrize("runtime", ["kernel", "BLAS"])
@pytest.mark.parametrize("name", CAUSAL)
def test_a_later_token_changes_no_bit(name, runtime, dtype):
    weights = CASES[name](dtype)
    forward, x = RUNTIMES[runtime](weights), random_input(weights, 3)
    y = forward(x, weights.width)
    for n in range(1, weights.tokens, 1 + weights.tokens // 12):
        other = x.copy()
        other[:, n:] = np.array([7, np.inf, np.nan])[:, None, None]
        assert forward(other, weights.width)[:, :n].tobytes() == y[:, :n].tobytes()
        assert forward(x[:, :n], weights.width).tobytes() == y[:, :n].tobytes()


def test_a_later_token_changes_no_bit_in_multiprecision():
    weights = CASES["any sizes, causal"]("float64")
    forward, x = in_mpfr(weights), random_input(weights, 1)
    assert forward(x[:, :4], 9).tobytes() == forward(x, 9)[:, :4].tobytes()


@pytest.mark.parametrize("runtime", RUNTIMES)
@pytest.mark.parametrize("causal", [False, True])
@pytest.mark.parametrize("dtype", ["float64", "float32"])
def test_scores_of_1e18_pick_exactly_the_top_token(runtime, causal, dtype):
    weights = replace(random_weights(21, 6, 1, 1, 0.0, dtype, sizes=(1, 2, 1)), causal=causal)
    weights.w_q[0, :, :2] = weights.w_k[0, :, 2:4] = 1e9 * np.eye(2)
    weights.w_v[0, 0, 4] = weights.w_o[0, 0, 5] = 1
    x = random_input(weights, 4, 5)
    scores = x[..., :2].astype(float) @ x[..., 2:4].swapaxes(1, 2)
    top = np.where(np.tri(21, dtype=bool) | (not causal), scores, -np.inf).argmax(axis=2)
    y = RUNTIMES[runtime](weights)(x, 6)
    np.testing.assert_array_equal(y[..., 5], np.take_along_axis(x[..., 4], top, axis=1))


@pytest.mark.parametrize(
    ("size", "width", "keyed"), [(4, 8, True), (1000, 12, True), (1000, 12, False)]
)
def test_a_thousand_tokens_take_little_memory(size, width, keyed):
    weights = random_weights(1024, width, 1, 1, sizes=(1, size, 8))
    weights = weights if keyed else zeroed(weights, "w_k")
    x, kernel = random_input(weights, 1), Kernel(weights)
    kernel(x[:, :1], 1)
    tracemalloc.start()
    y = kernel(x, width)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 50e6
    assert_close(y, reference.forward(weights, x, width))


def test_the_kernel_gives_large_dense_weights_to_blas():
    dense, sparse = (wide("float64", 20, 500, density, (2, 250, 600)) for density in (1, 0.02))
    assert isinstance(Kernel(dense).program, Decoder)
    assert not isinstance(Kernel(sparse).program, Decoder)
    x = random_input(dense, 3)
    assert_close(Kernel(dense)(x, 500), reference.forward(dense, x, 500))


@pytest.mark.parametrize("dtype", ["float64", "float32"])
@pytest.mark.parametrize("name", CAUSAL)
def test_cached_tokens_match_the_reference_pass(name, dtype):
    weights = CASES[name](dtype)
    decoder, x = Decoder(weights), random_input(weights, 2)
    caches = [decoder.start(), decoder.start()]
    cuts = [weights.tokens // 2, *range(weights.tokens // 2 + 1, weights.tokens)]
    pieces = [
        [decoder.extend(cache, tokens) for cache, tokens in zip(caches, piece, strict=True)]
        for piece in np.split(x, cuts, axis=1)
        if piece.size
    ]
    assert_close(np.concatenate(pieces, axis=1), reference.forward(weights, x, weights.width))
    with pytest.raises(EpsformerError, match=f"at most {weights.tokens} tokens"):
        decoder.extend(caches[0], x[0, :1])


def test_only_a_causal_model_has_a_cache():
    with pytest.raises(EpsformerError, match="causal"):
        Decoder(wide("float64")).start()
