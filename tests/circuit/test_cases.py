"""Each named function keeps its bound, and the size targets hold."""

import numpy as np
import pytest

import epsformer
from epsformer.runtime import reference
from tests.circuit.cases import CASES, TARGETS, model
from tests.circuit.oracle import worst_error


@pytest.mark.parametrize("name", CASES)
def test_saved_weights_keep_the_bound_and_verify(name, tmp_path):
    case = CASES[name]
    model(name).save(tmp_path / "m.safetensors")
    loaded = epsformer.load(tmp_path / "m.safetensors")
    certificate = loaded.certificate
    derived = epsformer.verify(loaded)
    assert worst_error(loaded.data, case.formula) <= derived.bound <= certificate.bound <= case.eps
    assert (certificate.norm, certificate.basis) == ("sup", "proved")
    assert sum(certificate.terms.values()) == pytest.approx(certificate.bound, rel=1e-12, abs=0)


@pytest.mark.parametrize("name", TARGETS)
def test_size_targets(name):
    case, built = CASES[name], model(name)
    assert built.depth <= TARGETS[name][0]
    assert built.width <= 40
    shape = {"tokens": case.tokens, "features": case.features, "domain": case.domain}
    assert epsformer.plan(case.formula, **shape, eps=1e-6).depth == built.depth
    assert epsformer.plan(case.formula, **shape, eps=1e-9).depth <= 2.5 * built.depth


def test_depth_barely_depends_on_the_tokens():
    large = CASES["standardise"].compile(tokens=1000)
    assert large.depth <= 1.25 * model("standardise").depth
    x = np.random.default_rng(0).uniform(-1, 1, (1000, 1))
    c = x - x.mean()
    assert np.abs(large(x) - c / np.sqrt((c * c).mean() + 0.1)).max() <= large.certificate.bound


@pytest.mark.parametrize(
    "name", ["standardise", "softmax", "max of tokens", "prod of tokens", "long product"]
)
def test_reductions_use_no_positions(name):
    weights = model(name).data.weights
    assert not weights.pos.any()
    rng = np.random.default_rng(0)
    x, order = rng.uniform(-1, 1, (5, weights.tokens, 1)), rng.permutation(weights.tokens)
    moved = reference.forward(weights, x[:, order], 1)
    np.testing.assert_allclose(moved, reference.forward(weights, x, 1)[:, order], atol=1e-11)


def test_a_callable_and_its_formula_give_the_same_weights():
    def standardise(x):
        c = x - x.mean(axis=0)
        return c / np.sqrt(0.1 + (c**2).mean(axis=0))

    traced = epsformer.compile(standardise, tokens=8, domain=(-1, 1), eps=1e-6)
    for name, tensor in model("standardise").data.weights.tensors().items():
        np.testing.assert_array_equal(traced.data.weights.tensors()[name], tensor)


def test_stages_name_sub_expressions():
    names = " ".join(stage.name for stage in model("standardise").stages)
    assert all(part in names for part in ("mean(x", "sqrt(", "output"))


@pytest.mark.parametrize("name", ["standardise", "sort", "indexing", "clip"])
def test_rows_hold_what_their_labels_say(name):
    data, case = model(name).data, CASES[name]
    x = np.random.default_rng(1).uniform(*case.domain, (case.tokens, 1))
    states = list(reference.states(data.weights, x[None]))
    scope = {name: getattr(np, name) for name in ("mean", "maximum", "minimum", "sqrt")}
    scope |= {"x": x[:, 0], "relu": lambda a: np.maximum(a, 0)}
    scope |= {"c": x[:, 0] - x.mean()}
    scope |= {"is_token": lambda j: np.arange(case.tokens) == j}
    helpers = ("fold ", "part ", "scratch ", "argument ", "output ")
    final = {(label.row, label.after): label for label in data.labels}.values()
    formulas = [a for a in final if not a.name.startswith(helpers) and "<" not in a.name]
    assert len(formulas) >= 3
    for label in formulas:
        wanted = eval(label.name, scope)
        np.testing.assert_allclose(states[label.after][0, :, label.row], wanted, atol=1e-5)


def test_a_sum_of_two_thousand_terms_compiles_in_a_narrow_stream():
    knots = np.arange(2000) / 2000
    formula = " + ".join(f"abs(x - {knot})" for knot in knots)
    built = epsformer.compile(formula, tokens=1, domain=(-1, 1), eps=1e-6)
    x = np.random.default_rng(0).uniform(-1, 1, (50, 1, 1))
    assert np.abs(built(x) - np.abs(x - knots).sum(axis=2, keepdims=True)).max() <= 1e-6
    assert built.width <= 20
