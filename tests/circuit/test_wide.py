"""Any architecture keeps the bound, and the wide one is shallow."""

import numpy as np
import pytest

import epsformer
from epsformer import Architecture
from tests.circuit.cases import CASES, TARGETS
from tests.circuit.oracle import worst_error

WIDE = [
    *TARGETS,
    *("cusp", "fast sine", "spike", "hypot", "large inputs", "offset cosine", "wide softmax"),
    *("median of tokens", "cumsum", "long product", "roll", "slices", "constants by token"),
    *("leaky relu", "any answer", "matmul", "wider", "swap", "identity", "constant", "one point"),
    *("long sum", "domain by token", "pole cut out", "pole between tokens", "fine square"),
    *("fine standardise", "single sine", "single sort", "single standardise"),
]


@pytest.mark.parametrize("name", WIDE)
def test_a_wide_model_keeps_its_bound_and_verifies(name, tmp_path):
    case = CASES[name]
    case.compile(architecture="wide").save(tmp_path / "m.safetensors")
    model = epsformer.load(tmp_path / "m.safetensors")
    derived = epsformer.verify(model).bound
    assert worst_error(model.data, case.formula) <= derived <= model.certificate.bound <= case.eps
    assert model.architecture.heads <= 16 and model.architecture.units <= 512
    assert name not in TARGETS or model.depth <= TARGETS[name][1]


@pytest.mark.parametrize("sizes", [(1, 1, 2), (1, 2, 3), (3, 2, 7), (2, 5, 64), (5, None, None)])
def test_stated_sizes_are_kept_and_planned(sizes):
    request = {"tokens": 3, "features": 2, "domain": (-1, 1), "eps": 1e-4}
    request["architecture"] = Architecture(*sizes)
    formula = "sin(9*x)*mean(x, axis=0) + roll(x, 1, axis=0)"
    model, plan = epsformer.compile(formula, **request), epsformer.plan(formula, **request)
    built = model.architecture
    assert all(a in (None, b) for a, b in zip(sizes, vars(built).values(), strict=True))
    assert (plan.depth, plan.width, plan.architecture) == (model.depth, model.width, built)
    assert worst_error(model.data, formula) <= model.certificate.bound <= 1e-4


def test_sizes_that_cannot_hold_the_function_are_refused_with_some_that_can():
    with pytest.raises(epsformer.EpsformerError, match=r"Architecture\(.*\) would") as refusal:
        CASES["times mean"].compile(architecture=Architecture(1, 1, 1))
    advice = str(refusal.value).partition("Architecture")[2].partition(" would")[0]
    assert CASES["times mean"].compile(architecture=eval(f"Architecture{advice}")).depth > 1


def test_a_matrix_product_stays_whole_on_many_tokens():
    w = np.random.default_rng(0).normal(size=(100, 100))
    request = {"tokens": 1000, "features": 100, "domain": (-1, 1), "eps": 1e-9}
    model = epsformer.compile(lambda x: x @ w, **request, architecture="wide")
    x = np.random.default_rng(1).uniform(-1, 1, (1000, 100))
    assert model.depth == 1
    assert np.abs(model(x, "reference") - x @ w).max() <= 1e-9


def test_the_program_is_stored_and_printed():
    model = CASES["standardise"].compile(architecture="wide", eps=1e-2)
    lines = model.program.splitlines()
    assert lines[:2] == ["token  v0 = x[:, 0]", "shared v1 = mean(v0)"]
    assert "name   c = v0 - v1" in lines and lines[-1].startswith("output y[:, 0] = ")
    stored = model.data.claims["program"]["steps"]
    assert [step["op"] for step in stored] == [
        "input",
        "mean",
        "square",
        "mean",
        "curve",
        "product",
    ]


LINEAR = ["x[::-1]", "x[:, ::-1]", "x - mean(x)", "cumsum(x, axis=0)", "x*arange(4)[:, None]"]


@pytest.mark.parametrize("architecture", ["narrow", "wide"])
@pytest.mark.parametrize("formula", LINEAR)
def test_a_linear_map_has_its_true_gradient_on_whole_numbers(formula, architecture):
    torch = pytest.importorskip("torch")
    request = {"tokens": 4, "features": 3, "domain": (-2, 2), "eps": 1e-9}
    model = epsformer.compile(formula, **request, architecture=architecture)
    basis = np.eye(12).reshape(12, 4, 3)
    wanted = np.stack([eval(formula, vars(np) | {"x": x}) for x in basis], -1).reshape(4, 3, 4, 3)
    module, points = model.to_torch(), np.random.default_rng(0).integers(-2, 3, (4, 4, 3))
    for x in [0 * points[0], 0 * points[0] + 2, 0 * points[0] - 2, *points]:
        jacobian = torch.autograd.functional.jacobian(
            lambda x: module(x[None])[0], torch.tensor(1.0 * x)
        )
        np.testing.assert_allclose(jacobian.numpy(), wanted, atol=1e-9)
