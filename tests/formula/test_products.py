"""Matrix products stay whole in the graph, and mean what NumPy's do."""

from fractions import Fraction

import numpy as np
import pytest

from epsformer.formula.enclose import enclose, enclose_gradient
from epsformer.formula.evaluate import evaluate
from epsformer.formula.expression import chebyshev, variable
from epsformer.formula.finish import function_graph
from epsformer.formula.parsing.parse import parse
from epsformer.formula.serialise import from_json, to_json
from epsformer.formula.symmetry import asymmetry
from epsformer.formula.tracing.trace import trace
from epsformer.numeric.chebyshev import Chebyshev
from epsformer.numeric.interval import Interval
from tests.formula.cases import D, N, points, reference

PRODUCTS = [
    "x @ x.T @ x",
    "np.dot(x, np.eye(3) + 1)",
    "(np.ones((4, 4)) - np.eye(4)) @ x",
    "(np.stack([x, x*x]) @ x.T @ x).sum(0)",
    "np.einsum('ij,kj,kl->il', x, x, x)",
    "np.einsum('...j,jk->...k', x, x.T @ x)",
    "h = x[:, :, None] * x[:, None]; np.einsum('hij,jhd->id', np.einsum('ihd,jhd->hij', h, h), h)",
    "np.tensordot(x, x.T @ x, 1)",
    "np.tensordot(x[:, None] * x[None], x[:, None] * x[:, :, None], ([1, 2], [0, 1]))",
    "np.inner(x, x) @ x",
    "np.dot(x, np.stack([x.T @ x, np.eye(3)])).sum(1)",
]


@pytest.mark.parametrize("text", PRODUCTS)
def test_a_product_is_one_node_with_numpys_value_and_slopes(text):
    graph, x = from_json(to_json(parse(text, N, D))), points(3)
    assert "matmul" in {node.op for node in graph.nodes}
    assert asymmetry(graph) is None
    np.testing.assert_allclose(evaluate(graph, x), reference(text, x), rtol=1e-13)
    value, gradient = enclose_gradient(graph, Interval.point(x))
    np.testing.assert_allclose(value.mid, reference(text, x), rtol=1e-13)
    step = np.zeros((N, D))
    step[1, 2] = 1e-6
    slope = (reference(text, x + step) - reference(text, x - step)) / 2e-6
    np.testing.assert_allclose(gradient.mid[..., 1, 2], slope, rtol=1e-6, atol=1e-6)


def test_format_1_has_no_matmul():
    assert "matmul" not in {node.op for node in parse("x @ x.T @ x", N, D, format=1).nodes}


def test_a_wide_product_over_many_tokens_is_enclosed_tightly():
    rng = np.random.default_rng(0)
    weights, x = rng.normal(size=(100, 100)), rng.normal(size=(1, 2000, 100))
    graph = trace(lambda x: x @ weights, 2000, 100)
    found = enclose(graph, Interval.point(x))
    assert (found.hi - found.lo).max() < 1e-10
    for i, j in rng.integers(0, 100, (20, 2)):
        exact = sum(Fraction(a) * Fraction(b) for a, b in zip(x[0, i], weights[:, j], strict=True))
        assert found.lo[0, i, j] <= exact <= found.hi[0, i, j]
    box = enclose(graph, Interval(-np.ones(x.shape), np.ones(x.shape)))
    np.testing.assert_allclose(box.hi[0, 0], np.abs(weights).sum(0), rtol=1e-12)


def test_a_chebyshev_curve_is_an_entrywise_operation():
    x = variable(2, 3)
    parabola = Chebyshev(np.array([[-1.0, 1.0, 0.5], [1.0, 1.0, 0.0]]))
    graph = from_json(to_json(function_graph(x, chebyshev(x, parabola))))
    at = points(2, shape=(2, 3))
    value, gradient = enclose_gradient(graph, Interval.point(at))
    np.testing.assert_allclose([evaluate(graph, at), value.mid], [at * at] * 2, atol=1e-15)
    np.testing.assert_allclose(gradient.mid[:, 1, 2, 1, 2], 2 * at[:, 1, 2])
    assert asymmetry(graph) is None
