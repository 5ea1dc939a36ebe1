"""Fits against the functions themselves, before any is compiled."""

import re
from functools import partial

import numpy as np
import pytest

from epsformer import EpsformerError
from epsformer.formula.evaluate import evaluate
from tests.fit.cases import EPS, Box, fit, worst_error

GRID = np.linspace(-1, 1, 20)
NOISE = np.random.default_rng(0)

CASES = {  # function, features, domain, and places at which it is not smooth
    "kink": (lambda x: abs(x - 0.3) * np.cos(x), 1, (-1, 1), [0.3]),
    "many kinks": (lambda x: np.interp(x, GRID, np.sin(GRID * 99)), 1, (-1, 1), GRID),
    "cusp": (lambda x: abs(x - 0.3) ** 0.5, 1, (-1, 1), [0.3]),
    "cube root": (np.cbrt, 1, (-1, 1), [0]),
    "steep ends": (lambda x: np.sqrt(1 - x * x), 1, (-1, 1), [-1, 1]),
    "oscillation": (lambda x: np.sin(200 * x), 1, (-1, 1), []),
    "steep step": (lambda x: np.tanh(1e4 * (x - 0.1)), 1, (-1, 1), [0.1]),
    "narrow bump": (lambda x: x + np.exp(-1e6 * (x - 0.37) ** 2), 1, (-1, 1), [0.37]),
    "jump below eps": (lambda x: x * x + 2e-7 * (x > 0.3), 1, (-1, 1), [0.3]),
    "float32 inside": (lambda x, y: np.sin((x * y).astype(np.float32)), 2, (-1, 1), []),
    "many scales": (np.log, 1, (1e-6, 1e6), [0]),
    "far from 0": (lambda x: 1e4 + np.sin(x), 1, (1e5, 1e5 + 9), []),
    "two outputs": (lambda x: [np.sin(x), abs(x)], 1, (-1, 1), [0]),
    "kink along an axis": (lambda x, y: abs(x - 0.2) * np.exp(x * y), 2, (-1, 1), [0.2]),
    "peak": (lambda x, y: x * y + np.exp(-900 * (x * x + y * y + x * y / 9)), 2, (-1, 1), [0]),
    "a fixed input": (lambda x, y, z: np.exp(x * y * z), 3, ([0, 2, 0], [1, 2, 1]), []),
    "an unused input": (lambda x, y, z: np.sin(x * z), 3, (-1, 1), []),
    "one point": (lambda x, y: x + y, 2, (3, 3), []),
    "zero": (lambda x, y: 0 * x, 2, (-1, 1), []),
    "six inputs": (lambda *x: np.sqrt(1 + sum(t * t for t in x)), 6, (-1, 1), []),
}


def assert_close(function, features, domain, near=(), eps=EPS):
    problem, found = fit(Box(function), features, domain, eps=eps)
    assert worst_error(partial(evaluate, found.graph), Box(function), problem, near) <= eps / 2


@pytest.mark.parametrize("name", CASES)
def test_the_fit_keeps_its_half_of_eps(name):
    assert_close(*CASES[name])


@pytest.mark.parametrize("seed", range(12))
def test_random_functions_are_never_refused(seed):
    rng = np.random.default_rng(seed)
    features, kink = seed % 4 + 1, rng.uniform(-1, 1)
    a, b = rng.normal(size=(2, features))

    def function(*x):
        smooth = np.sin(a @ x) / (3 + np.cos(b @ x / features))
        return smooth + abs(x[0] - kink) ** (1, 1.5, 2)[seed % 3] * np.cos(x[-1])

    assert_close(function, features, (-1, 1), [kink], eps=10.0 ** -rng.integers(2, 9))


@pytest.mark.parametrize("scale", [1e-200, 1e90])
def test_the_scale_does_not_matter(scale):
    assert_close(lambda x, y: scale * np.exp(x * y), 2, (-1, 1), eps=scale * EPS)


def test_a_sum_needs_no_product_and_a_product_no_curve():
    def operations(function, features):
        nodes = fit(Box(function), features)[1].graph.nodes
        products = [n for n in nodes if n.op == "mul" and nodes[n.args[1]].op != "const"]
        return sum(n.op == "chebyshev" for n in nodes), sum(n.shape[1] for n in products)

    assert operations(lambda x, y, z: np.sin(x) + np.exp(y) + abs(z), 3) == (3, 0)
    assert operations(lambda x, y: x * y + x, 2) == (0, 1)


@pytest.mark.parametrize(
    ("function", "features", "message"),
    [
        (lambda x: x * x + (x > 0.3), 1, r"jumps by 1 at x = \[\[0\.30*4?\]\]"),
        (lambda x: x + 3e-6 * (x > 0.3), 1, r"jumps by 3e-06 at x = \[\[0\.3"),
        (np.sign, 1, r"jumps by 1 at x = \[\[0\.0\]\]"),
        (lambda x: x + (x == 1), 1, r"jumps by 1 at x = \[\[1\.0\]\]"),
        (lambda x, y: x + y + (x > y * y), 2, "jumps by 1 at x"),
        (lambda x: x + 1e-4 * NOISE.normal(size=x.shape), 1, r"noisy.* about (0\.0001|9\.?\de-05)"),
        (lambda x: 1e3 * np.sin(x.astype(np.float32)), 1, "noisy"),
        (lambda x: np.sin(1e5 * x), 1, "too much detail"),
        (lambda x, y: abs(x - y), 2, r"rank is too high.* error reached is 0\.\d+, at x"),
        (lambda x: np.where(x > 0.9, np.nan, x), 1, r"returned NaN at x = \[\[(0\.9|1\.0)"),
        (lambda x: 1e200 * x, 1, "scale them down"),
        (lambda *x: sum(x), 7, "up to 6 inputs.* has 7"),
    ],
)
def test_a_refusal_gives_the_place_or_the_error(function, features, message):
    with pytest.raises(EpsformerError, match=message):
        fit(Box(function), features)


@pytest.mark.parametrize("most", [1, 60, 150, 400, 900, 1500])
def test_max_calls_caps_every_call(most):
    box = Box(lambda x, y: np.exp(x * y))
    if most <= 400:
        with pytest.raises(EpsformerError, match=f"more than max_calls={most} calls"):
            fit(box, 2, max_calls=most)
    else:
        assert 50 <= len(fit(box, 2, max_calls=most)[1].points) < 1000
    assert box.calls <= most


@pytest.mark.parametrize("features", [1, 2])
def test_the_advice_on_noise_works(features):
    rng = np.random.default_rng(0)
    box = Box(lambda *x: np.sin(sum(x)) + 1e-5 * rng.uniform(-1, 1, x[0].shape))
    with pytest.raises(EpsformerError, match="20 times") as caught:
        fit(box, features)
    eps = 20 * float(re.search(r"by about (\S+),", str(caught.value))[1])
    problem, found = fit(box, features, eps=eps)
    assert worst_error(partial(evaluate, found.graph), box, problem) <= eps / 2


def test_a_cap_names_the_error_reached():
    with pytest.raises(EpsformerError, match=r"max_calls=2,500.* error reached is [\d.]+, at x"):
        fit(Box(lambda x, y: np.sin(20 * x * y)), 2, max_calls=2500)


def test_fresh_points_that_mended_a_fit_do_not_measure_it():
    seen = []

    def function(x):
        seen.append(x)
        return CASES["narrow bump"][0](x)

    _, found = fit(Box(function))
    calls, fresh = np.concatenate(seen), found.points.ravel()
    assert found.draw > 0 and (calls[-len(fresh) :] == fresh).all()
    assert not np.isin(fresh, calls[: -len(fresh)]).any()


def test_tokens_that_meet_in_a_small_region_are_noticed():
    def function(x):
        return np.sin(x) + np.maximum(x[:, :1] - 0.9, 0) * np.maximum(-x[:, 1:] - 0.5, 0)

    problem, found = fit(function, tokens=2)
    assert worst_error(partial(evaluate, found.graph), function, problem) <= EPS / 2
