import contextlib
import random
import re
import warnings

import numpy as np
import pytest

from epsformer.errors import EpsformerError, EpsformerWarning
from epsformer.formula import library, limits, render
from epsformer.formula.evaluate import evaluate
from epsformer.formula.parsing.parse import parse, parse_condition
from epsformer.formula.serialise import from_json, to_json
from epsformer.formula.symmetry import asymmetry
from tests.formula.cases import CASES, D, N, points, reference


@pytest.mark.parametrize("text", CASES.values(), ids=CASES)
def test_formulas_mean_what_numpy_means(text):
    x = points(5)
    np.testing.assert_allclose(evaluate(parse(text, N, D), x), reference(text, x), 1e-12, 1e-13)


@pytest.mark.parametrize(
    ("text", "python"),
    [
        ("1 + x^2^0.5 * 2", "1 + x**2**0.5 * 2"),
        ("ln(x) + asin(x) + numpy.e + math.pi", "np.log(x) + np.arcsin(x) + np.e + np.pi"),
        ("sigmoid(x) + softplus(x)", "special.expit(x) + np.logaddexp(0, x)"),
        ("gelu(x - 0.5) + silu(x)", "gelu(x - 0.5) + x * special.expit(x)"),
        ("\n a = (x +\n 1)  # one more\n n, d = x.shape\n y = a / n;\n", "(x + 1) / 4"),
        ("[mean(x), 1_000]", "np.array([x.mean(), 1000])"),
        ("0.3 < x <= 0.6 or not x < 0.8", "(0.3 < x) & (x <= 0.6) | (x >= 0.8)"),
        ("2×x − π", "2*x - np.pi"),
        ("x[len(x) // 2] + ones(x.shape[1:])", "x[2] + 1"),
    ],
)
def test_spellings(text, python):
    x = points(5)
    np.testing.assert_allclose(evaluate(parse(text, N, D), x), reference(python, x), 1e-12)


def test_equal_nodes_merge_constants_fold_and_dead_nodes_go():
    graph = parse("unused = log(x); sin(x + 0.1*3) * sin(x + 0.1*3)", 2, 1)
    assert [node.op for node in graph.nodes] == ["input", "const", "add", "sin", "mul"]
    assert graph.nodes[1].value == 0.1 * 3


def test_a_reduction_over_all_axes_keeps_the_token_axis_visible():
    nodes = parse("sum(x)", 4, 3).nodes
    assert [(n.op, n.axis) for n in nodes[1:3]] == [("sum", 1), ("sum", 0)]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("sum(x, axis=1)", [[3], [7]]),
        ("sum(x, axis=0)", [[4, 6], [4, 6]]),
        ("x.T[0]", [[1], [3]]),
        ("x[1] * [1, 2]", [[3, 8], [3, 8]]),
        ("x @ [1, 1]", [[3], [7]]),
        ("x.ravel()", [[1, 2, 3, 4]] * 2),
        ("max(x)", [[4], [4]]),
    ],
)
def test_a_1d_result_follows_its_axis_when_n_equals_d(text, expected):
    assert evaluate(parse(text, 2, 2), [[[1, 2], [3, 4]]])[0].tolist() == expected


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("x[0] + x[:, 0]", "ambiguous"),
        ("[sum(x), 1, 2]", "ambiguous"),
        ("diff(x[:, 0])", "ambiguous"),
        ("x[:2]", "has shape (2, 3)"),
        ("x[None]", "has shape (1, 3, 3)"),
        ("1 + sinn(x)", "did you mean 'sin'?\n  1 + sinn(x)\n      ^"),
        ("np.tanj(x)", "unknown function 'tanj'; did you mean"),
        ("x.meen()", "did you mean 'mean'?"),
        ("x.sort()", "write sort(...)"),
        ("x + y", "the input is x"),
        ("2x", "a product needs a *"),
        ("x(1 + x)", "a product needs a *"),
        ("(x + 1", "expected ')', found the end"),
        ("", "found the end"),
        ("x $ 1", "unexpected character '$'"),
        ("x; x", "unused"),
        ("sin", "the function sin"),
        ("sum(x, axes=0)", "sum(a, axis=None"),
        ("sum(x, axis=2)", "no axis 2"),
        ("max(x, 0.5)", "write maximum(a, b)"),
        ("x[3]", "out of bounds"),
        ("x[0.5]", "expected an integer"),
        ("x[x > 0]", "cannot depend on the values of x"),
        ("x[:0]", "empty"),
        ("x + ones(2)", "do not broadcast"),
        ("x > 0 & x < 1", "(x > 0) & (x < 1)"),
        ("x + 1/0", "a constant is inf"),
        ("x + log(-1)", "a constant is nan"),
        ("__import__('os')", "unknown name"),
        ("x.__class__", "unknown attribute"),
        ("9**9**9**9", "overflows"),
        ("ones((10**5, 10**5))", "too large"),
        ("arange(1e15)", "too large"),
        ("tile(x, 10**9)", "too large"),
        ("x[ones((4000, 1)) - 1, ones((1, 9000))]", "too large"),
        ("x[" + "None, " * 9 + "]", "limit is 8"),
        pytest.param("(" * 5000 + "x" + ")" * 5000, "nested too deeply", id="brackets"),
        pytest.param("-" * 5000 + "x", "nested too deeply", id="signs"),
        pytest.param("x**" * 5000 + "x", "nested too deeply", id="powers"),
        pytest.param("x+" * limits.MAX_LENGTH + "x", "characters", id="length"),
        pytest.param("ones(10**6)" + "+1" * 1000, "too large", id="constants"),
        pytest.param("a=[1,1];" + f"a=[{'a,' * 99}];" * 6 + "a", "too large", id="lists of lists"),
    ],
)
def test_refusals_say_why(text, message):
    with pytest.raises(EpsformerError, match=re.escape(message)):
        parse(text, 3, 3)


@pytest.mark.parametrize("text", ["sort(x)", "cumsum(x, axis=1)", "softmax(x, 1)", "max(x, 0)"])
def test_a_likely_slip_is_a_warning(text):
    with pytest.warns(EpsformerWarning, match="axis"):
        parse(text, 4, 1)


def test_a_sum_of_2000_terms():
    graph = parse(" + ".join(f"sin({k}*x)/{k}" for k in range(1, 2001)), 2, 1)
    x, k = points(3, shape=(2, 1)), np.arange(1, 2001)
    expected = (np.sin(k * x) / k).sum(axis=2, keepdims=True)
    np.testing.assert_allclose(evaluate(from_json(to_json(graph)), x), expected, 1e-12)
    assert asymmetry(graph) is None
    assert len(render.formula(graph)) <= render.LONG
    assert render.describe(graph, -1).endswith("sin(2000*x)/2000")


def test_nesting_up_to_the_limit():
    levels = limits.MAX_NESTING
    graph = parse("1 + x*(" * levels + "1" + ")" * levels, 1, 1)
    assert evaluate(graph, [[[1.0]]]).item() == levels + 1


def test_many_tokens():
    text, x = CASES["standardise"], points(2, shape=(10_000, 2))
    np.testing.assert_allclose(evaluate(parse(text, 10_000, 2), x), reference(text, x), 0, 1e-12)
    with pytest.raises(EpsformerError, match="tokens must be between"):
        parse("x", limits.MAX_TOKENS + 1, 1)


@pytest.mark.parametrize(
    ("text", "holds"),
    [
        ("sum(x*x) <= 1", [True, False, False]),
        ("x >= 0", [True, True, False]),
        ("any(x > 0.8) and not all(x > 0)", [False, False, True]),
        ("0 <= x[0] < x[1]", [True, False, False]),
        ("log(x) < 0", [True, True, False]),
    ],
)
def test_conditions(text, holds):
    value = evaluate(parse_condition(text, 2, 1), [[[0.1], [0.2]], [[0.9], [0.9]], [[-1], [0.9]]])
    assert (value == 1).reshape(3, -1).all(axis=1).tolist() == holds


def test_a_condition_must_be_a_comparison():
    with pytest.raises(EpsformerError, match="must be a comparison"):
        parse_condition("sum(x*x) - 1", 2, 1)


def fuzzed(rng):
    """A case with a few words changed, or a function of odd arguments."""
    odd = ["x", "x[0]", "x > 0", "1", "0", "-1", "2.5", "1e308", "inf", "None", "'ij'", "[]", "()"]
    odd += ["[x, 1]", "(0, 1)", "[[1, 2]]", "sin", "np", "x.shape", "True", "x.sum", "1e9"]
    if rng.random() < 0.6:
        args = ", ".join(rng.choices(odd, k=rng.randrange(4)))
        return rng.choice([f"{rng.choice(sorted(library.NAMES))}({args})"] * 5 + [f"x[{args}]"])
    words = re.findall(r"\w+|\S", rng.choice(list(CASES.values())))
    for _ in range(rng.randint(1, 3)):
        i = rng.randrange(len(words))
        words[i : i + rng.randrange(2)] = [rng.choice([*odd, *words, *"()[],:;=.@^\n\0é"])]
    return "".join(words)


def test_fuzzed_text_gives_a_valid_graph_or_a_refusal():
    rng, accepted = random.Random(0), 0
    for _ in range(3000):
        with warnings.catch_warnings(), contextlib.suppress(EpsformerError):
            warnings.simplefilter("ignore", EpsformerWarning)
            graph = parse(fuzzed(rng), N, D)
            accepted += 1
            assert evaluate(graph, points(1)).shape == (1, N, graph.outputs)
            assert render.formula(graph) and render.describe(graph, -1)
    assert accepted > 100
