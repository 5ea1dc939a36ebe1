import math

import pytest

from epsformer.check.mesh import Cells, estimate_size, fit, table_error, tabulate
from epsformer.errors import EpsformerError
from tests.mesh.cases import BALL, SET, black_box, clamp_of, layout, problem


def admit(size):
    if size > 10**5:
        raise EpsformerError("too large")


def bound_at(task, mesh, ties, f):
    values, samples = tabulate(task, mesh, ties, f)
    return table_error(task, mesh, values, clamp=clamp_of(values), ties=ties, samples=samples).bound


SEARCHES = {
    "small": (problem(SET, n=2, positions=False), None, 0.05, True),
    "sampled cells": (problem(SET, n=2, positions=False), None, 0.004, True),
    "duplicates": (problem(SET, n=2, positions=False), None, 0.05, False),
    "one entry": (problem("sin(200*x)", domain=(-1, 1)), None, 0.004, True),
    "edge": (problem("x", n=2, domain=(-1, 1), positions=False, where=BALL), None, 0.2, True),
    "lipschitz": (*black_box(SET, n=2, lipschitz=7.0, positions=False), 0.03, True),
    "no constant": (*black_box(SET, n=2), 0.01, True),
}


@pytest.mark.parametrize("name", SEARCHES)
def test_the_mesh_is_adequate_nearly_least_and_predicted(name):
    task, f, budget, ties = SEARCHES[name]
    meshes = layout(task, 1e-9)
    found = fit(task, budget, meshes, admit, ties, f)
    size = found.mesh.size
    assert bound_at(task, found.mesh, ties, f) <= budget
    assert bound_at(task, meshes(min(size - 1, int(size * 0.85))), ties, f) > budget
    planned = estimate_size(task, budget, meshes, ties, f).size
    assert Cells.of(task, planned, ties).count == pytest.approx(len(found.values), rel=0.1)
    assert found.low <= found.values.min() + 1e-9 and found.values.max() <= found.high


def test_a_spike_that_the_sample_misses_is_still_paid_for():
    task = problem("x + exp(-1e9*(x - 0.37)**2)")
    found = fit(task, 5e-3, layout(task), admit)
    assert bound_at(task, found.mesh, True, None) <= 5e-3


@pytest.mark.parametrize("budget", [1e-7, 1e-30, 1e-280])
def test_sizes_too_large_to_build_follow_the_exact_law(budget):
    task = problem("x", n=2)
    size = estimate_size(task, budget, layout(task)).size
    assert math.log(size) == pytest.approx(-math.log(budget * math.sqrt(6)), abs=0.02)


def test_duplicate_columns_fall_like_a_root():
    task = problem("x*0 + 1", n=2, positions=False)
    assert estimate_size(task, 1e-8, layout(task), ties=False).size == pytest.approx(2e16, rel=0.05)


def test_many_entries_are_estimated_without_listing_cells():
    task = problem("x - mean(x)", n=1000, domain=(-1, 1), positions=False)
    assert estimate_size(task, 0.1, layout(task)).size > 2**500


def test_a_given_mesh_is_kept():
    task = problem("x", mesh=5)
    assert fit(task, 0.0, layout(task), admit).error == pytest.approx(0.1 / math.sqrt(3))


@pytest.mark.parametrize("budget", [0.0, 5e-324, 1e-301])
def test_a_budget_near_underflow_is_refused(budget):
    task = problem("1e-300*x")
    with pytest.raises(EpsformerError, match="below 1e-290"):
        estimate_size(task, budget, layout(task))


def test_an_estimate_stops_at_sizes_that_can_be_computed_with():
    task = problem("x", norm=1e308, positions=False)
    assert 10**300 < estimate_size(task, 0.1, layout(task, 1e-9)).size < 2**1100
