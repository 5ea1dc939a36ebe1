"""The kernel on compiled models: against the reference pass, and within the certificate."""

import numpy as np
import pytest

import epsformer
from epsformer.runtime import reference
from epsformer.runtime.kernel import Kernel
from epsformer.runtime.kernel.program import LOOKUP


def softmax(x):
    return np.exp(x) / np.exp(x).sum(axis=1, keepdims=True)


def attention(x):
    return softmax(x * x.swapaxes(1, 2)).swapaxes(1, 2) @ x


CIRCUITS = {
    "softmax": ("exp(x)/sum(exp(x))", 8, "float64", 1e-6, softmax),
    "softmax in float32": ("exp(x)/sum(exp(x))", 8, "float32", 1e-2, softmax),
    "max": ("max(x) - x", 13, "float64", 1e-8, lambda x: x.max(axis=1, keepdims=True) - x),
    "sort": ("sort(x, axis=0)", 4, "float64", 1e-6, lambda x: np.sort(x, axis=1)),
    "attention": ("softmax(x @ x.T, axis=1) @ x", 37, "float64", 1e-9, attention),
    "many tokens": ("x*mean(x)", 300, "float64", 1e-6, lambda x: x * x.mean(1, keepdims=True)),
}


def inputs(tokens, batch):
    """Random samples, then samples full of ties and corners."""
    rng = np.random.default_rng(0)
    shape = (batch // 2, tokens, 1)
    return np.concatenate([rng.uniform(-1, 1, shape), rng.choice([-1, 0, 0.5, 1], shape)])


@pytest.mark.parametrize("architecture", ["narrow", "wide"])
@pytest.mark.parametrize("name", CIRCUITS)
def test_a_circuit_stays_within_its_bound(name, architecture):
    formula, tokens, dtype, eps, f = CIRCUITS[name]
    model = epsformer.compile(
        formula, tokens=tokens, domain=(-1, 1), eps=eps, dtype=dtype, architecture=architecture
    )
    x = inputs(tokens, 2400 // tokens).astype(dtype)
    y = Kernel(model.weights)(x, 1)
    assert np.abs(y - f(x.astype(float))).max() <= model.certificate.bound
    assert np.abs(y - reference.forward(model.weights, x, 1)).max() <= eps / 100


@pytest.mark.parametrize("formula", ["sin(x) * sum(x)", "x*x[0] - x[1]"])
def test_a_compact_model_is_searched_and_agrees_with_the_reference_pass(formula):
    model = epsformer.compile(formula, tokens=2, domain=(-1, 1), mesh=21)
    kernel = Kernel(model.weights)
    assert LOOKUP in kernel.program.operations["kind"]
    x = inputs(2, 1000)
    if not model.data.problem.positions:
        x[:4, :, 0] = [[1e308, 0.3], [-1e308, 1e308], [5, -7], [0.3, -1.5]]
    np.testing.assert_allclose(kernel(x, 1), reference.forward(model.weights, x, 1), atol=1e-12)


@pytest.mark.parametrize("runtime", ["kernel", "reference", "multiprecision"])
def test_a_causal_circuit_stays_within_its_bound_at_every_length(runtime):
    model = epsformer.compile(
        "cumsum(x, axis=0)",
        tokens=range(1, 20),
        domain=(-1, 1),
        eps=1e-9,
        architecture="wide",
        causal=True,
    )
    x = inputs(19, 6)
    for n in model.lengths:
        error = model(x[:, :n], runtime=runtime) - x[:, :n].cumsum(axis=1)
        assert np.abs(error).max() <= model.certificate.bound
