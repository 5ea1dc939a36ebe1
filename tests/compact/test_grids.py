"""Models of formulas, run by the plain forward pass against plain NumPy."""

import itertools
import random
import re
import sys

import numpy as np
import pytest

import epsformer
from epsformer import EpsformerError
from epsformer.check.compact.grid import MESH
from epsformer.errors import CheckError
from epsformer.runtime.reference import forward
from tests.compact import arithmetic
from tests.compact.cases import GRIDS, grid_model, norm_of, uniform, wanted

every_case = pytest.mark.parametrize("name", GRIDS)


def run(model, x):
    return forward(model.data.weights, np.asarray(x, float), model.data.problem.outputs)


def in_cells(model, digits, share):
    """The point ``share`` of the way through each cell."""
    lo, hi = model.data.extras[MESH]
    return lo + (hi - lo) * (digits + share) / model.data.claims["mesh"]["size"]


def all_cells(model):
    shape, size = model.data.problem.lo.shape, model.data.claims["mesh"]["size"]
    return np.array(list(itertools.product(range(size), repeat=np.prod(shape)))).reshape(-1, *shape)


def near_edges(model, count):
    """Inputs with entries on and around the ramps between cells."""
    rng, claim = np.random.default_rng(1), model.data.claims["mesh"]
    shape = (count, *model.data.problem.lo.shape)
    share = np.where(rng.random(shape) < 0.6, rng.uniform(-2, 1, shape) * claim["strips"][0], 0.5)
    return in_cells(model, rng.integers(0, claim["size"] + 1, shape), share)


@every_case
def test_the_bound_holds_and_is_at_most_twice_the_error(name):
    case, model = GRIDS[name], grid_model(name)
    problem, bound = model.data.problem, model.certificate.bound
    x = uniform(problem, 3000)
    measured = norm_of(problem, run(model, x) - wanted(case, x))
    assert measured <= 1.05 * bound  # the measurement is itself a sample
    assert bound <= 2 * measured or problem.norm != 2
    assert bound <= case.arguments.get("eps", np.inf)
    assert model.width == max(problem.features, problem.outputs)
    assert model.data.weights.pos.any() == problem.positions


@every_case
def test_every_cell_holds_the_value_at_its_middle_all_over_its_core(name):
    case, model = GRIDS[name], grid_model(name)
    digits, (below, above) = all_cells(model), model.data.claims["mesh"]["strips"]
    middles = in_cells(model, digits, 0.5)
    values = run(model, middles)
    for share in (below, 1 - above):
        assert (run(model, in_cells(model, digits, share)) == values).all()
    if case.inside is None:
        expected = case.numpy(middles)
        assert abs(values - expected).max() <= 1e-5 * abs(expected).max()
        x = uniform(model.data.problem, 200)
        assert abs(run(model, x) - case.numpy(x)).max() <= model.certificate.interior_error


@every_case
def test_the_corners_of_the_closed_box_are_served(name):
    case, model = GRIDS[name], grid_model(name)
    problem = model.data.problem
    x = np.where(
        np.random.default_rng(0).random((20, *problem.lo.shape)) < 0.5, problem.lo, problem.hi
    )
    assert abs(run(model, x) - wanted(case, x)).max() <= model.certificate.interior_error


@every_case
def test_ramps_and_huge_inputs_stay_in_the_tables_range(name):
    model = grid_model(name)
    table = run(model, in_cells(model, all_cells(model), 0.5))
    x = near_edges(model, 400)
    x[:40, 0] = np.logspace(-320, 308, 40)[:, None] * np.resize([1, -1], (40, 1))
    y = run(model, x)
    assert (y >= np.minimum(table.min(axis=(0, 1)), 0)).all()
    assert (y <= np.maximum(table.max(axis=(0, 1)), 0)).all()


@every_case
def test_without_positions_the_output_is_exactly_zero_beyond_the_margin(name):
    model = grid_model(name)
    problem, margin = model.data.problem, model.certificate.margin
    if problem.positions:
        assert margin is None
        return
    assert margin < 1e-4 * (problem.hi - problem.lo).max()
    rng = np.random.default_rng(2)
    x = near_edges(model, 300)  # the other tokens may be on ramps
    distances = [1.01 * margin, 3 * margin, 1e17, 1e100, sys.float_info.max]
    for sample, distance in zip(x, itertools.cycle(distances)):
        place = rng.integers(problem.tokens), rng.integers(problem.features)
        distance = max(distance, 1.01 * margin)
        sample[place] = rng.choice([problem.lo[place] - distance, problem.hi[place] + distance])
    assert not run(model, x).any()


@pytest.mark.parametrize("name", ["pair", "triple", "a domain for each feature"])
def test_permuting_tokens_permutes_the_output_exactly(name):
    model = grid_model(name)
    x = uniform(model.data.problem, 100)
    x[:50, 1] = x[:50, 0]
    y = run(model, x)
    assert (y[:50, 0] == y[:50, 1]).all() and y[:50].any()
    for order in map(list, itertools.permutations(range(x.shape[1]))):
        assert (run(model, x[:, order]) == y[:, order]).all()


@every_case
def test_exact_arithmetic_and_any_order_of_summation_give_the_same_bits(name):
    model, rng = grid_model(name), random.Random(0)
    problem = model.data.problem
    sums = [arithmetic.exact_sum, *(arithmetic.shuffled_sum(rng, fused) for fused in (False, True))]
    for x in (uniform(problem, 1)[0], problem.hi):
        for add in sums:
            y = arithmetic.forward(model.data.weights, x, problem.outputs, add)
            assert y == run(model, x[None])[0].tolist()


@every_case
def test_plan_predicts_the_depth(name):
    planned = epsformer.plan(GRIDS[name].formula, method="compact", **GRIDS[name].arguments)
    assert planned.depth == pytest.approx(grid_model(name).depth, rel=0.1)
    assert (planned.width, planned.bits, planned.fits) == (grid_model(name).width, 53, True)


@every_case
def test_a_saved_model_verifies(name, tmp_path):
    model = grid_model(name)
    model.save(tmp_path / "m.safetensors")
    derived = epsformer.verify(epsformer.load(tmp_path / "m.safetensors"))
    assert derived.bound * (1 + 2**-11) == pytest.approx(model.certificate.bound, rel=1e-8)
    assert sum(model.certificate.terms.values()) == pytest.approx(model.certificate.bound)


@pytest.mark.parametrize("formula", ["x*sum(x)", "x*x[0]"])
@pytest.mark.parametrize("domain", [(0, 0), (0.5, 0.5), ([0, 3], [1, 3])])
def test_a_flat_box_has_no_error(formula, domain):
    request = dict(tokens=2, features=2, domain=domain, eps=1e-3, method="compact")
    model = epsformer.compile(formula, **request)
    assert epsformer.verify(model).bound < 1e-9
    assert epsformer.plan(formula, **request).depth == pytest.approx(model.depth, rel=0.1)


def test_a_fine_mesh_does_not_drift():
    model = epsformer.compile("x", tokens=1, domain=(-3, 5), mesh=10_001)
    x = in_cells(model, np.arange(0, 10_001, 97)[:, None, None], 0.5)
    assert abs(run(model, x) - x).max() < 1e-11
    assert model.depth < 10_001


def test_the_same_seed_gives_the_same_weights():
    case = GRIDS["triple"]
    again, other = (epsformer.compile(case.formula, seed=s, **case.arguments) for s in (0, 1))
    assert (again.data.weights.w_2 == grid_model("triple").data.weights.w_2).all()
    assert not np.array_equal(other.data.weights.w_2, again.data.weights.w_2)


@pytest.mark.parametrize(("eps", "norm"), [(1e-6, 2), (1e-18, 2), (0.01, 10)])
def test_the_rounding_floor_is_named_and_can_be_met(eps, norm):
    request = dict(tokens=1, domain=(0, 1), norm=norm)
    with pytest.raises(EpsformerError, match="below the rounding floor") as refusal:
        epsformer.compile("x", eps=eps, **request)
    floor = float(re.search(r"about (\S+)", str(refusal.value))[1])
    assert epsformer.compile("x", eps=floor, **request).certificate.bound <= floor


def test_a_request_past_the_size_limit_names_an_eps_that_fits():
    request = dict(tokens=2, domain=(0, 1), method="compact")
    assert not epsformer.plan("x + sum(x)", eps=1e-7, **request).fits
    with pytest.raises(EpsformerError, match=r"blocks.*would fit.*rounding floor") as refusal:
        epsformer.compile("x + sum(x)", eps=1e-7, **request)
    eps = float(re.search(r"eps=(\S+) would fit", str(refusal.value))[1])
    assert epsformer.plan("x + sum(x)", eps=eps, **request).fits


def test_a_plan_that_cannot_fit_gives_the_mesh_that_is_needed_or_none():
    request = dict(features=3, domain=(-2, 2), eps=1e-6, method="compact")
    planned = epsformer.plan("x - mean(x)", tokens=50, **request)
    assert not planned.fits and planned.mesh > 10**6
    assert len(repr(planned)) < 2000  # Python refuses to print an integer of 4,300 digits
    assert epsformer.plan("x - mean(x)", tokens=5000, **request).mesh is None
    with pytest.raises(EpsformerError, match="even with mesh=2, this model would have"):
        epsformer.compile("x - mean(x)", tokens=50, **request)


@pytest.mark.parametrize(
    ("formula", "request_", "message"),
    [
        ("x", dict(tokens=2, domain=(0, 1), mesh=10**9), r"mesh=\d+ would fit"),
        ("x", dict(tokens=500, features=100, domain=(0, 1), mesh=10**9), "No mesh is coarse"),
        ("x", dict(tokens=100, features=20, domain=(0, 1), eps=0.1), "No mesh is coarse"),
        ("x", dict(tokens=1000, domain=(0, 1), mesh=3), "tokens × width is limited"),
        ("x", dict(tokens=1, domain=(1e15, 1e15 + 1), mesh=50), "cannot tell 50 cells apart"),
        ("x", dict(tokens=1, domain=(-1e300, 1e300), mesh=2), "domain's ends reach 1e"),
        ("x*1e290", dict(tokens=1, domain=(0, 1), mesh=2), "values reach"),
        ("x/1e200", dict(tokens=2, domain=(0, 1e200), mesh=2), "too large for a float"),
    ],
)
def test_refusals_name_the_cause(formula, request_, message):
    with pytest.raises(EpsformerError, match=message) as refusal:
        epsformer.compile(formula, method="compact", **request_)
    assert not isinstance(refusal.value, CheckError)


@pytest.mark.parametrize(
    ("formula", "tokens", "where", "eps"),
    [
        ("sign(x - 0.3)", 1, None, 0.03),
        ("sqrt(abs(x))*max(x)", 2, None, 0.05),
        ("x + 1", 1, "abs(x) <= 0.37", 0.03),
    ],
)
def test_the_plan_sees_an_error_that_a_few_cells_hold(formula, tokens, where, eps):
    request = {"tokens": tokens, "domain": (-1, 1), "where": where, "eps": eps, "method": "compact"}
    planned, built = epsformer.plan(formula, **request), epsformer.compile(formula, **request)
    assert planned.depth == pytest.approx(built.depth, rel=0.1)
