import random
import re
import warnings

import numpy as np
import pytest

from epsformer.errors import EpsformerError
from epsformer.formula.evaluate import evaluate
from epsformer.formula.parsing.parse import parse, parse_condition
from epsformer.formula.symmetry import asymmetry, condition_asymmetry
from tests.formula.cases import EQUIVARIANT, ORDERED, D, N, as_function, points, random_formula


@pytest.mark.parametrize("text", EQUIVARIANT.values(), ids=EQUIVARIANT)
def test_equivariance_is_proved(text):
    assert asymmetry(parse(text, N, D)) is None


@pytest.mark.parametrize("text", ORDERED.values(), ids=ORDERED)
def test_order_is_noticed(text):
    assert asymmetry(parse(text, N, D))


@pytest.mark.parametrize(
    ("text", "n", "reason"),
    [
        ("x*x[0]", 3, "x[0] picks tokens by position"),
        ("1 + cumsum(x, axis=0)", 3, "cumsum(x, axis=0) adds up tokens in their order"),
        ("sort(x, axis=0)", 3, "the rows of sort(x, axis=0) do not follow"),
        ("x + x.T", 3, "x + x.T pairs each token"),
        ("x - sum(x, axis=1)", 3, "pairs each token"),
        ("x * eye(3)", 3, "pairs each token"),
        ("x @ eye(3) + x * [1, 2, 3]", 3, None),
        ("x[::-1]", 2, None),
        ("x[0] * [1, 2, 3]", 1, None),
    ],
)
def test_reasons_with_three_features(text, n, reason):
    found = asymmetry(parse(text, n, 3))
    assert found is None if reason is None else re.search(re.escape(reason), found)


def test_conditions():
    assert condition_asymmetry(parse_condition("x[:, 0] <= x[:, 1] + mean(x)", 2, 2)) is None
    assert "x[0]" in condition_asymmetry(parse_condition("x[0] <= x[1]", 2, 2))


def test_random_array_code_matches_numpy_and_no_proof_is_false():
    rng, x, proved, refused = random.Random(0), points(1, shape=(3, 3)), 0, 0
    for _ in range(1500):
        inner = random_formula(rng, 4)
        text = rng.choice([f"{inner}.reshape(3, -1)", f"{inner}.reshape(1, -1)"])
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            try:
                expected = as_function(text)(x[0])
            except (ValueError, IndexError, TypeError):
                continue
            try:
                graph = parse(text, 3, 3)
            except EpsformerError as error:
                assert re.search("empty|has no axis|limit is 8", str(error)), text
                continue
        value = evaluate(graph, x)[0]
        np.testing.assert_allclose(
            value, np.broadcast_to(expected, value.shape), 1e-12, err_msg=text
        )
        if asymmetry(graph):
            refused += 1
            continue
        proved += 1
        for order in ([1, 0, 2], [1, 2, 0]):
            np.testing.assert_allclose(
                evaluate(graph, x[:, order])[0], value[order], 1e-12, err_msg=text
            )
    assert min(proved, refused) > 100
