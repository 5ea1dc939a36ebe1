import pytest

from epsformer.formula import render
from epsformer.formula.parsing.parse import parse
from tests.formula.cases import CASES, D, N


@pytest.mark.parametrize(
    "text",
    [
        "x - (1 - x)/(2*x)",
        "-x**2 + (-x)**-3",
        "(x**2)**pi",
        "x*x[0] - x[1, 2]",
        "sum(x)*mean(x, axis=0)",
        "sum(x[None] - x[:, None], axis=1)",
        "maximum(x[:, 1:3], [1, 2.5])",
        "t1 = x - mean(x); t1*t1",
    ],
)
def test_a_plain_formula_is_shown_as_written(text):
    assert render.formula(parse(text, N, D)) == text


@pytest.mark.parametrize("text", CASES.values(), ids=CASES)
def test_every_node_has_a_short_description(text):
    graph = parse(text, N, D)
    for index in range(len(graph.nodes)):
        description = render.describe(graph, index)
        assert len(description) <= render.SHORT and description.strip(".")


def test_shared_nodes_do_not_blow_up():
    graph = parse("x = x*x + x; " * 200 + "x", 2, 1)
    assert len(render.describe(graph, -1)) <= render.SHORT
    assert len(render.formula(graph)) <= render.LONG
