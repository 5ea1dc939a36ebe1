"""Random formulas over mixed types and infinities: NumPy's value, or a refusal."""

import random

import numpy as np

from epsformer.errors import EpsformerError
from epsformer.formula.enclose import enclose
from epsformer.formula.parsing.parse import parse
from epsformer.numeric.interval import Interval
from tests.formula.test_library import numpy_value

TYPED = ["x", "x.T", "(x > 0)", "(x.T < 0.5)", "2", "-3", "0.1", "True", "arange(3)", "eye(3)"]
TYPED += ["(eye(3) > 0)", "where(x > 0, 3, -2)", "array([True, False, True])", "(x[0, 0] > 0)"]
MASKED = ["x", "x.T", "2", "-0.5", "tri(3)", "where(tri(3), x, -inf)", "where(eye(3), inf, x.T)"]
MASKED += [
    "array([0, -inf, 0])",
    "log(tri(3))",
    "where(eye(3), nan, x)",
    "(x - triu(full(3, inf)))",
]
_ONE = ("-", "abs", "exp", "sqrt", "square", "sign", "floor", "tanh", "reciprocal", "transpose")
_ONE += ("tril", "flip", "zeros_like", "sigmoid", "softplus")
FORMS = [
    *(f"{name}({{a}})" for name in _ONE),
    *(f"({{a}} {symbol} {{b}})" for symbol in ("+", "+", "-", "*", "/", "//", "%", "**", "<", "@")),
    *(f"{name}({{a}}, {{b}})" for name in ("minimum", "maximum", "logaddexp", "full_like")),
    *(f"{name}({{a}}, axis=-1, keepdims=True)" for name in ("max", "min", "sum", "logsumexp")),
    *("softmax({a}, -1)", "cumsum({a}, 0)", "({a})[1]", "({a})[[2, 0, 0]]", "array([{a}, {b}])[1]"),
    *("where(tri(3), {a}, {b})", "where(x > 0, {a}, {b})", "diff({a}, append={b})"),
]


def formula(rng, atoms, depth):
    if not depth:
        return rng.choice(atoms)
    a, b = formula(rng, atoms, depth - 1), formula(rng, atoms, rng.randrange(depth))
    return rng.choice(FORMS).format(a=a, b=b)


def check(atoms, count, seed=0):
    rng, agreed = random.Random(seed), 0
    x = np.random.default_rng(seed).uniform(-1, 1, (3, 3))
    for _ in range(count):
        text = f"reshape({formula(rng, atoms, rng.randint(1, 3))}, (1, -1))"
        expected = numpy_value(text, x=x)
        if expected is None:
            continue
        try:
            found = enclose(parse(text, 3, 3), Interval.point(x[None]))[0, 0]
        except EpsformerError:
            continue
        slack = 1e-3 if "True" in text else 1e-9  # SciPy takes truth values as short floats
        slack = slack * (1 + found.mag)
        holds = (found.lo - slack <= expected[0]) & (expected[0] <= found.hi + slack)
        assert holds[found.defined].all(), text
        agreed += found.defined.all()
    return agreed


def test_integers_truth_values_and_floats():
    assert check(TYPED, 600) > 300


def test_infinite_entries():
    assert check(MASKED, 600) > 150
