"""What the manual says of gradients and of fine-tuning."""

import numpy as np
import pytest

from tests.interpret import models

torch = pytest.importorskip("torch")
torch.set_num_threads(1)  # threads only slow such small tensors

A = np.random.default_rng(0).integers(-2, 3, (4, 4)).astype(float)
LINEAR = {
    "reverse": lambda x: x[::-1],
    "roll": lambda x: np.roll(x, 1, axis=0),
    "pick": lambda x: x[0] - x,
    "matrix": lambda x: A @ x,
    "sums": lambda x: np.cumsum(x - x.mean(), axis=0)[::-1],
}


def jacobians(f, x):
    x = torch.tensor(x, requires_grad=True)
    y = f(x).flatten(1).sum(dim=0)
    return np.stack([torch.autograd.grad(v, x, retain_graph=True)[0].flatten(1) for v in y], 1)


@pytest.mark.parametrize("architecture", ["narrow", "wide"])
@pytest.mark.parametrize(("dtype", "eps"), [("float64", 1e-9), ("float32", 1e-2)])
@pytest.mark.parametrize("name", LINEAR)
def test_a_linear_map_has_its_gradient_at_200_whole_points(name, dtype, eps, architecture):
    f = LINEAR[name]
    model = models.formula(f, architecture, features=2, domain=(-2, 2), dtype=dtype, eps=eps)
    x = np.random.default_rng(0).integers(-2, 3, (200, 4, 2)).astype(dtype)
    x[:3] = np.reshape([0, 2, -2], (3, 1, 1))
    wanted = np.stack([f(unit).ravel() for unit in np.eye(8).reshape(8, 4, 2)], 1)
    assert np.abs(jacobians(model.to_torch(), x) - wanted).max() <= eps


@pytest.mark.parametrize("architecture", ["narrow", "wide"])
@pytest.mark.parametrize("eps", [1e-3, 1e-6])
def test_a_chords_slope_errs_by_about_the_root_of_eps(eps, architecture):
    model = models.formula("sin(3*x)*mean(x)", architecture, eps=eps)
    x = np.random.default_rng(0).uniform(-1, 1, (200, 4, 1))
    wanted = jacobians(lambda x: torch.sin(3 * x) * x.mean(dim=1, keepdim=True), x)
    assert eps < np.abs(jacobians(model.to_torch(), x) - wanted).max() < 20 * eps**0.5


def tuned(module, loss, rate):
    optimiser = torch.optim.Adam(module.parameters(), lr=rate)
    for _ in range(20):
        optimiser.zero_grad()
        loss(module).backward()
        optimiser.step()
    return loss(module).item()


def test_a_small_rate_tunes_a_circuit_and_a_usual_one_destroys_it():
    model = models.gallery("standardise", architecture="wide", tokens=4, eps=1e-4)
    x = torch.tensor(np.random.default_rng(0).uniform(-1, 1, (32, 4, 1)))
    target = model.to_torch()(x).detach() + 0.01 * x

    def loss(module):
        return (module(x) - target).square().mean()

    before = loss(model.to_torch()).item()
    assert tuned(model.to_torch(), loss, 1e-5) < before < tuned(model.to_torch(), loss, 1e-3)
