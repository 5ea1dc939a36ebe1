"""Calling and tracing a Model."""

import pickle
import subprocess
import sys
import tracemalloc
from dataclasses import replace

import numpy as np
import pytest

import epsformer
from epsformer import EpsformerError, EpsformerWarning, Model
from epsformer.model.weights import TENSOR_NAMES
from epsformer.runtime import reference
from tests.api.models import ROWS, random_data

X = np.random.default_rng(2).uniform(-0.4, 0.1, (5, 3, 2))


@pytest.fixture
def model():
    return Model(random_data())


def with_entry(x, value):
    x = np.array(x, float)
    x[(-1,) * x.ndim] = value
    return x


@pytest.mark.parametrize("runtime", ["auto", "kernel", "reference", "multiprecision"])
def test_every_runtime_gives_the_forward_pass(model, runtime):
    expected = reference.forward(model.weights, X, 2)
    np.testing.assert_allclose(model(X, runtime=runtime), expected, atol=1e-13)
    np.testing.assert_allclose(model(X[1], runtime=runtime), expected[1], atol=1e-13, strict=True)
    assert model(X[:0], runtime=runtime).shape == (0, 3, 2)


def test_any_array_of_reals_is_accepted(model):
    expected = model(X)
    for x in (X.tolist(), np.asfortranarray(X), X.astype(">f8"), X.astype(object)):
        np.testing.assert_array_equal(model(x), expected)
    np.testing.assert_array_equal(model(np.eye(3, 2, dtype=int)), model(np.eye(3, 2)))


def test_float32_model_rounds_its_input():
    model = Model(random_data("float32"))
    assert model(X).dtype == np.float32
    np.testing.assert_array_equal(model(X), model(X.astype(np.float32)))
    with pytest.raises(EpsformerError, match="finite in float32"):
        model(with_entry(X, 1e39))


BAD_INPUTS = [
    (np.zeros((2, 3)), r"\(batch, 3, 2\), or \(3, 2\) for one sample, got \(2, 3\)"),
    (np.zeros((4, 6)), r"x.reshape\(-1, 3, 2\)"),
    (np.zeros((1, 1, 3, 2)), "must have shape"),
    (0.5, "must have shape"),
    ("points.csv", "real numbers, got 'points.csv'"),
    (X + 0j, "real numbers, got an array of complex128"),
    ([[0, 0], [0]], "array of real numbers"),
    (with_entry(X, np.nan), "sample 4 has nan at token 2, feature 1"),
    (with_entry(X[0], np.nan), "sample 0 has nan"),
    (with_entry(X[0], -np.inf), "sample 0 has -inf"),
]


@pytest.mark.parametrize("case", ["formula", "ball", "equivariant grid", "table"])
@pytest.mark.parametrize(("x", "message"), BAD_INPUTS, ids=[m for _, m in BAD_INPUTS])
def test_bad_input_is_refused(case, x, message):
    with pytest.raises(EpsformerError, match=message):
        Model(random_data(case))(x)


def test_bad_options_are_refused(model):
    with pytest.raises(EpsformerError, match="runtime must be"):
        model(X, runtime="gpu")
    with pytest.raises(EpsformerError, match="'stage' or 'block'"):
        model.trace(X, by="layer")
    with pytest.raises(EpsformerError, match="only a model of method 'proof'"):
        model.ideal(X)


@pytest.mark.parametrize("name", ["save", "report", "to_onnx", "to_hf", "to_vnnlib", "to_json"])
def test_writers_refuse_what_is_not_a_path(model, name):
    with pytest.raises(EpsformerError, match="path must be the name of a file, got None"):
        getattr(model, name)(None)


CORNER = [[1, 11], [2, 12], [3, 13]]
REGIONS = {
    # case -> samples inside, a sample outside, why
    "formula": ([np.ones((3, 2)), -np.ones((3, 2))], with_entry(X[0], 1 + 2**-52), "the domain"),
    "float32": (
        [np.full((3, 2), end, kind) for end in (-0.7, 0.1) for kind in ("f4", "f8")],
        with_entry(X[0], 0.1000001),
        "the domain",
    ),
    "traced": ([CORNER, [[0, 10]] * 3], CORNER[::-1], "the domain"),
    "ball": ([np.eye(3, 2, 1), X[0]], np.eye(3, 2), r"the set where sum\(x\*x\) <= 1"),
    "table": ([*ROWS, np.where(ROWS[0], ROWS[0], -0.0)], ROWS[0, ::-1], "not a row"),
    "table of sets": ([ROWS[0, ::-1], ROWS[1]], ROWS[1, :, ::-1], "not a row"),
}


@pytest.mark.parametrize("alone", [False, True])
@pytest.mark.parametrize("case", REGIONS)
def test_warns_once_outside_the_region(case, alone):
    inside, outside, reason = REGIONS[case]
    model = Model(random_data(case))
    for x in (inside, *inside):
        model(x)
    index = 0 if alone else len(inside)
    with pytest.warns(EpsformerWarning, match=f"sample {index}, .*{reason}") as caught:
        model(outside if alone else [*inside, outside])
    assert [warning.filename for warning in caught] == [__file__]
    model(outside)
    with pytest.raises(EpsformerError, match="finite"):
        model(with_entry(outside, np.inf))


def test_grid_without_positions_covers_all_inputs():
    assert np.isfinite(Model(random_data("equivariant grid"))(X + 100)).all()


def test_multiprecision_is_picked_when_the_certificate_needs_it():
    data = random_data()
    zeros = {name: 0 * getattr(data.weights, name) for name in TENSOR_NAMES if name != "attn_block"}
    zeros["b_2"][:2] = [[2.0**70], [-(2.0**70)]]  # float64 loses x here
    model = Model(
        replace(
            data,
            weights=replace(data.weights, **zeros),
            certificate=replace(data.certificate, arithmetic="multiprecision", bits=200),
        )
    )
    np.testing.assert_array_equal(model(X), X)
    np.testing.assert_array_equal(model.trace(X).states[-1, ..., :2], X)
    with pytest.warns(EpsformerWarning, match="needs 200 bits"):
        assert not model(X, runtime="kernel").any()


@pytest.mark.parametrize(("case", "runtime"), [("ball", "kernel"), ("float32", "reference")])
def test_memory_beyond_input_and_output_is_bounded(case, runtime, monkeypatch):
    monkeypatch.setattr("epsformer.api.running._PIECE_VALUES", 2**14)
    model, spare = Model(random_data(case)), []
    expected = model(X[0], runtime=runtime)
    for batch in (20_000, 100_000):
        x = np.broadcast_to(X[0], (batch, 3, 2))
        tracemalloc.start()
        y = model(x, runtime=runtime)
        spare.append(tracemalloc.get_traced_memory()[1] - y.nbytes)
        tracemalloc.stop()
        assert np.abs(y - expected).max() < 1e-5
    assert spare[1] < 1.2 * spare[0]


def test_trace(model):
    states = np.array(list(reference.states(model.weights, X)))
    by_block, by_stage = model.trace(X, by="block"), model.trace(X[0])
    np.testing.assert_array_equal(by_block.states, states)
    np.testing.assert_allclose(by_stage.states, states[[0, 2, 2, 5], 0], atol=1e-14, strict=True)
    assert by_stage.labels == ("input", "first", "empty", "last")
    assert by_stage.blocks == (0, 2, 2, 5)
    assert by_block.labels[2:4] == ("block 1: first", "block 2: last")
    assert [rows[2] for rows in by_block.rows] == ["0", "early", "early", "early", "late", "late"]
    assert by_stage.rows[-1] == ("result", "x[:, 1]", "late")


def test_trace_has_a_memory_limit(model):
    with pytest.raises(EpsformerError, match=r"limit is 512 MiB.*by='stage'"):
        model.trace(np.broadcast_to(X[0], (1_300_000, 3, 2)), by="block")


@pytest.mark.parametrize("case", ["formula", "sampled"])
def test_model_is_immutable_and_pickles(case):
    model = Model(random_data(case))
    expected = model(X)
    for twin in (model, pickle.loads(pickle.dumps(model))):
        np.testing.assert_array_equal(twin(X), expected)
        with pytest.raises(AttributeError):
            twin.depth = 3
        with pytest.raises(ValueError, match="read-only"):
            twin.weights.w_1[0] = 0


def test_repr_never_shows_an_estimate_as_a_bound(model):
    assert "x * mean(x) # π: circuit, (3, 2) -> (3, 2), depth 5, width 3" in repr(model)
    assert "an estimate, not a bound" in repr(Model(random_data("sampled")))


def test_public_names_load_nothing_heavy():
    script = "from epsformer import *; import sys; print(*sys.modules)"
    run = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    heavy = {"numba", "torch", "matplotlib", "jinja2", "onnx", "epsformer.constructions"}
    assert not heavy & set(run.stdout.split())
    assert set(epsformer.__all__) <= set(dir(epsformer))
