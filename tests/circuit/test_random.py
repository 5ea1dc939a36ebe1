"""Seeded random functions and domains: no input may exceed the bound."""

import os

import numpy as np
import pytest

import epsformer
from tests.circuit.oracle import worst_error

SEEDS = int(os.environ.get("EPSFORMER_SEEDS", 60))

UNARY = [
    *("sin({c}*{a})", "cos({c}*{a})", "tanh({c}*{a})", "exp(-({a})**2)", "arctan({a})"),
    *("abs({a} - {c})", "relu({a})", "gelu({a})", "sigmoid({a})", "({a})**2", "({a})**3"),
    *("sqrt(abs({a}))", "log(({a})**2 + 0.3)", "1/(abs({a}) + 0.2)", "arcsinh({a})"),
    *("clip({a}, -0.5, 0.7)", "arcsin(sin({a})/2)", "({c}*{a})", "({a}/3 + {c})"),
    *(f"({name}({{a}}, axis={{axis}}, keepdims=True) + 0*x)" for name in ("mean", "sum", "max")),
    *(f"({name}({{a}}, axis={{axis}}, keepdims=True) + 0*x)" for name in ("min", "var", "prod")),
    *("(median({a}, axis={axis}, keepdims=True) + 0*x)", "softmax({a}, axis=0)"),
    *("sort({a}, axis=0)", "cumsum({a}, axis=0)", "roll({a}, 1, axis={axis})", "({a})[::-1]"),
    *("(({a})[1] + 0*x)", "sum(abs(({a})[None] - x[:, None]), axis={axis})"),
]
BINARY = [
    *("({a} + {b})", "({a} - {b})", "({a}*{b})", "({a}*{b})", "({a}/(1 + ({b})**2))"),
    *("maximum({a}, {b})", "minimum({a}, {b})", "hypot({a}, {b} + 3)"),
]


def random_formula(rng, operations):
    """Assignments that may each use any earlier value, so that sub-expressions are shared."""
    names, lines = ["x"], []
    for i in range(operations):
        template = rng.choice(BINARY if rng.random() < 0.35 else UNARY)
        text = template.format(
            a=names[-1], b=rng.choice(names), c=round(rng.uniform(-4, 4), 2), axis=rng.integers(2)
        )
        lines.append(f"v{i} = {text}")
        names.append(f"v{i}")
    return "; ".join([*lines, names[-1]])


@pytest.mark.parametrize("seed", range(SEEDS))
def test_no_point_exceeds_the_bound(seed):
    rng = np.random.default_rng(seed)
    formula = random_formula(rng, rng.integers(1, 6))
    shape = int(rng.integers(2, 5)), int(rng.integers(1, 3))
    lo = rng.uniform(-2, 1, [(), shape[1:], shape][rng.integers(3)])
    domain = lo, lo + rng.choice([0.01, 0.5, 1, 2, 3])
    dtype = "float32" if rng.random() < 0.25 else "float64"
    eps = 10 ** -rng.uniform(0, 4 if dtype == "float32" else 10)
    request = {"tokens": shape[0], "features": shape[1], "domain": domain, "dtype": dtype}
    try:
        model = epsformer.compile(formula, eps=eps, **request)
    except epsformer.EpsformerError as refusal:
        eps = float(str(refusal).split("which is ")[1].split(". ")[0])  # the floor must compile
        model = epsformer.compile(formula, eps=eps, **request)
    assert worst_error(model.data, formula, seed) <= model.certificate.bound <= eps, formula
