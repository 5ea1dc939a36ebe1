"""Exact weights in a model's extras, and the runtime that uses them."""

from dataclasses import replace

import gmpy2
import numpy as np
import pytest

from epsformer.check.verify import verify
from epsformer.errors import EpsformerError
from epsformer.model import file
from epsformer.model.exact import INDEX, MAX_DIGITS, PALETTE, exact_weights, fractions
from epsformer.model.weights import Weights, shapes
from epsformer.runtime import ideal, multiprecision, reference
from tests.proof import plain
from tests.proof.cases import model


def text(value):
    return np.frombuffer(value.encode(), np.uint8)


def first_value(value):
    return lambda e: {PALETTE: text(value + " " + e[PALETTE].tobytes().decode().split(" ", 1)[1])}


DAMAGE = {
    "no palette": lambda e: {PALETTE: None},
    "no index": lambda e: {INDEX: None},
    "short index": lambda e: {INDEX: e[INDEX][1:]},
    "float index": lambda e: {INDEX: e[INDEX].astype(float)},
    "negative index": lambda e: {INDEX: e[INDEX] - 1},
    "large index": lambda e: {INDEX: e[INDEX] + 1},
    "rotated index": lambda e: {INDEX: np.roll(e[INDEX], 1)},
    "empty palette": lambda e: {PALETTE: text("")},
    "endless palette": lambda e: {PALETTE: text("1/1 " * 10**5)},
    "not text": lambda e: {PALETTE: e[PALETTE] + np.uint8(128)},
    "division by zero": first_value("1/0"),
    "an exponent": first_value("1p99999999999/1"),
    "too long": first_value("1/" + "f" * (MAX_DIGITS + 1)),
    "beyond float64": first_value("f" * 300 + "/1"),
    "another value": first_value("1/3"),
}


@pytest.mark.parametrize("name", DAMAGE)
def test_damaged_exact_weights_are_refused(name):
    data = model("set")
    extras = {k: v for k, v in (data.extras | DAMAGE[name](data.extras)).items() if v is not None}
    with pytest.raises(EpsformerError, match="damaged"):
        exact_weights(replace(data, extras=extras))


def test_a_float_that_is_one_step_off_is_named():
    data = model("set")
    b_2 = data.weights.b_2.copy()
    b_2[2, 0] = np.nextafter(b_2[2, 0], 0)
    with pytest.raises(EpsformerError, match=r"ffn\.b_2\[2, 0\]"):
        exact_weights(replace(data, weights=replace(data.weights, b_2=b_2)))


def test_exact_weights_survive_a_file(tmp_path):
    data = model("set of pairs")
    file.save(data, tmp_path / "m.safetensors")
    before, after = fractions(data), fractions(file.load(tmp_path / "m.safetensors"))
    assert all((before[name] == after[name]).all() for name in data.weights.tensors())
    assert (before["ffn.b_1"] != data.weights.b_1).any()  # thirds are not floats


def random_model(seed):
    """Dense blocks, and runs of blocks that read one form, which the runtime skips through."""
    rng = np.random.default_rng(seed)
    w = {field: rng.normal(size=shape) / 2 for field, shape in shapes(2, 2, 12, 3).items()}
    w["w_1"][3:10], w["b_2"][3:9] = w["w_1"][3, 0], 0
    w["w_2"][5] = w["w_v"][0, 1] = w["w_1"][11, 2] = 0
    weights = Weights(**w | {"attn_block": np.array([0, 7, 11])})
    return replace(model("set of pairs"), weights=weights, extras={}), rng.normal(size=(40, 2, 2))


@pytest.mark.parametrize("seed", range(4))
def test_multiprecision_is_the_plain_forward_pass(seed):
    data, x = random_model(seed)
    pairs = zip(multiprecision.states(data, x), reference.states(data.weights, x), strict=True)
    for ours, theirs in pairs:
        np.testing.assert_allclose(ours, theirs, rtol=1e-9, atol=1e-11)
    assert (multiprecision.forward(data, x[:1], 200)[0] == plain.forward(data, x[0], 200)).all()


def test_the_runtime_leaves_the_callers_precision_alone():
    data, x = random_model(0)
    assert {gmpy2.get_context().precision for _ in multiprecision.states(data, x, 99)} == {53}
    assert multiprecision.forward(data, x[:0]).shape == (0, 2, 2)


def test_runtimes_refuse_what_they_cannot_run():
    data, x = random_model(0)
    with pytest.raises(EpsformerError, match="bits"):
        multiprecision.forward(data, x, 10**9)
    with pytest.raises(EpsformerError, match="finite"):
        multiprecision.forward(data, x * np.nan)
    with pytest.raises(EpsformerError, match="idealised"):
        ideal.forward(replace(data, problem=replace(data.problem, method="compact")), x)


def test_runtimes_parse_exact_weights_once_and_the_checker_every_time():
    original = model("one token")
    data = replace(original, extras={name: t.copy() for name, t in original.extras.items()})
    x = np.array([[[0.5]]])
    first = multiprecision.forward(data, x)
    data.extras[INDEX][:] = 0
    assert multiprecision.forward(data, x) == first == pytest.approx(ideal.forward(data, x))
    with pytest.raises(EpsformerError, match="damaged"):
        verify(data)
