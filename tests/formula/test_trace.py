import contextlib
import functools
import math
import re

import numpy as np
import pytest
import scipy.special
from scipy.special import softmax

from epsformer.errors import TraceError
from epsformer.formula.evaluate import evaluate
from epsformer.formula.parsing.parse import parse, parse_condition
from epsformer.formula.serialise import to_json
from epsformer.formula.symmetry import asymmetry
from epsformer.formula.tracing.trace import spot_check, trace
from tests.formula.cases import CASES, HI, LO, D, N, as_function, points


@pytest.mark.parametrize("text", CASES.values(), ids=CASES)
def test_a_callable_gives_the_same_graph_as_its_formula(text):
    f = as_function(text)
    graph = trace(f, N, D)
    assert to_json(graph) == to_json(parse(text, N, D))
    spot_check(f, graph, LO, HI)


def in_place(x):
    x = np.asarray(x, dtype=float)
    alias = x
    x -= x.mean(axis=0)
    x[:, 0] *= 2
    np.exp(x, out=x)
    return alias


def views(x):
    row, entry, copied = x[0], x[0, 0], x[[0]]
    row += 1  # changes x, but neither a scalar nor a copy
    x[:, 1] = x[:, 2]
    total = entry
    total += 5
    return x + row + entry + total + copied


def masked(x):
    y = x.copy()
    y[y < 0.5] = 0
    y.sort()
    return y - x


def buffer(x):
    out = np.zeros((len(x), 2))
    for i in range(len(x)):
        for j in range(i):
            out[i] += x[j, :2] * x[i, 2]
    out[[0, 1], [1, 0]] = 7
    return out


def accumulate(x):
    total = np.zeros(3)
    for row in x:
        total += row
    return total


def no_self(x):
    distance = np.linalg.norm(x[:, None] - x, axis=-1)
    np.fill_diagonal(distance, 1)
    return distance.min(axis=1, keepdims=True)


def local_import(x):
    import numpy

    return numpy.exp(numpy.array([x[:, 0], x[:, 1] ** 2])).T


def closure():
    weights, normalise = np.arange(6.0).reshape(3, 2), softmax

    def layer(x, depth=1):
        return layer(x, depth - 1) if depth else normalise(x @ weights, axis=1)

    return layer


class Layer:
    def __call__(self, x):
        return np.array([np.add.reduce(x.T), np.subtract.outer(x[:, 0], x[:, 1]).max(1)]).T


SYMMETRIC = [in_place, masked, no_self, closure(), Layer()]
SYMMETRIC += [softmax, functools.partial(softmax, axis=0)]


@pytest.mark.parametrize("f", [*SYMMETRIC, views, buffer, accumulate, local_import, sum])
def test_ordinary_numpy_code(f):
    graph, x = trace(f, N, D), points(3)
    for point, value in zip(x, evaluate(graph, x), strict=True):
        np.testing.assert_allclose(value, np.broadcast_to(f(point.copy()), value.shape), 1e-12)
    assert asymmetry(graph) is None or f not in SYMMETRIC


def swallows(x):
    with contextlib.suppress(Exception):
        if x.sum() > 0:
            return x
    return -x


def stale_view(x):
    flat = x.T
    x += 1
    return flat.T


def writes_to_reshape(x):
    x.reshape(-1)[0] = 0
    return x


def endless(x):
    while True:
        x = x[np.zeros(4000, int)]


@pytest.mark.parametrize(
    ("f", "reason"),
    [
        (lambda x: x if x[0, 0] > 0 else -x, "branches on a value"),
        (lambda x: max(x[0, 0], 0), "branches on a value"),
        (swallows, "branches on a value"),
        (lambda x: math.sin(x[0, 0]), "into a plain number"),
        (lambda x: float(x.sum()), "into a plain number"),
        (lambda x: x[int(x[0, 0])], "into an integer"),
        (scipy.special.j0, "calls j0"),
        (np.linalg.pinv, "calls numpy.linalg.pinv"),
        (lambda x: x.argmax(), "argmax"),
        (lambda x: x.astype(np.float32), "only float64"),
        (lambda x: x * 1j, "real number"),
        (lambda x: x[x > 0].sum(), "cannot depend on the values"),
        (stale_view, "reshaped view"),
        (writes_to_reshape, "reshaped view"),
        (lambda x: None, "returns None"),
        (lambda x: 1 / 0, "ZeroDivisionError"),
        (endless, "too large"),
    ],
)
def test_what_cannot_be_recorded_says_why(f, reason):
    with pytest.raises(TraceError, match=re.escape(reason)):
        trace(f, N, D)


def test_constants_are_copied():
    weights = np.ones(3)
    graph = trace(lambda x: x * weights, 1, 3)
    weights[:] = 5
    assert evaluate(graph, [[[1, 2, 3]]]).tolist() == [[[1, 2, 3]]]


def test_a_value_from_an_earlier_trace_is_refused():
    kept = []
    trace(lambda x: kept.append(x) or x, 2, 1)
    with pytest.raises(TraceError, match="earlier call"):
        trace(lambda x: x + kept[0], 2, 1)


@pytest.mark.parametrize(
    "f",
    [
        lambda x: x + 1e-9 * np.random.default_rng().random(),
        lambda x: 1e-20 * (x if isinstance(x, np.ndarray) else 2 * x),
    ],
)
def test_the_spot_check_catches_a_wrong_trace(f):
    with pytest.raises(TraceError, match="differs from its recording"):
        spot_check(f, trace(f, N, D), LO, HI)


def test_the_spot_check_allows_rounding_and_stays_in_k():
    def f(x):
        assert not isinstance(x, np.ndarray) or x[0, 0] >= 1.5e8
        return (x - x.mean()).sum()

    spot_check(f, trace(f, 50, 2), 1e8, 2e8, parse_condition("x[0, 0] >= 1.5e8", 50, 2))
