"""compile, plan, save, load and verify together, for each method and kind of function."""

import math
import pickle
from functools import cache

import numpy as np
import pytest

import epsformer
from epsformer import CheckError, EpsformerError, Table
from tests.api.models import read, write

SIDE = 0.75  # of a square that lies in every case's region
X = np.random.default_rng(3).random((300, 2, 1)) * SIDE
BOX = {"tokens": 2, "domain": (0, 1)}


def times_mean(x):
    return x * x.mean(axis=-2, keepdims=True)


def opaque(x):
    return x * math.fsum(x[:, 0]) / 2


CASES = {
    "circuit": ("x * mean(x)", BOX | {"eps": 1e-6}),
    "traced float32": (times_mean, BOX | {"eps": 1e-3, "dtype": "float32"}),
    "proof": ("x * mean(x)", BOX | {"eps": 0.4, "method": "proof"}),
    "compact": ("x * mean(x)", BOX | {"eps": 0.1, "norm": 2, "where": "sum(x) <= 1.5"}),
    "assumed": (opaque, BOX | {"mesh": 8, "lipschitz": 2}),
    "sampled": (opaque, BOX | {"mesh": 8, "positions": False}),
    "table": (Table(X, times_mean(X)), {"eps": 1e-9}),
}


@cache
def compiled(case):
    f, arguments = CASES[case]
    return epsformer.compile(f, **arguments)


@pytest.mark.parametrize("case", CASES)
def test_error_is_within_the_certificate(case):
    model = compiled(case)
    errors = np.abs(model(X) - times_mean(X))
    is_sup = model.certificate.norm == "sup"
    error = errors.max() if is_sup else SIDE * np.sqrt((errors**2).sum(axis=(1, 2)).mean())
    assert error <= model.certificate.bound
    assert model.certificate.bound <= CASES[case][1].get("eps", 0.3)
    np.testing.assert_allclose(model.trace(X[0]).states[-1, :, :1], model(X[0]), atol=1e-5)


@pytest.mark.parametrize("case", CASES)
def test_file_is_reproducible_and_verifies(case, tmp_path):
    (f, arguments), model = CASES[case], compiled(case)
    model.save(tmp_path / "first")
    loaded = epsformer.load(tmp_path / "first")
    again = epsformer.compile(f, **arguments)
    for twin in (loaded, again, pickle.loads(pickle.dumps(model))):
        twin.save(tmp_path / "second")
        assert (tmp_path / "second").read_bytes() == (tmp_path / "first").read_bytes()
    np.testing.assert_array_equal(loaded(X[:5]), model(X[:5]))
    assert 0 < epsformer.verify(tmp_path / "first").bound <= model.certificate.bound


@pytest.mark.parametrize("case", CASES)
def test_plan_predicts_the_model(case):
    f, arguments = CASES[case]
    plan, model = epsformer.plan(f, **arguments), compiled(case)
    assert (plan.method, plan.width, plan.fits) == (model.method, model.width, True)
    assert plan.depth == pytest.approx(model.depth, rel=0.1)


@pytest.mark.parametrize("case", ["circuit", "proof", "compact"])
def test_verify_against_the_users_function(case):
    model = compiled(case)
    for function in ("x*mean(x)", lambda x: x * x.mean()):
        assert epsformer.verify(model, function=function).bound <= model.certificate.bound
    with pytest.raises(CheckError):
        epsformer.verify(model, function="x * mean(x) + 1")


@pytest.mark.parametrize(
    ("part", "key", "text"),
    [("function", "formula", "x"), ("function", "formula", "x +"), ("domain", "where", "x <= 9")],
)
def test_verify_checks_the_text_that_people_read(part, key, text, tmp_path):
    compiled("compact").save(tmp_path / "m")
    document, tensors = read(tmp_path / "m")
    document[part][key] = text
    write(tmp_path / "m", document, tensors)
    with pytest.raises(CheckError):
        epsformer.verify(tmp_path / "m")


def test_load_checks_floats_against_exact_weights(tmp_path):
    compiled("proof").save(tmp_path / "m")
    document, tensors = read(tmp_path / "m")
    tensors["ffn.b_2"][3, 0] = np.nextafter(tensors["ffn.b_2"][3, 0], np.inf)
    write(tmp_path / "m", document, tensors)
    with pytest.raises(EpsformerError, match=r"ffn.b_2\[3, 0\] is not the rounding"):
        epsformer.load(tmp_path / "m")


def test_idealised_network_is_close_to_the_real_one():
    model = compiled("proof")
    gaps = np.abs(model.ideal(X[:20]) - model(X[:20]))
    assert np.median(gaps) < 0.05
    assert model.ideal(X[0]).shape == (2, 1)


def test_report_and_notebook_display(tmp_path):
    model = compiled("circuit")
    model.report(tmp_path / "m.html", sample=X[0], title="A title")
    assert "A title" in (tmp_path / "m.html").read_text(encoding="utf-8")
    assert "mean(x)" in model._repr_html_()
    with pytest.raises(EpsformerError, match="expected one sample"):
        model.report(tmp_path / "m.html", sample=X)


def test_progress_is_reported():
    calls = []
    epsformer.compile(opaque, **CASES["assumed"][1], progress=lambda *call: calls.append(call))
    assert calls
    assert all(isinstance(task, str) and 0 <= done <= total for task, done, total in calls)


def test_bad_arguments_to_verify():
    with pytest.raises(EpsformerError, match="a Model or the path of one"):
        epsformer.verify(None)
    with pytest.raises(EpsformerError, match="a formula or a callable"):
        epsformer.verify(compiled("compact"), function=3)
