"""The arguments of compile: what they mean, and what is refused."""

import math
from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction

import numpy as np
import pytest

from epsformer import EpsformerError, EpsformerWarning, Table, TraceError
from epsformer.formula.evaluate import evaluate
from epsformer.problem.request import make_problem
from epsformer.problem.text import function_text

TABLE = Table(np.arange(6).reshape(3, 2, 1), [1, 2, 3])
NO_BOX = {"f": TABLE, "tokens": None, "domain": None}


def opaque(x):
    return np.array([[math.sin(value) for value in token] for token in x])


def request(f="x*x", **changes):
    return make_problem(f, **{"tokens": 2, "domain": (0, 1), "eps": 0.1} | changes)


MEANINGS = {
    # arguments -> method, norm, basis, positions
    "default": ({}, ("circuit", "sup", "proved", True)),
    "traced": ({"f": np.sin}, ("circuit", "sup", "proved", True)),
    "infinite norm": ({"norm": math.inf}, ("circuit", "sup", "proved", True)),
    "positions off": ({"positions": False}, ("circuit", "sup", "proved", False)),
    "circuit on a lopsided box": (
        {"positions": False, "domain": (0, [[1], [2]])},
        ("circuit", "sup", "proved", False),
    ),
    "numeric norm": ({"norm": 1}, ("compact", 1, "proved", False)),
    "mesh": ({"eps": None, "mesh": 4}, ("compact", 2, "proved", False)),
    "proof": ({"method": "proof"}, ("proof", 2, "proved", False)),
    "positions on": ({"norm": 2, "positions": True}, ("compact", 2, "proved", True)),
    "ordered": ({"f": "x*x[0]", "norm": 2}, ("compact", 2, "proved", True)),
    "lopsided box": ({"domain": (0, [[1], [2]]), "norm": 2}, ("compact", 2, "proved", True)),
    "box by feature": (
        {"features": 2, "domain": (0, [1, 2]), "norm": 2},
        ("compact", 2, "proved", False),
    ),
    "ball": ({"where": "sum(x*x) <= 1", "norm": 2}, ("compact", 2, "proved", False)),
    "wedge": ({"where": "x[0] <= x[1]", "norm": 2}, ("compact", 2, "proved", True)),
    "traced on a grid": ({"f": np.sin, "norm": 2}, ("compact", 2, "proved", False)),
    "lipschitz": ({"f": opaque, "lipschitz": 1}, ("compact", 2, "assumed", True)),
    "black box": ({"f": opaque, "method": "compact"}, ("compact", 2, "sampled", True)),
    "claimed equivariant": (
        {"f": opaque, "norm": 2, "positions": False},
        ("compact", 2, "sampled", False),
    ),
    "black box of one token": (
        {"f": opaque, "norm": 2, "tokens": 1},
        ("compact", 2, "sampled", False),
    ),
    "table": (NO_BOX, ("compact", "sup", "proved", True)),
    "table of one token": (
        NO_BOX | {"f": Table([1, 2], [3, 4])},
        ("compact", "sup", "proved", False),
    ),
}


@pytest.mark.parametrize(("arguments", "expected"), MEANINGS.values(), ids=MEANINGS)
def test_defaults_follow_from_the_other_arguments(arguments, expected):
    problem = request(**arguments)
    assert (problem.method, problem.norm, problem.basis, problem.positions) == expected


REFUSALS = [
    ({"f": 3}, "formula, a callable or an epsformer.Table, got 3"),
    ({"tokens": None}, "give tokens"),
    ({"tokens": 0}, "tokens must be at least 1, got 0"),
    ({"tokens": 2.0}, "tokens must be a whole number, got 2.0"),
    ({"tokens": True}, "whole number, got True"),
    ({"tokens": 10**5000}, "tokens is limited to 10,000"),
    ({"features": "2"}, "features must be a whole number"),
    ({"tokens": 1000, "features": 1000}, "tokens × features is limited"),
    ({"domain": None}, "give the domain"),
    ({"domain": 1}, "must be a pair"),
    ({"domain": "01"}, "must be a pair"),
    ({"domain": (0, 1, 2)}, "must be a pair"),
    ({"domain": ("0", "1")}, "lo must be real numbers"),
    ({"domain": (None, 1)}, "lo must be real numbers"),
    ({"domain": (False, True)}, "lo must be real numbers"),
    ({"domain": (0, 1j)}, "hi must be real numbers"),
    ({"domain": (0, [[1], [1, 2]])}, "hi must be an array of real numbers"),
    ({"domain": (0, 10**400)}, "hi must be an array of real numbers"),
    ({"domain": (0, [1, 2])}, r"shape \(2,\), which does not broadcast to \(2, 1\)"),
    ({"domain": (1, 0)}, "reversed: expected lo <= hi"),
    ({"domain": (0, [[1], [-1]])}, r"reversed at x\[1, 0\]"),
    ({"domain": (0, math.inf)}, "finite, got hi = inf"),
    ({"domain": (math.nan, 1)}, "finite, got lo = nan"),
    ({"domain": (-1e308, 1e308)}, "too large for float64"),
    ({"domain": (0, 1e39), "dtype": "float32"}, "too large for float32"),
    ({"where": lambda x: True}, "condition as text"),
    ({"eps": None}, "give eps"),
    ({"eps": 0}, "greater than 0"),
    ({"eps": -1e-3}, "greater than 0"),
    ({"eps": math.nan}, "eps must be finite"),
    ({"eps": math.inf}, "eps must be finite"),
    ({"eps": 10**400}, "eps must be finite"),
    ({"eps": True}, "eps must be a number"),
    ({"eps": "1e-3"}, "eps must be a number"),
    ({"mesh": 4}, "eps or mesh, not both"),
    ({"eps": None, "mesh": 0}, "mesh must be at least 1"),
    ({"eps": None, "mesh": 2.5}, "mesh must be a whole number"),
    ({"eps": None, "mesh": 4, "method": "circuit"}, "'circuit' has no mesh"),
    ({"method": "fast"}, "'auto', 'proof', 'compact', 'circuit' or 'fit', got 'fast'"),
    ({"norm": 0.5}, "p >= 1"),
    ({"norm": "L2"}, "p >= 1"),
    ({"norm": math.nan}, "norm must be finite"),
    ({"norm": 2, "method": "circuit"}, "worst-case error, not L_2"),
    ({"norm": "sup", "method": "proof"}, "bounds an L_p error"),
    ({"positions": "no"}, "True or False"),
    ({"f": "x - x[0]", "positions": False}, r"needs a positional encoding.*x\[0"),
    ({"norm": 2, "positions": False, "domain": (0, [[1], [2]])}, r"x\[1, 0\] in \[0.0, 2.0\]"),
    ({"f": opaque, "norm": 2, "positions": False, "where": "x[0] < x[1]"}, "in the condition"),
    ({"f": opaque, "lipschitz": -1}, "must not be negative"),
    ({"f": opaque, "lipschitz": 1, "method": "circuit"}, "takes no lipschitz"),
    ({"dtype": "float16"}, "'float64' or 'float32', got 'float16'"),
    ({"dtype": "float32", "norm": 2}, "more precision than float32"),
    ({"batched": 1}, "True or False"),
    ({"executor": 4}, "concurrent.futures.Executor"),
    ({"executor": ThreadPoolExecutor}, "concurrent.futures.Executor"),
    ({"checkpoint": True}, "checkpoint must be the name of a file"),
    ({"seed": -1}, "seed must be at least 0"),
    ({"seed": None}, "seed must be a whole number"),
    ({"f": "1/(x - 0.5)", "norm": 2}, "0.5"),
    (NO_BOX | {"method": "proof"}, "cannot compile a table"),
    (NO_BOX | {"tokens": 3}, r"\(2, 1\), not \(3, 1\)"),
    (NO_BOX | {"eps": None, "mesh": 4}, "a table has no mesh"),
    (NO_BOX | {"norm": 2}, "worst case over the rows"),
    (NO_BOX | {"where": "x > 0"}, "does not apply to a table"),
    ({"f": lambda x: 1 / 0, "norm": 2}, r"raised ZeroDivisionError.*x = \[\[0\."),
    ({"f": lambda x: x * math.nan, "lipschitz": 1}, r"returned NaN at x = \[\[0\."),
    ({"f": lambda x: None, "lipschitz": 1}, "real numbers"),
    ({"f": lambda x: np.zeros((3, 2)), "lipschitz": 1}, r"shape \(3, 2\): expected \(2, k\)"),
    ({"f": lambda x: x[0], "features": 2, "lipschitz": 1}, "2 tokens or the 2 features"),
    ({"f": np.sum, "batched": True, "lipschitz": 1}, "one result a sample"),
    ({"f": opaque, "lipschitz": 1, "where": "x - x > 0.5"}, "no point of the domain"),
]


@pytest.mark.parametrize(("arguments", "message"), REFUSALS, ids=[m for _, m in REFUSALS])
def test_refusal_names_the_cause(arguments, message):
    with pytest.raises(EpsformerError, match=message):
        request(**arguments)


def test_failed_trace_is_refused_rather_than_sampled():
    with pytest.raises(TraceError, match="'compact' takes any callable"):
        request(opaque)


def test_callable_that_differs_from_its_trace_is_not_proved():
    def two_faced(x):
        return 2 * x if isinstance(x, np.ndarray) else x

    with pytest.raises(TraceError, match="compact"):
        request(two_faced)
    assert request(two_faced, norm=2).basis == "sampled"


def test_numpy_and_other_numbers_become_plain_ones():
    problem = request(
        tokens=np.int32(2), domain=np.array([Fraction(1, 2), 3]), eps=np.float32(0.5),
        dtype=np.float32, seed=np.uint8(3),
    )  # fmt: skip
    values = (problem.tokens, problem.eps, problem.dtype, problem.seed)
    assert values == (2, 0.5, "float32", 3)
    assert [type(value) for value in values] == [int, float, str, int]
    assert problem.lo.tolist() == [[0.5], [0.5]]


def test_domain_is_copied_and_may_be_flat():
    end = np.array([[1.0], [2.0]])
    problem = request(domain=(end, end), method="proof")
    end[:] = 9
    assert problem.lo.tolist() == problem.hi.tolist() == [[1], [2]]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"lipschitz": 0}, "a formula needs no lipschitz"),
        ({"checkpoint": "values", "batched": True}, "a formula needs no batched or checkpoint"),
        ({"where": "sum(x) >= 3"}, "no point of the domain has"),
        ({"f": TABLE}, "a table needs no domain"),
    ],
)
def test_likely_mistakes_warn(arguments, message):
    with pytest.warns(EpsformerWarning, match=message):
        assert request(**arguments).basis == "proved"


@pytest.mark.parametrize("batched", [False, True])
@pytest.mark.parametrize(
    ("shape", "outputs"), [((), 1), ((3,), 1), ((2,), 2), ((5,), 5), ((1, 3), 3), ((3, 4), 4)]
)
def test_one_call_inside_the_region_counts_the_outputs(shape, outputs, batched):
    calls = []

    def f(x):
        calls.append(x.reshape(3, 2))
        return np.zeros((1, *shape) if batched else shape)

    problem = request(
        f, tokens=3, features=2, domain=(-1, 1), where="sum(x*x) <= 0.001", lipschitz=1,
        batched=batched,
    )  # fmt: skip
    assert problem.outputs == outputs
    assert len(calls) == 1
    assert (calls[0] ** 2).sum() <= 0.001


def test_batched_callable_is_traced_with_its_batch_axis():
    def centre(x):
        return x - x.mean(axis=1, keepdims=True)

    problem = request(centre, tokens=3, features=2, batched=True)
    x = np.random.default_rng(0).random((4, 3, 2))
    np.testing.assert_allclose(evaluate(problem.graph, x), centre(x), atol=1e-15)


def test_function_text():
    assert function_text(request("x ^ 2")) == "x ^ 2"
    assert function_text(request(np.sin)) == "sin(x)"
    assert function_text(request(opaque, norm=2)) == "opaque (a black box)"
    assert function_text(request(**NO_BOX)) == "a table of 3 rows"


def test_a_list_of_ranges_is_not_silently_taken_for_two_corners():
    request = {"tokens": 1, "features": 2, "eps": 0.1}
    with pytest.warns(EpsformerWarning, match=r"0.0 <= x\[:, 0\] <= 2.0") as caught:
        make_problem("x", domain=[(0, 1), (2, 3)], **request)
    assert caught[0].filename == __file__
    with pytest.raises(EpsformerError, match="not a range for each"):
        make_problem("x", domain=[(0, 1), (-3, -2)], **request)
