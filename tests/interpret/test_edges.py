"""The circuit is exactly the edges that matter, by path patching in a plain forward pass."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import epsformer
from epsformer import CheckError, EpsformerError
from epsformer.check import wiring
from epsformer.interpret import circuit
from tests.interpret import models
from tests.interpret.patching import Network

STORED = Path(__file__).parents[1] / "stored" / "format-1"
MOST_TRIED = 30  # edges of one circuit, each of which takes a forward pass

MODELS = {
    **{name: lambda name=name: models.gallery(name) for name in models.TOKENS + models.NUMBERS},
    **{f"{n} disguised": lambda n=n: models.gallery(n).disguise(1) for n in models.TOKENS},
    "gravity": lambda: models.gallery("gravity", tokens=3, eps=1e-2),
    "regression": lambda: models.gallery("regression", tokens=3, eps=1e-1),
    "wide standardise": lambda: models.gallery("standardise", architecture="wide"),
    "causal": lambda: models.formula("cumsum(x*x, axis=0)", "wide", causal=True),
    "format 1": lambda: epsformer.load(STORED / "circuit-positions.safetensors"),
    "fit": lambda: epsformer.compile(
        lambda x: np.vectorize(np.tanh)(x), tokens=1, domain=(-1, 1), eps=1e-3, method="fit"
    ),
}


@pytest.mark.parametrize("name", MODELS)
def test_the_edges_outside_change_nothing_and_each_one_inside_matters(name):
    model, rng = MODELS[name](), np.random.default_rng(0)
    found, network = model.circuit(), Network(model)
    x, other = (models.inputs(model, rng, 16 if model.tokens <= 16 else 3) for _ in range(2))
    clean, resampled = network.run(x), network.run(other)
    disturbed = [network.disturbed(clean, rng, size) for size in (1, 1e5)]
    nothing = 1e-11 * np.abs(clean["logits"]).max()

    def change(corrupt, edges):
        return np.abs(network.run(x, corrupt, edges)["logits"] - clean["logits"]).max()

    every = set(found.all_edges())
    outside = every - found.edges
    assert found.fixed <= found.edges <= every
    assert change(resampled, outside | found.fixed) <= nothing
    assert change(disturbed[0], outside) <= nothing
    for edge in rng.permutation(sorted(found.edges))[:MOST_TRIED].tolist():
        assert any(change(corrupt, [edge]) > 100 * nothing for corrupt in disturbed), edge
        if model.vocab is not None and edge not in found.fixed:
            assert change(resampled, [edge]) > 1, edge


def test_induction_is_the_circuit_of_the_literature():
    found = models.gallery("induction").circuit()
    assert found.nodes == ("input", "a0.h0", "a1.h0", "logits")
    assert found.edges - found.fixed == {
        *("input->a0.h0<v>", "a0.h0->a1.h0<k>"),
        *("input->a1.h0<q>", "input->a1.h0<v>", "a1.h0->logits"),
    }
    assert {"input->a0.h0<q>", "input->a0.h0<k>"} <= found.fixed


@pytest.mark.parametrize("dtype", ["float64", "float32"])
def test_a_disguise_moves_the_heads_and_keeps_the_circuit(dtype):
    plain = models.gallery("induction", dtype=dtype)
    for seed in range(4):
        hidden = plain.disguise(seed).disguise(seed + 1).circuit()
        edges = plain.circuit().edges
        for name in ("previous", "induction"):
            [old], [new] = (c.variables[name].components for c in (plain.circuit(), hidden))
            edges = {edge.replace(old, new) for edge in edges}
        assert hidden.edges == edges


@pytest.mark.parametrize("name", ["induction", "standardise"])
def test_labels_make_no_difference_and_spoiled_weights_have_no_circuit(name):
    model = models.gallery(name)
    bare = circuit(replace(model.data, labels=(), stages=()))
    assert bare.edges == model.circuit().edges
    assert list(bare.variables) == list(model.circuit().variables)
    with pytest.raises(CheckError):
        circuit(replace(model.data, weights=replace(model.weights, w_o=0 * model.weights.w_o)))


def test_the_identity_has_one_edge():
    found = models.formula("x").circuit()
    assert (found.edges, found.nodes) == ({"input->logits"}, ("input", "logits"))


@pytest.mark.parametrize("name", ["compact", "proof"])
def test_a_look_up_has_no_circuit(name):
    with pytest.raises(EpsformerError, match="has no circuit"):
        epsformer.load(STORED / f"{name}.safetensors").circuit()


def test_too_many_edges_are_refused_and_the_variables_remain(monkeypatch):
    monkeypatch.setattr(wiring, "MAX_EDGES", 10)
    found = circuit(models.gallery("standardise").data)
    with pytest.raises(EpsformerError, match="more than 10 edges"):
        len(found.edges)
    assert "c" in found.variables
