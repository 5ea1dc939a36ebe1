from functools import cache

import numpy as np
import pytest

import epsformer
from epsformer import EpsformerError
from epsformer.runtime import reference
from tests.export import cases


@cache
def product(**options):
    return epsformer.compile("x*mean(x)", tokens=3, domain=(-0.1, 0.7), eps=1e-4, **options)


def recorded(model, **options):
    """The batches that a check gives to a runtime."""
    batches = []
    assert model.check_runtime(lambda x: batches.append(x) or model(x), **options)
    return batches


@pytest.mark.parametrize("name", cases.NAMES)
def test_a_plain_forward_pass_keeps_the_bound_and_a_shifted_one_does_not(name):
    model = cases.model(name)

    def run(x):
        return reference.forward(model.weights, x, model.outputs)

    figure = "the sampled estimate" if model.certificate.basis == "sampled" else "the bound"
    good = model.check_runtime(run, samples=32)
    assert good and good.kept and f"kept {figure}" in str(good)
    bad = model.check_runtime(lambda x: run(x) + 2.5 * model.certificate.bound, samples=32)
    assert not bad and f"broke {figure}" in str(bad) and bad.error > bad.bound


def test_a_formula_is_held_to_its_bound_and_not_to_twice_that():
    model = product()

    def off_by(share):
        shift = share * model.certificate.bound
        return model.check_runtime(lambda x: x * x.mean(axis=1, keepdims=True) + shift)

    assert off_by(0.99) and not off_by(1.01)


def test_a_narrower_type_and_a_nan_are_caught():
    model = cases.model("sharp heads")
    assert not model.check_runtime(lambda x: model(x).astype(np.float32))
    result = model.check_runtime(lambda x: np.where(x == 1, np.nan, model(x)))
    assert not result and (result.worst == 1).any()


def test_the_points_are_seeded_and_have_corners_and_ties():
    model = product(dtype="float32")
    x = np.concatenate(recorded(model))
    assert x.dtype == np.float32 and x.shape == (256, 3, 1)
    assert x.astype(float).min() >= -0.1 and x.astype(float).max() <= 0.7
    assert (x < -0.0999).all(axis=1).any() and (x > 0.6999).all(axis=1).any()
    assert ((x[:, 0] == x[:, 1]) & (abs(x[:, 0] - 0.3) < 0.3)).any()
    assert np.array_equal(x, np.concatenate(recorded(model)))
    assert not np.array_equal(x, np.concatenate(recorded(model, seed=1)))


def test_the_points_meet_the_condition_and_cover_every_length():
    x = np.concatenate(recorded(product(where="sum(x) <= 0.2")))
    assert len(x) == 256 and x.sum(axis=1).max() <= 0.2
    assert {x.shape[1] for x in recorded(cases.model("lengths"), samples=1)} == {2, 4, 6}


def test_tensors_and_lists_of_one_output_are_read():
    torch, model = pytest.importorskip("torch"), product()
    module = model.to_torch()
    assert model.check_runtime(lambda x: module(torch.tensor(x)))
    assert model.check_runtime(lambda x: [model(x)])
    assert not model.check_runtime(lambda x: module(torch.tensor(x)).bfloat16())


def test_what_is_no_runtime_is_refused():
    with pytest.raises(EpsformerError, match="run must be a function"):
        product().check_runtime("model.onnx")
    with pytest.raises(EpsformerError, match=r"shape \(256, 3, 1\), got \(256, 3\)"):
        product().check_runtime(lambda x: x[..., 0])
