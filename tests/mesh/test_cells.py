import itertools
import math
from fractions import Fraction

import numpy as np
import pytest

from epsformer.check.mesh import Cells, Mesh, representatives
from epsformer.errors import CheckError
from epsformer.numeric.rational import rationals
from tests.mesh.cases import BALL, layout, problem


@pytest.mark.parametrize(("tokens", "codes"), [(1, 5), (2, 1), (2, 4), (3, 5), (4, 3), (5, 6)])
@pytest.mark.parametrize("kind", ["product", "combinations", "combinations_with_replacement"])
def test_rows_are_those_of_itertools(tokens, codes, kind):
    cells = Cells(tokens, codes, orbits=kind != "product", ties=kind != "combinations")
    if kind == "product":
        expected = list(itertools.product(range(codes), repeat=tokens))
    else:
        expected = list(getattr(itertools, kind)(range(codes), tokens))
    assert cells.count == len(expected)
    for rows, chunk in cells.chunks(7):
        assert list(map(tuple, chunk.tolist())) == expected[rows]
        assert cells.rank(chunk).tolist() == list(range(rows.start, rows.stop))
        copies = [len(set(itertools.permutations(row))) ** cells.orbits for row in expected[rows]]
        assert np.exp(cells.log_multiplicity(chunk)) == pytest.approx(copies)


def test_a_thousand_tokens_have_few_orbits():
    cells = Cells(1000, 2, orbits=True)
    codes = cells.take(np.arange(cells.count))
    assert codes.sum(axis=1).tolist() == list(range(1001))
    assert cells.log_multiplicity(codes)[500] == pytest.approx(math.log(math.comb(1000, 500)))


@pytest.mark.parametrize("batch", [3, 100])
def test_float_boxes_hold_the_exact_cells(batch):
    mesh = Mesh(np.array([[Fraction(-1, 3), 0.1]]), np.array([[Fraction(22, 7), 0.1]]), 13)
    digits = np.random.default_rng(0).integers(0, 13, (batch, 1, 2))
    boxes = mesh.boxes(digits)
    start, stop = mesh.lo + mesh.step * digits, mesh.lo + mesh.step * (digits + 1)
    assert (rationals(boxes.lo) <= start).all() and (stop <= rationals(boxes.hi)).all()
    assert (boxes.hi - boxes.lo - mesh.step.astype(float)).max() < 1e-14
    assert (mesh.digits(mesh.codes(digits)) == digits).all()


@pytest.mark.parametrize(
    "arguments", [(1, 0, 4), (0, np.nan, 4), (0, np.inf, 4), (0, 1, 0), (0, 1, 4, (0.6, 0.6))]
)
def test_a_malformed_mesh_is_refused(arguments):
    lo, hi, *rest = arguments
    with pytest.raises(CheckError, match="mesh"):
        Mesh(np.full((1, 1), lo), np.full((1, 1), hi), *rest)


def test_representatives_lie_in_k_and_exist_wherever_a_cell_meets_it():
    task = problem("x", n=2, domain=(-1, 1), where=BALL)
    mesh = layout(task, pad=0.01)(15)
    digits = mesh.digits(Cells.of(task, 15).take(np.arange(225)))
    points, found = representatives(task, mesh, digits)
    assert all(sum(Fraction(v) ** 2 for v in point.flat) <= 1 for point in points[found])
    boxes = mesh.boxes(digits)
    nearest = np.clip(0, boxes.lo, boxes.hi)
    assert found[(nearest**2).sum(axis=(1, 2)) < 1].all()
    assert np.abs(points - boxes.mid)[found].max() < 2 * 2.04 / 15
