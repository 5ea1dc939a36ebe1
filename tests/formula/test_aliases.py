"""Arrays that share memory, and stores that change a type: follow NumPy, or refuse."""

import copy
import random

import numpy as np
import pytest

from epsformer.errors import TraceError
from epsformer.formula.evaluate import evaluate
from epsformer.formula.parsing.parse import parse, parse_condition
from epsformer.formula.probes import probe_points
from epsformer.formula.tracing.trace import spot_check, trace
from tests.formula.cases import points

FOLLOWED = [
    "t = np.zeros_like(x[0, 0]); u = t; u += np.maximum(x[0, 0] - 0.3, 0); x + t",
    "t = np.array(x[0, 0]); u = t; u *= 2; x + t",
    "t = np.where(x[0, 0] > 0.5, x[0, 0], 0.0); u = t; u += 1; x + t",
    "t = x.sum(); u = t; u += 1; x + t",
    "t = x[0, 0]; u = np.asarray(t); u += 1; x + t",
    "t = x[0, 0]; u = t[None]; u += 1; x + t",
    "t = x[0, 0, ...]; t += 1; x",
    "t = x[np.array(0)]; t += 1; x",
    "t = np.median(x); t += 1; x + t",
    "t = copy.copy(x[0]); t += 1; x",
    "t = x.astype(float, copy=False); t += 1; x",
    "t = np.zeros_like(x, dtype=int); t[0] = 2.7; x + t",
    "t = np.zeros_like(x > 0); t[0] = 0.5; x + (t + t)",
    "t = np.where(x > 0.5, 1, 0); t[0] = 2.7; t[1] += 2; x + t",
    "t = (x > 0.5).astype(int); x + (t + t)",
    "t = (x[0, 0] > 0).item(); x + (t + t)",
    "t = np.full_like(np.arange(3), 0.5) + x; t",
    "t = (x * x).reshape(-1); t[0] = 5; t -= t.max(); t.reshape(x.shape)",
    "t = np.empty_like(x); np.multiply(x, 2, out=t); np.exp(t, t); t",
    "t = np.empty(3); x.sum(axis=0, out=t); np.clip(x, 0.3, 0.6, out=x); x + t",
    "t = np.empty((3, 3)); np.dot(x, x.T, out=t); np.cumsum(t, 1, out=t); t",
    "np.divide(1, x - x[0], out=np.zeros_like(x), where=x != x[0])",
    "t = np.diff(x, axis=0, prepend=0); t *= 2; x + t",
    "np.maximum.accumulate(x) - np.minimum.accumulate(x, axis=1) * np.add.accumulate(x)",
    "t = np.zeros(()); np.mean(x, out=t); x + t",
    "t = np.full(3, x[0, 0]); t.fill(2); x + t",
    "import numpy; x = numpy.asarray(x); x *= 2; x",
    "t = np.array(x, copy=True); u = np.array(x, copy=None); t += 1; u *= 2; x * t",
    "t = np.eye(3); t[0, 1] = x[0, 0]; x @ t",
    "x * ((x > 0.5) * np.float32(0.1))",
    "x * -np.where(x > 0.5, np.float32(1), np.float32(0.1)).T",
    "x * np.sqrt(x > 0.5)",
    "x * ((x > 0.5) * np.float32(0.1) > 0.1)",
    "x * ((x > 0.5).astype(np.float32) > 0.99999999)",
]
FOLLOWED += [
    f"t = np.{scalar}; u = t; u += True; x + t * 2 + u"
    for scalar in (
        *("median(x)", "average(x)", "ptp(x)", "all(x > 2)", "any(x > 2)", "trace(x)"),
        *("inner(x[0], x[1])", "linalg.det(x)", "clip(x[0, 0, ...], 0, 1)", "take(x, 1)"),
        *("polyval([1, 2], x[0, 0])", "interp(x[0, 0], [0, 1], [1, 2])", "trapezoid(x[0])"),
        *(
            "sinc(x[0, 0])",
            "einsum('ij,ij', x, x)",
            "einsum('ij->', x)",
            "einsum('', x[0, 0, ...])",
        ),
    )
]
REFUSED = [
    "t = np.where(x > 2, 1, 0); t[0] = x[0]; t",
    "t = np.zeros_like(x, dtype=int); t[...] = x; t",
    "t = np.where(x > 2, 1, 0); t += 0.5; t",
    "t = x > 0; t[0] = x[0]; t",
    "t = np.tensordot(x, x); u = t; u += 1; x + t",
    "t = x[:1, :1].squeeze(); t += 1; x",
    "a, b, c = np.split(x, 3); a += 1; x",
    "t = np.diff(x, 0); t += 1; x",
    "t = x.T; t += 1; x",
    "x.flat = 0; x",
    "(x > 0.5) * np.float32(0.1) * 3",
    "np.where(x > 0.5, np.float32(1), 0.1)",
    "np.sqrt((x > 0.5) * np.float32(2))",
    "(x > 0.5) * np.uint8(200) * 2",
    "x * np.matrix(np.eye(3))",
    "import numpy; t = numpy.asarray(x); t[0, 0] = 0; x",
    "import numpy; t = numpy.asarray(x); x[0, 0] = 0; t",
]


def function(text):
    *lines, last = text.split("; ")
    scope = {"np": np, "copy": copy}
    exec("def f(x):\n" + "".join(f" {line}\n" for line in lines) + f" return {last}", scope)
    return scope["f"]


def assert_follows(f, graph, note=""):
    x = points(4, shape=(3, 3))
    for point, value in zip(x, evaluate(graph, x), strict=True):
        np.testing.assert_allclose(value, f(point.copy()), 1e-12, 1e-13, err_msg=note)


@pytest.mark.parametrize("text", FOLLOWED)
def test_followed(text):
    assert_follows(function(text), trace(function(text), 3, 3))


@pytest.mark.parametrize("text", REFUSED)
def test_refused(text):
    with pytest.raises(TraceError):
        trace(function(text), 3, 3)


def test_the_advice_for_a_masked_update_works():
    with pytest.raises(TraceError, match=r"np.where\(mask, f\(y\), y\)"):
        trace(function("x[x < 0.5] *= 0.1; x"), 3, 3)
    advised = trace(function("np.where(x < 0.5, x * 0.1, x)"), 3, 3)
    assert_follows(function("x[x < 0.5] *= 0.1; x"), advised)


def test_the_advice_for_a_function_of_truth_values_works():
    with pytest.raises(TraceError, match=r"float16.*\(x > 0\).astype\(float\)"):
        trace(function("np.exp(x > 0)"), 3, 3)
    advised = function("np.exp((x > 0).astype(float))")
    assert_follows(advised, trace(advised, 3, 3))


def test_random_aliases_and_stores_are_followed_or_refused():
    makers = ["{}", "{}[0]", "{}[...]", "{}[::-1]", "{}.T", "{}.copy()", "{}[None]", "{}.sum()"]
    makers += ["{}.ravel()", "{}.squeeze()", "np.array({})", "np.asarray({})", "{} + 1", "{} > 0.5"]
    makers += ["np.zeros_like({})", "{}.flat[0]", "{}[[0]]", "np.where({} > 0.5, 1, 0)", "{}[()]"]
    makers += ["{}.reshape(-1)[0]", "np.copy({})", "{}.astype(float)", "np.flip({})", "+{}"]
    stores = [
        "{} += 1",
        "{} *= 1.5",
        "{}[0] = 0.5",
        "{}[...] = x[1, 1]",
        "np.negative({0}, out={0})",
    ]
    rng, followed = random.Random(0), 0
    for _ in range(600):
        names, lines = ["x"], []
        for name in "abcd":
            lines.append(f"{name} = {rng.choice(makers).format(rng.choice(names[-2:]))}")
            names.append(name)
            lines += [rng.choice(stores).format(rng.choice(names))] * (rng.random() < 0.4)
        text = "; ".join(
            [*lines, "np.zeros((3, 1)) + np.sum({}) + np.sum({})".format(*rng.sample(names, 2))]
        )
        try:
            function(text)(points(1, shape=(3, 3))[0])
            graph = trace(function(text), 3, 3)
        except (TraceError, TypeError, IndexError, ValueError):
            continue
        assert_follows(function(text), graph, text)
        followed += 1
    assert followed > 200


@pytest.mark.parametrize(
    "error",
    [
        lambda x: np.maximum(x[0, 0] - 0.999, 0),
        lambda x: x[0, 0] == x[1, 0],
        lambda x: 0.3 < x[0, 0] < 0.3001,
        lambda x: 0.2999 < x[0, 0] < 0.3,
    ],
    ids=["corner", "tie", "above a kink", "below a kink"],
)
def test_the_spot_check_sees_local_differences(error):
    def f(x):
        return np.abs(x - 0.3) + (error(x) if isinstance(x, np.ndarray) else 0)

    with pytest.raises(TraceError, match="differs from its recording"):
        spot_check(f, trace(f, 2, 1), -1, 1)


def test_probes_find_curved_kinks_and_stay_in_k():
    graph, ball = (
        parse("abs(exp(3*x) - 2) + floor(x)", 2, 1),
        parse_condition("sum(x*x) <= 1", 2, 1),
    )
    found = probe_points(graph, -1, 1, ball, 48)
    gaps = found - np.log(2) / 3
    assert ((gaps > 1e-9) & (gaps < 1e-5)).any() and ((gaps < -1e-9) & (gaps > -1e-5)).any()
    assert 20 < len(found) <= 48 and ((found**2).sum((1, 2)) <= 1).all()
    assert not len(probe_points(graph, -1, 1, parse_condition("x > 2", 2, 1)))
    assert probe_points(parse("relu(x)", 10_000, 2), -1, 1, None, 12).shape[1:] == (10_000, 2)
