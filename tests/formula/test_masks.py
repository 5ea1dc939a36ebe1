"""Infinite masks, branches that are not chosen, one token, and names."""

import numpy as np
import pytest
import scipy.spatial.distance
import scipy.special

import epsformer
from epsformer.errors import EpsformerError
from epsformer.formula.defined import require_defined
from epsformer.formula.enclose import enclose
from epsformer.formula.evaluate import evaluate
from epsformer.formula.graph import Name
from epsformer.formula.influence import sources
from epsformer.formula.parsing.parse import parse
from epsformer.formula.serialise import from_json, names_to_json, to_json, with_names
from epsformer.formula.symmetry import asymmetry
from epsformer.formula.tracing.named import named
from epsformer.formula.tracing.trace import spot_check, trace
from epsformer.numeric.interval import Interval
from tests.formula.cases import as_function, points

MASKS = [
    "s = np.where(np.tri(n, dtype=bool), s, -np.inf)",
    "s = np.where(np.tril(np.ones((n, n))), s, -np.inf)",
    "s = s + np.triu(np.full((n, n), -np.inf), 1)",
    "s = (s + np.log(np.tri(n))) / 2",
    "s = s - np.where(np.arange(n)[:, None] < np.arange(n), np.inf, 0)",
    "s[np.tri(n) == 0] = -np.inf",
    "s[np.triu_indices(n, 1)] = -np.inf",
    "s[np.triu_indices_from(s, 1)] = float('-inf')",
    "np.putmask(s, np.tri(n) == 0, -np.inf)",
    "np.copyto(s, -np.inf, where=np.tri(n) == 0)",
    "for i in range(n): s[i, i + 1 :] = -np.inf",
    "s += np.triu(np.ones_like(s) * -np.inf, k=1)",
]
CONSUMERS = [
    "special.softmax(s, axis=1) @ x",
    "np.exp(s - special.logsumexp(s, axis=1, keepdims=True)) @ x",
    "np.exp(special.log_softmax(s[None], -1))[0] @ x",
    "w = np.exp(s - s.max(axis=-1, keepdims=True)); w / w.sum(-1, keepdims=True) @ x",
]


@pytest.mark.parametrize("consumer", CONSUMERS)
@pytest.mark.parametrize("mask", MASKS)
def test_masked_attention_as_people_write_it(mask, consumer):
    text = f"n = len(x); s = 2000 * x @ x.T; {mask}; {consumer}"
    for n in (1, 4):
        graph, x = trace(as_function(text), n, 2), points(3, shape=(n, 2)) - 0.5
        if mask.startswith("s ="):
            assert to_json(parse(text, n, 2)) == to_json(graph)
        with np.errstate(divide="ignore"):
            expected = [as_function(text)(point) for point in x]
        np.testing.assert_allclose(evaluate(from_json(to_json(graph)), x), expected, 1e-10)
        np.testing.assert_allclose(enclose(graph, Interval.point(x)).mid, expected, 1e-10)


@pytest.mark.parametrize(
    "text",
    [
        "d = abs(x - x.T) + np.where(np.eye(4), np.inf, 0); d.min(1, keepdims=True)",
        "d = (x - x.T)**2; np.fill_diagonal(d, np.inf); (1 / np.sqrt(d)).sum(1, keepdims=True)",
        "d = abs(x - x.T); np.fill_diagonal(d, np.inf); special.softmax(-d, 1) @ x",
        "s = np.where(np.eye(4), -np.inf, x.T); np.maximum(s, 0.5) @ x + special.expit(s) @ x",
    ],
)
def test_masking_the_diagonal_keeps_the_tokens_alike(text):
    graph = trace(as_function(text), 4, 1)
    spot_check(as_function(text), graph, 0, 1)
    assert np.isfinite(evaluate(graph, points(2, shape=(4, 1)))).all()
    assert asymmetry(graph) is None


@pytest.mark.parametrize(
    "text",
    [
        "where(tri(3), x @ x.T, -inf) @ x",
        "softmax(where(tri(3, 3, -1), x @ x.T, -inf), 1) @ x",
        "exp(where(x > 0, x, -inf) * x)",
        "exp(where(tri(3), x @ x.T, inf)) @ x",
    ],
)
def test_an_infinity_that_remains_is_refused(text):
    with pytest.raises(EpsformerError, match="inf"):
        parse(text, 3, 1)


def test_tril_of_a_batch_and_a_shift_at_one_token():
    text = "np.tril(np.stack([x @ x.T] * 2)).sum(0) @ x + np.concatenate([x[:1], 2*x[:-1]])"
    text += " + np.pad(np.diff(x, axis=0), ((1, 0), (0, 0))) + np.cumsum(x, axis=0) / len(x)"
    text += " + x[:-1].sum(0) + np.vstack([np.zeros((len(x) - 1, 2)), x[-1:]])"
    for n in (1, 2, 3):
        spot_check(as_function(text), trace(as_function(text), n, 2), -1, 1)


def test_only_the_chosen_branch_need_be_defined():
    graph = parse("where(x > 0.5, log(x), 1/(x - 1))", 1, 1)
    require_defined(graph, -1, 2)
    assert evaluate(graph, [[[-1.0]], [[1.0]]]).ravel().tolist() == [-0.5, 0.0]
    with pytest.raises(EpsformerError, match="is undefined at x = -1"):
        require_defined(parse("where(x < 0.5, log(x), 0)", 1, 1), -1, 2)
    with pytest.raises(EpsformerError, match="undefined"):
        require_defined(parse("select([x < 0, x > 1], [x, x], nan)", 1, 1), -1, 2)


def test_a_constant_choice_depends_only_on_what_it_chooses():
    graph = parse("where([[True], [False]], x, 0)", 2, 1)
    needed = sources(graph, len(graph.nodes) - 1, np.ones((2, 1), bool))
    assert needed[0].ravel().tolist() == [True, False]


@pytest.mark.parametrize("text", ["x[:, 0]", "sin(x[:, 0] + 1)", "mean(x*x)"])
def test_where_compares_operands_by_structure(text):
    graph = parse(f"where({text} > x[:, 1], {text}, x[:, 1])", 2, 2)
    assert {"maximum", "where", "less"} & {node.op for node in graph.nodes} == {"maximum"}


def test_assignments_and_marks_survive_as_distinct_names():
    graph = parse(
        "m = mean(x); k = 2; h = x - m[None]; h = named(h*h, 'h'); dead = sin(x); h*k", 3, 1
    )
    found = {name.text: (graph.nodes[name.node].op, name.kept) for name in graph.names}
    assert found == {"m": ("mean", False), "h_2": ("sub", False), "h": ("mul", True)}
    assert with_names(from_json(to_json(graph)), names_to_json(graph)).names == graph.names
    with pytest.raises(EpsformerError, match="belong to a node"):
        with_names(graph, [{"node": 99, "text": "a", "kept": False}])
    with pytest.raises(EpsformerError, match="not used in the result"):
        parse("a = named(sin(x), 'a'); x", 1, 1)


def test_named_in_a_callable():
    def f(x):
        return named(np.sin(x), "wave") + 1

    assert trace(f, 2, 1).names == (Name(1, "wave", kept=True),)
    assert named(x := np.ones(2), "plain") is x


def test_what_sympy_writes():
    sympy = pytest.importorskip("sympy")
    t = sympy.Symbol("t", real=True)
    pieces = sympy.Piecewise((t, t < 0.2), (t**2, (t >= 0.2) & (t < 0.7)), (sympy.log(t), t >= 0.7))
    for expression in (
        pieces + sympy.Piecewise((1, sympy.Eq(t, 0) | (t > 0.5)), (sympy.sin(t) / t, True)),
        sympy.Max(t, 0.5, t**2) + sympy.Min(t, 0.3) * sympy.Heaviside(t - 0.5) + abs(t - 0.4),
        sympy.gamma(t + 1) + sympy.loggamma(t + 1) + sympy.erfc(t) + sympy.sinc(t) + sympy.sech(t),
        sympy.sign(t) * sympy.Mod(t, 0.3)
        + sympy.atan2(t, 2)
        + sympy.cot(t + 1)
        + sympy.cbrt(t + 1),
        sympy.Matrix([[t, 1], [2, t + 3]]).inv()[0, 0] + sympy.floor(t),
    ):
        f = sympy.lambdify(t, expression)
        graph, x = trace(f, 2, 1), points(9, shape=(2, 1))
        np.testing.assert_allclose(evaluate(graph, x), f(x), 1e-13)


def test_scipys_functions_trace():
    def f(x):
        special = scipy.special
        pieces = np.piecewise(x, [x < 0.5, x >= 0.5], [lambda t: -t, np.sqrt])
        near = np.exp(-scipy.spatial.distance.cdist(x, x, "sqeuclidean")) @ x
        return special.xlogy(x, x) + special.entr(x) * special.ndtr(x) + pieces + near

    spot_check(f, trace(f, 3, 2), 0, 1)
    with pytest.raises(EpsformerError, match="each entry alone"):
        trace(lambda x: np.piecewise(x, [x > 0], [lambda t: t - t.mean()]), 3, 1)


@pytest.mark.parametrize("text", ["where(x > 0, x, nan)", "select([x < 0, x > 0.5], [0, 0], nan)"])
def test_a_circuit_refuses_a_nan_that_is_chosen(text):
    with pytest.raises(EpsformerError, match=r"undefined|defined near"):
        epsformer.compile(text, tokens=1, domain=(-1, 1), eps=1e-3)
