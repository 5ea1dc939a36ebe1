"""Any sizes, a mask and a range of lengths: asked for, stored and run."""

import pickle
import zlib
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import epsformer
from epsformer import Architecture, EpsformerError, EpsformerWarning, Model, Table, TraceError
from epsformer.formula.evaluate import evaluate
from epsformer.formula.serialise import names_to_json
from epsformer.model.weights import Weights, shapes
from epsformer.problem.request import make_problem
from epsformer.problem.text import function_text
from tests.api.models import random_data, read, write

REQUEST = {"tokens": range(2, 7, 2), "features": 2, "domain": (-1, 1), "eps": 0.1, "causal": True}
X = np.random.default_rng(0).uniform(-1, 1, (5, 6, 2))


def by_length(x):
    return epsformer.named(x.sum(axis=0), "total") / len(x) ** 2


def opaque(x):
    return float(x[0, 0])


def ranged(f=by_length, **changes):
    """Random weights with 3 heads of size 2 and 7 units."""
    data, random = random_data(), np.random.default_rng(2)
    arrays = {k: 0.3 * random.standard_normal(s) for k, s in shapes(6, 3, 5, 2, 6, 7).items()}
    weights = Weights(**arrays | {"attn_block": np.array([0, 3])}, heads=3, causal=True)
    return Model(replace(data, problem=make_problem(f, **REQUEST | changes), weights=weights))


@pytest.fixture
def path(tmp_path):
    ranged().save(tmp_path / "m.safetensors")
    return tmp_path / "m.safetensors"


@pytest.mark.parametrize("f", [by_length, "total = sum(x, axis=0); total/len(x)**2"])
def test_sizes_and_the_function_at_every_length_survive_a_file(f, path):
    ranged(f).save(path)
    for model in (epsformer.load(path), pickle.loads(pickle.dumps(ranged(f)))):
        assert (model.architecture, model.causal) == (Architecture(3, 2, 7), True)
        assert (list(model.lengths), model.tokens) == ([2, 4, 6], 6)
        for n in model.lengths:
            assert "total" in str(names_to_json(model.data.problem.graph_at(n)))
            found = evaluate(model.data.problem.graph_at(n), X[:, :n])
            np.testing.assert_allclose(found[:, -1], [by_length(x) for x in X[:, :n]])
    saved = path.read_bytes()
    epsformer.load(path).save(path)
    assert path.read_bytes() == saved


@pytest.mark.filterwarnings("error")
def test_an_axis_that_is_short_at_one_length_gets_no_warning():
    assert len(make_problem("cumsum(x, axis=0)", **REQUEST | {"tokens": range(1, 4)}).lengths) == 3


def test_every_certified_length_runs_and_no_other():
    model = ranged()
    assert function_text(model.data.problem).endswith("as traced on 6 tokens")
    whole = model(X, runtime="reference")
    for n in (2, 4):
        np.testing.assert_allclose(model(X[:, :n]), whole[:, :n], atol=1e-12)
        np.testing.assert_allclose(model.trace(X[0, :n]).states[-1, :, :2], whole[0, :n])
    for run in (model, model.trace):
        with pytest.raises(EpsformerError, match=r"2\.\.6 in steps of 2; got \(5, 3, 2\)"):
            run(X[:, :3])


def test_a_shorter_input_has_the_first_rows_of_the_domain():
    model = ranged(domain=(0, np.arange(1.0, 7)[:, None]))
    model([[1, 1], [2, 2]])
    with pytest.warns(EpsformerWarning, match="outside the domain"):
        model([[1, 1], [2, 2.5]])


@pytest.mark.parametrize(
    ("f", "changes", "message"),
    [
        ("x", {"tokens": range(0, 4)}, "shortest number of tokens must be at least 1"),
        ("x", {"tokens": range(4, 4)}, "holds no length"),
        ("x", {"tokens": range(1, 10**30)}, "limited to 10,000"),
        ("x", {"tokens": (1, 8)}, r"such as range\(1, 9\)"),
        ("x", {"where": "x > 0"}, "does not go with a range"),
        ("x[3] * x", {}, "with 2 tokens, which is in the range"),
        ("x @ x.T", {}, "same number of outputs at every length"),
        (lambda x: x @ x.T, {}, "same number of outputs at every length"),
        (lambda x: x if len(x) > 2 else opaque(x), {}, "with 2 tokens.*no other method"),
        (lambda x: np.tri(len(x)) @ x, {"tokens": range(1, 500)}, r"at most \d+ lengths"),
        ("x", {"causal": 1}, "True or False"),
        ("x", {"architecture": "deep"}, "'narrow', 'wide' or"),
        ("x", {"method": "proof"}, "no causal mask"),
        (opaque, {"method": "fit", "causal": False}, "no range of lengths"),
        ("x", {"norm": 2, "architecture": "wide"}, "only the narrow.*method 'circuit'"),
        (Table([1], [2]), {"architecture": "wide"}, "leave architecture out$"),
        ("x", {"method": "fit", "causal": False, "tokens": 1}, "leave method out"),
        (np.sin, {"max_calls": 5}, "method 'fit'"),
        ("x", {"vocab": "ab"}, "vocab applies only"),
    ],
)
def test_refusals(f, changes, message):
    with pytest.raises(EpsformerError, match=message):
        make_problem(f, **REQUEST | changes)


@pytest.mark.parametrize(
    "changes",
    [{}, {"architecture": "wide"}, {"dtype": "float32"}, {"features": 7}, {"causal": True}],
)
def test_every_method_that_is_advised_takes_the_same_request(changes):
    request = {"tokens": 1, "domain": (0, 1), "eps": 0.1} | changes
    with pytest.raises(TraceError) as refusal:
        make_problem(opaque, **request)
    advised = [m for m in ("fit", "compact") if m in str(refusal.value)]
    assert bool(advised) != ("causal" in changes)
    assert [make_problem(opaque, **request, method=m).method for m in advised] == advised


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"architecture": {"heads": 2, "head_size": 2, "units": 7}}, "shape of tensor attn.w_q"),
        ({"architecture": {"heads": 10**6, "head_size": 2, "units": 7}}, "limited to 256"),
        ({"architecture": {"heads": 3, "head_size": None, "units": 7}}, "head_size must be"),
        ({"lengths": {"shortest": 3, "step": 2}}, "do not end at 6"),
        ({"lengths": {"shortest": 1, "step": 1}}, "function.graph_ends"),
        ({"causal": "no"}, "True or False"),
        ({"format": 1}, "shape of tensor ffn.w_1"),
    ],
)
def test_a_file_whose_parts_disagree(changes, message, path):
    document, tensors = read(path)
    write(path, document | changes, tensors)
    with pytest.raises(EpsformerError, match=message):
        epsformer.load(path)


def test_a_grid_model_cannot_claim_a_mask(path):
    Model(random_data("equivariant grid")).save(path)
    document, tensors = read(path)
    write(path, document | {"causal": True}, tensors)
    with pytest.raises(EpsformerError, match="no causal mask"):
        epsformer.load(path)


@pytest.mark.parametrize("packed", [b"junk", zlib.compress(b"[" * 10**5), zlib.compress(b"[1]")])
def test_a_damaged_graph_is_refused_when_it_is_read(packed, path):
    document, tensors = read(path)
    tensors["function.graphs"] = np.frombuffer(packed * 2, np.uint8)
    write(path, document, tensors | {"function.graph_ends": np.array([1, 2]) * len(packed)})
    with pytest.raises(EpsformerError, match="with 2 tokens"):
        epsformer.load(path).data.problem.graph_at(2)


def test_format_1_is_saved_as_format_1(path):
    old = Path(__file__).parents[1] / "stored" / "format-1" / "circuit.safetensors"
    epsformer.load(old).save(path)
    assert read(path)[0] == read(old)[0]
