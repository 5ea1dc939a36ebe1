import contextlib
import copy
import json
import random

import numpy as np
import pytest

from epsformer.errors import EpsformerError
from epsformer.formula import render
from epsformer.formula.enclose import enclose
from epsformer.formula.evaluate import evaluate
from epsformer.formula.parsing.parse import parse
from epsformer.formula.serialise import from_json, to_json
from epsformer.numeric.interval import Interval
from tests.formula.cases import CASES, D, N, points

INPUT = {"op": "input", "shape": [2, 1]}


@pytest.mark.parametrize("text", CASES.values(), ids=CASES)
def test_round_trip(text):
    graph = parse(text, N, D)
    loaded = from_json(json.loads(json.dumps(to_json(graph))))
    np.testing.assert_array_equal(evaluate(loaded, points(2)), evaluate(graph, points(2)))


def test_the_format():
    assert to_json(parse("x[1] * [[0.1], [2]]", 2, 1)) == [
        INPUT,
        {"op": "take", "shape": [1, 1], "args": [0], "axis": 0, "indices": [1]},
        {"op": "reshape", "shape": [1], "args": [1]},
        {"op": "const", "shape": [2, 1], "value": [0.1, 2.0]},
        {"op": "mul", "shape": [2, 1], "args": [2, 3]},
    ]


@pytest.mark.parametrize(
    ("node", "message"),
    [
        (INPUT, "no other"),
        ({"op": "eval", "shape": [2, 1], "args": [0]}, "unknown operation"),
        ({"op": "sin", "shape": [2, 1], "args": [1]}, "earlier nodes"),
        ({"op": "sin", "shape": [2, 1], "args": [-1]}, "earlier nodes"),
        ({"op": "sin", "shape": [2, 1], "args": [False]}, "integers"),
        ({"op": "sin", "shape": [1, 2], "args": [0]}, "expected"),
        ({"op": "sin", "shape": [2, 1], "args": [0], "value": [1, 1]}, "exactly the fields"),
        ({"op": "add", "shape": [2, 1], "args": [0]}, "2 operand"),
        ({"op": "sum", "shape": [2, 1], "args": [0], "axis": -1}, "no axis"),
        ({"op": "take", "shape": [1, 1], "args": [0], "axis": 0, "indices": [2]}, "outside"),
        ({"op": "broadcast", "shape": [10**9, 2, 1], "args": [0]}, "too large"),
        ({"op": "const", "shape": [], "value": [float("nan")]}, "nan"),
        ({"op": "const", "shape": [], "value": [10**400]}, "too large"),
        ({"op": "const", "shape": [], "value": ["1"]}, "numbers"),
    ],
)
def test_bad_nodes(node, message):
    with pytest.raises(EpsformerError, match=f"node 1 .*{message}"):
        from_json([INPUT, node])


def test_too_much_work_in_all():
    with pytest.raises(EpsformerError, match="entries in all"):
        from_json([INPUT] + [{"op": "broadcast", "shape": [2, 2**21], "args": [0]}] * 20)


def test_a_damaged_graph_is_refused_or_can_be_used():
    rng = random.Random(0)
    originals = [to_json(parse(text, N, D)) for text in CASES.values()]
    junk = [None, True, -1, 0, 1, 2**70, 0.5, "sum", "sin", "add", [], [0], [1, 0], [[0]], {}]
    accepted = 0
    for _ in range(1000):
        value, graph = copy.deepcopy(rng.choice(originals)), None
        node = rng.choice(value)
        node[rng.choice(list(node))] = rng.choice(junk)
        with contextlib.suppress(EpsformerError):
            graph = from_json(value)
        if graph is not None:
            accepted += 1
            assert (
                enclose(graph, Interval.point(points(1))).shape == evaluate(graph, points(1)).shape
            )
            assert render.formula(graph)
    assert 10 < accepted < 500
