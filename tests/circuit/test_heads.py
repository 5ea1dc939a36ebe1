"""Attention compiles to attention: real heads, causal masks, and ranges of lengths."""

import numpy as np
import pytest

import epsformer
from epsformer.runtime import reference
from tests.circuit import attending
from tests.circuit.attending import CAUSAL, LINEAR, UNMASKED
from tests.circuit.cases import GRAVITY, STANDARDISE
from tests.circuit.oracle import term_by_term


def build(f, tokens, features=1, architecture="wide", eps=1e-6, **more):
    request = {"tokens": tokens, "features": features, "domain": (-1, 1), "eps": eps}
    return epsformer.compile(f, **request, architecture=architecture, **more)


def check(model, f):
    """At corners, ties and seeded points of every length, by two forward passes."""
    rng = np.random.default_rng(0)
    for n in model.lengths:
        shape = (3, n, model.features)
        x = np.concatenate([rng.uniform(-1, 1, shape), rng.integers(-1, 2, shape)])
        x = x.astype(model.weights.pos.dtype)
        wanted = np.array([f(sample) for sample in x.astype(float)])
        runs = [model(x, "reference")]
        runs += [term_by_term(model.weights, x, model.outputs, x.dtype)] * (n < 20)
        assert np.abs(np.array(runs) - wanted).max() <= model.certificate.bound + 1e-14
    assert epsformer.verify(model).bound <= model.certificate.bound


@pytest.mark.parametrize("tokens", [4, 9, range(1, 7)], ids=str)
@pytest.mark.parametrize("name", UNMASKED)
def test_attention_is_a_head_however_it_is_written(name, tokens):
    f, blocks = UNMASKED[name]
    model = build(f, tokens, 4)
    assert model.depth <= blocks and model.weights.w_k.any() and not model.weights.pos.any()
    check(model, f)


@pytest.mark.parametrize("causal", [True, False])
@pytest.mark.parametrize("name", CAUSAL)
def test_a_causal_function_serves_every_length(name, causal):
    f, blocks = CAUSAL[name]
    model = build(f, range(1, 7), 4, causal=causal)
    assert model.depth <= blocks and model.causal == causal and model.lengths == range(1, 7)
    check(model, f)


@pytest.mark.parametrize("name", [name for name in CAUSAL if "minus a lot" not in name])
def test_a_later_token_never_changes_a_narrow_causal_stream(name):
    f = CAUSAL[name][0]
    model = build(
        f, range(1, 4), 4 if name == "linear attention" else 1, "narrow", 1e-2, causal=True
    )
    check(model, f)
    x = np.random.default_rng(0).uniform(-1, 1, (2, 3, model.features))
    x[1, :2] = x[0, :2]
    for z in reference.states(model.weights, x):
        np.testing.assert_array_equal(z[0, :2], z[1, :2])


@pytest.mark.parametrize(("architecture", "tokens"), [("wide", 40), ("wide", 4), ("narrow", 8)])
@pytest.mark.parametrize("name", LINEAR)
def test_a_linear_map_is_exact(name, architecture, tokens):
    f, blocks = LINEAR[name]
    model = build(f, tokens, 1, architecture)
    assert model.depth <= (blocks if architecture == "wide" else 8)
    assert model.certificate.bound < 1e-10
    check(model, f)


@pytest.mark.parametrize("name", ["softmax", "distance"])
def test_a_head_in_float32(name):
    check(build(UNMASKED[name][0], 16, 2, eps=1e-3, dtype="float32"), UNMASKED[name][0])


def test_a_gather_in_float32():
    check(build(LINEAR["roll"][0], 128, eps=1e-4, dtype="float32"), LINEAR["roll"][0])


@pytest.mark.parametrize("tokens", [3, 17, 64])
def test_sorting_is_one_sharp_head_and_right_at_ties(tokens):
    def f(x):
        return np.concatenate([np.sort(x, axis=0), np.median(x) + 0 * x], axis=1)

    model = build(f, tokens)
    assert model.depth <= 5 and model.certificate.bound < 1e-8
    check(model, f)


def test_a_narrow_model_uses_a_head_where_size_one_is_enough():
    assert build("softmax(x @ x.T, axis=1) @ x", 128, 1, "narrow").depth <= 3
    assert build("w = exp(6*x); sum(w*x)/sum(w)", 3, 1, "narrow", 1e-9).depth <= 3
    larger = build(UNMASKED["softmax"][0], 2, 2, "narrow", 1e-2)
    assert not larger.weights.w_q.any()
    check(larger, UNMASKED["softmax"][0])


def test_a_descent_takes_one_product_a_step():
    model = build(attending.descent, 32, 3)
    assert model.depth <= 48
    check(model, attending.descent)


def test_other_pair_functions_use_every_head():
    model = build(GRAVITY, 6, 2, epsformer.Architecture(3, 2, 256), 0.05)
    assert model.weights.w_v[0].any(axis=1).all() and len(model.weights.attn_block) == 2


def test_heads_that_leave_out_different_faint_tokens_do_not_cancel():
    """The difference is 8.7e11 at some inputs, and both heads give the same."""
    formula = (
        "w = exp(x*x.T - 410*(1 - eye(3))); u = w*[[1, 1, 0], [0, 1, 1], [1, 0, 1]]; "
        "1e190*sum(w/sum(w, axis=1)[:, None]*x.T - u/sum(u, axis=1)[:, None]*x.T, axis=1)"
    )
    with pytest.raises(epsformer.EpsformerError, match="rounding floor"):
        build(formula, 3)


@pytest.mark.parametrize("architecture", ["narrow", "wide"])
@pytest.mark.parametrize(
    "f", [lambda x: x @ x.T @ x / len(x), lambda x: ((x - x.T) ** 2).mean(axis=1, keepdims=True)]
)
def test_a_mean_of_a_polynomial_in_two_tokens_serves_every_length(f, architecture):
    check(build(f, range(1, 6), 1, architecture, 1e-3), f)


def test_means_and_extremes_serve_every_length():
    def f(x):
        c = x - x.mean()
        return c / np.sqrt((c * c).mean() + 0.1) + x.max() - x.sum() / len(x)

    check(build(f, range(1, 9), eps=1e-3), f)


@pytest.mark.parametrize(
    ("formula", "part"),
    [
        (STANDARDISE, r"mean\(x\)"),
        ("cumsum(x, axis=0) + x[::-1]", r"x\[\[3, 2, 1, 0\]\]"),
        ("x + x[1]", r"x\[1\]"),
        ("softmax(x @ x.T, axis=1) @ x", "softmax"),
        ("triu(ones((4, 4))) @ x", "@ x"),
        ("sort(x, axis=0)", "sort"),
    ],
)
@pytest.mark.parametrize("architecture", ["narrow", "wide"])
def test_a_function_that_looks_ahead_is_refused_with_the_place(formula, part, architecture):
    with pytest.raises(epsformer.EpsformerError, match=f"{part}.*looks ahead"):
        build(formula, 4, 1, architecture, causal=True)


@pytest.mark.parametrize(
    "f",
    [
        "x + sum(x)",
        "x - x[-1]",
        "x/len(x)",
        "x[::-1]",
        lambda x: x * (len(x) == 4),
        lambda x: x + (len(x) == 2),
        lambda x: np.exp(x @ x.T) @ x / np.exp(x @ x.T).mean(axis=1, keepdims=True),
        lambda x: x + (np.exp(x) * x).mean() / np.exp(x + 0 * x.T).T.sum(axis=1, keepdims=True),
    ],
)
def test_a_function_of_the_length_is_refused_over_a_range(f):
    with pytest.raises(epsformer.EpsformerError, match=r"one model cannot serve|range of lengths"):
        build(f, range(1, 5), eps=1e-3)


def test_a_length_outside_the_range_is_refused():
    model = build("cumsum(x, axis=0)", range(2, 5), causal=True)
    for n in (1, 5):
        with pytest.raises(epsformer.EpsformerError, match="certified length"):
            model(np.zeros((n, 1)))
