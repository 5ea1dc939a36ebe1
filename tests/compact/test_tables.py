"""Models of tables: every row, through the plain forward pass."""

import random
import re

import numpy as np
import pytest

import epsformer
from epsformer import EpsformerError, Table
from epsformer.constructions.compact.context import random_tags
from epsformer.errors import CheckError
from epsformer.runtime.reference import forward
from tests.compact import arithmetic
from tests.compact.cases import TABLE_EPS, TABLES, table_model

every_case = pytest.mark.parametrize("name", TABLES)


def run(model, x):
    return forward(model.data.weights, x, model.data.problem.outputs)


@every_case
def test_the_bound_is_the_largest_error_on_the_rows(name, tmp_path):
    (table, arguments), model = TABLES[name], table_model(name)
    certificate = model.certificate
    assert (certificate.norm, certificate.basis) == ("sup", "proved")
    measured = abs(run(model, table.inputs) - table.outputs).max()
    assert measured <= certificate.bound <= min(TABLE_EPS, measured * (1 + 1e-12))
    assert model.width == max(table.inputs.shape[2], table.outputs.shape[2])
    assert epsformer.plan(table, eps=TABLE_EPS, **arguments).depth == model.depth
    model.save(tmp_path / "m.safetensors")
    assert epsformer.verify(tmp_path / "m.safetensors") == certificate


@every_case
def test_exact_arithmetic_and_any_order_of_summation_give_the_same_bits(name):
    model, rng, x = table_model(name), random.Random(0), TABLES[name][0].inputs[-1]
    sums = [arithmetic.exact_sum, *(arithmetic.shuffled_sum(rng, fused) for fused in (False, True))]
    for add in sums[:: 2 if x.size > 50 else 1]:
        y = arithmetic.forward(model.data.weights, x, model.data.problem.outputs, add)
        assert y == run(model, x[None])[0].tolist()


@every_case
def test_off_the_rows_each_output_stays_in_its_range(name):
    table, rng = TABLES[name][0], np.random.default_rng(0)
    shape = (60, *table.inputs.shape[1:])
    near = table.inputs[rng.integers(len(table.inputs), size=60)] * rng.normal(1, 1e-13, shape)
    far = rng.normal(size=shape) * np.logspace(-5, 307, 60)[:, None, None]
    y = run(table_model(name), np.concatenate([near, far]))
    assert (y >= table.outputs.min(axis=(0, 1)) - TABLE_EPS).all()
    assert (y <= table.outputs.max(axis=(0, 1)) + TABLE_EPS).all()


@pytest.mark.parametrize("name", ["sets", "shared and tied tokens"])
def test_without_positions_any_order_of_a_row_is_served(name):
    table, model = TABLES[name][0], table_model(name)
    order = np.roll(np.arange(table.inputs.shape[1]), 1)
    assert not model.data.weights.pos.any()
    assert abs(run(model, table.inputs[:, order]) - table.outputs[:, order]).max() <= TABLE_EPS


def test_depth_is_at_most_two_blocks_a_token():
    rng = np.random.default_rng(0)
    for rows in (100, 1000):
        table = Table(rng.normal(size=(rows, 5, 9)), rng.normal(size=rows))
        assert 10 * rows < epsformer.plan(table, eps=1e-6).depth < 10 * rows + 60


@pytest.mark.parametrize("seed", range(12))
def test_random_tables_with_crowded_tokens(seed):
    """Tokens a few floats apart merge into one kind; the last token keeps the rows apart."""
    rng = np.random.default_rng(seed)
    rows, n, d = 40, rng.integers(2, 5), rng.integers(1, 4)
    x = rng.normal(size=d) + rng.normal(size=(rows, n, d)) * 10.0 ** rng.uniform(
        -16, -10, (rows, n, 1)
    )
    x[:, -1] = rng.normal(size=(rows, d))
    table = Table(x * 10.0 ** rng.integers(-9, 9), rng.normal(size=rows))
    model = epsformer.compile(table, eps=1e-12, positions=bool(seed % 2), seed=seed)
    assert abs(run(model, table.inputs) - table.outputs).max() <= model.certificate.bound <= 1e-12


def test_clashing_codes_are_repaired_where_no_fresh_draw_would_do():
    """5,000 tokens leave so few integers that a draw has about ten clashes."""
    members = np.arange(600_000).reshape(-1, 5000)
    tags = random_tags(members, members.ravel(), seed=0)
    assert len(np.unique(tags.codes(members))) == members.size


SWAPPED = [[[0.0], [1.0]], [[5.0], [6.0]], [[1.0], [0.0]]]


@pytest.mark.parametrize(
    ("table", "positions", "message"),
    [
        (Table([3, 1, 2, 1], [0, 5, 0, 6]), None, "rows 1 and 3 contradict each other"),
        (Table([3, 1, 2, 1, 3, 3, 2], [0, 5, 0, 6, 1, 0, 0]), None, "involve 5 of the 7 rows"),
        (Table([0, 1, 1e-15], [0, 0, 1]), None, "rows 0 and 2 cannot be told apart"),
        (Table(SWAPPED, [1, 2, 3]), False, "without positions, rows 0 and 2 contradict"),
        (Table([[[4.0], [4.0]]], [[[1], [2]]]), False, "row 0 contradicts itself"),
        (Table([0, 1e300], [0, 1]), None, "inputs reach 1e"),
        (Table([0, 1], [0, 1e300]), None, "outputs reach 1e"),
    ],
)
def test_refusals_name_the_rows(table, positions, message):
    with pytest.raises(EpsformerError, match=message):
        epsformer.compile(table, eps=1e-6, positions=positions)


def test_the_rounding_floor_is_named_and_can_be_met():
    table = Table([0, 1, 2], [0.1, 0.7, np.pi])
    with pytest.raises(EpsformerError, match="below the rounding floor") as refusal:
        epsformer.compile(table, eps=1e-17)
    floor = float(re.search(r"which is (\S+)", str(refusal.value))[1])
    assert epsformer.compile(table, eps=floor).certificate.bound <= floor < 1e-13


def test_a_table_can_be_verified_against_a_formula():
    x = np.arange(12.0).reshape(6, 2, 1)
    model = epsformer.compile(Table(x, x * x), eps=1e-6)
    assert epsformer.verify(model, "x*x").bound == 0
    with pytest.raises(CheckError, match="row 5 is off by 11"):
        epsformer.verify(model, "x*x + x")


def test_iris():
    iris = pytest.importorskip("sklearn.datasets").load_iris()
    model = epsformer.compile(Table(iris.data[:, None, :], iris.target), eps=1e-9)
    assert (run(model, iris.data[:, None, :]).ravel() == iris.target).all()
