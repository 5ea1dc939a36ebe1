import numpy as np
import pytest

from epsformer.errors import EpsformerError
from epsformer.formula.enclose import enclose, enclose_gradient
from epsformer.formula.evaluate import evaluate
from epsformer.formula.parsing.parse import parse, parse_condition
from epsformer.numeric.interval import Interval
from tests.formula.cases import CASES, D, N, points, reference

TEXTS = CASES | {"activations": "gelu(4*x - 2)"}


def boxes():
    """Boxes from thin to wide, and two points in each."""
    rng, centre = np.random.default_rng(1), points(12)
    radius = np.geomspace(1e-7, 0.09, 12)[:, None, None]
    a, b = centre + radius * rng.uniform(-1, 1, (2, *centre.shape))
    return Interval(centre - radius, centre + radius), a, b


@pytest.mark.parametrize("text", TEXTS.values(), ids=TEXTS)
def test_values_and_slopes_are_enclosed(text):
    graph, (box, a, b) = parse(text, N, D), boxes()
    value, gradient = enclose_gradient(graph, box)
    at_a, at_b = reference(text, a), reference(text, b)
    for result in (value, enclose(graph, box)):
        assert result.defined[:8].all()
        assert not ((at_a < result.lo - 1e-12) | (at_a > result.hi + 1e-12)).any()
        assert (result.hi - result.lo)[0].max() < 1e-3
    change = (gradient * (b - a)[:, None, None]).sum(4).sum(3)[..., 0, 0]
    assert not ((at_b - at_a < change.lo - 1e-12) | (at_b - at_a > change.hi + 1e-12)).any()
    assert (gradient.hi - gradient.lo)[0].max() < 1e-2


@pytest.mark.parametrize(
    ("text", "lo", "hi", "slopes"),
    [
        ("softplus(x) - softplus(-x)", 0, 0, (1, 1)),
        ("abs(x)", -1, 2, (-1, 1)),
        ("abs(x)", 0, 2, (1, 1)),
        ("relu(x)", -1, 0, (0, 0)),
        ("relu(x)", -1, 1, (0, 1)),
        ("x*x", -1, 2, (-2, 4)),
        ("x**1.5", 0, 4, (0, 3)),
        ("floor(x)", 0, 0.5, (0, 0)),
        ("floor(x)", 0, 1, (np.nan, np.nan)),
        ("x > 0", 0, 1, (np.nan, np.nan)),
        ("sqrt(x)", 0, 1, (np.nan, np.nan)),
        ("log(x)", -2, -1, (np.nan, np.nan)),
    ],
)
def test_slopes_at_kinks_and_jumps(text, lo, hi, slopes):
    _, gradient = enclose_gradient(parse(text, 1, 1), Interval([[[lo]]], [[[hi]]]))
    np.testing.assert_array_equal((gradient.lo.item(), gradient.hi.item()), slopes)


@pytest.mark.parametrize("text", ["sort(log(x), axis=0)", "softmax(log(x))", "max(log(x)) > 0"])
def test_one_undefined_entry_spoils_what_it_may_reach(text):
    box = Interval([[[-1.0], [2.0]]], [[[1.0], [3.0]]])
    assert not enclose(parse(text, 2, 1), box).defined.any()


def test_softmax_is_sharp_and_never_overflows():
    graph = parse("softmax(x)", 3, 1)
    result = enclose(graph, Interval(np.full((1, 3, 1), -2.0), 2.0))
    np.testing.assert_allclose(result.lo, 1 / (1 + 2 * np.exp(4)), 1e-12)
    np.testing.assert_allclose(result.hi, 1 / (1 + 2 * np.exp(-4)), 1e-12)
    result = enclose(graph, Interval(np.full((1, 3, 1), -1e4), 1e4))
    assert (result.lo == 0).all() and (result.hi == 1).all()


def test_a_batch_of_many_chunks():
    graph, x = parse("sin(pi*x) * exp(sum(x) - x)", 2, 1), points(40_000, shape=(2, 1))
    result, value = enclose(graph, Interval.point(x)), evaluate(graph, x)
    assert np.abs(result.mid - value).max() < 1e-14 and (result.hi - result.lo).max() < 1e-13


@pytest.mark.parametrize(
    ("text", "where"),
    [
        ("sqrt(1 - sum(x*x))", "sum(x**2) <= 1"),
        ("sqrt(1 - sum(x*x))", "norm(x) <= 1"),
        ("sqrt(1 - x[:, 0]**2 - x[:, 1]**2)", "x[:, 0]**2 + x[:, 1]**2 <= 1"),
        ("1 / norm(x, axis=1, keepdims=True)", "all(norm(x, axis=1) >= 0.5)"),
        ("sqrt(x[1] - x[0])", "not x[0] > x[1]"),
        ("log(x)", "x >= [0.1, 0.2] and sum(x) < 3"),
        ("arcsin(sum(x))", "not (sum(x) > 1 or sum(x) < -1)"),
    ],
)
def test_a_condition_bounds_shared_sub_expressions(text, where):
    graph, condition = parse(text, 2, 2), parse_condition(where, 2, 2)
    rng = np.random.default_rng(0)
    x = rng.uniform(-1, 1, (2000, 2, 2))
    x = x[(evaluate(condition, x) == 1).reshape(len(x), -1).all(axis=1)]
    box = Interval(x - rng.random(x.shape), x + rng.random(x.shape))
    result, value = enclose(graph, box, condition), evaluate(graph, x)
    assert ((result.lo - 1e-12 <= value) & (value <= result.hi + 1e-12)).all()
    assert not enclose(graph, box).defined.all()


@pytest.mark.parametrize("where", ["x >= 0 or x <= -0.5", "any(x >= 0)", "not all(x < 0)"])
def test_an_alternative_bounds_nothing(where):
    box = Interval(np.full((1, 2, 1), -1.0), 1.0)
    assert (enclose(parse("x", 2, 1), box, parse_condition(where, 2, 1)).lo == -1).all()


def test_a_wrong_shape_is_refused():
    with pytest.raises(EpsformerError, match=r"expected inputs of shape \(batch, 2, 1\)"):
        enclose(parse("x", 2, 1), Interval.point(np.zeros((2, 1))))
