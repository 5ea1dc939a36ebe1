"""`solve` with a large constant matrix, against mpmath."""

import mpmath
import numpy as np
import pytest

import epsformer
from epsformer.errors import EpsformerError
from epsformer.formula.enclose import enclose
from epsformer.formula.parsing.parse import parse
from epsformer.numeric.interval import Interval

HILBERT = 1 / (1 + np.arange(9) + np.arange(9)[:, None])
RANDOM = np.random.default_rng(0).normal(size=(16, 16))


def solved(matrix, right):
    with mpmath.workprec(400):
        return list(mpmath.lu_solve(mpmath.matrix(matrix.tolist()), right.tolist()))


@pytest.mark.parametrize("matrix", [HILBERT, RANDOM, RANDOM[:4, :4] * 1e-200, np.tri(5)])
def test_the_solution_is_enclosed_tightly(matrix):
    x = np.eye(len(matrix))[0]
    graph = parse(f"solve({matrix.tolist()}, x[0])", 1, len(x))
    found = enclose(graph, Interval.point(x[None, None]))[0, 0]
    for lo, right, hi in zip(found.lo, solved(matrix, x), found.hi, strict=True):
        assert lo <= right <= hi
        assert hi - lo <= 1e-13 * abs(right) + 1e-300


def test_a_circuit_keeps_its_bound():
    matrix = np.eye(5) + 0.1 * RANDOM[:5, :5]
    model = epsformer.compile(
        lambda x: np.linalg.solve(matrix, x[0]), tokens=1, features=5, domain=(-1, 1), eps=1e-12
    )
    x = RANDOM[6:7, :5].clip(-1, 1)
    errors = [abs(a - b) for a, b in zip(solved(matrix, x[0]), model(x)[0], strict=True)]
    assert max(errors) <= epsformer.verify(model).bound


@pytest.mark.parametrize(
    ("matrix", "n", "message"),
    [
        ("ones((4, 4))", 4, "singular"),
        ("eye(17)", 17, "at most 16 × 16"),
        ("eye(4) + 1e-300*(1 - eye(4))", 4, "differ too much"),
    ],
)
def test_refusals(matrix, n, message):
    with pytest.raises(EpsformerError, match=message):
        parse(f"solve({matrix}, x)", n, 1)
