import math
from dataclasses import replace
from fractions import Fraction

import numpy as np
import pytest

from epsformer.check.mesh import Mesh, strip_bits, table_error, tabulate, unit_norm
from epsformer.check.mesh.integrand import Pieces, Taylor
from epsformer.check.mesh.strips import log_strips, log_unit_norm
from epsformer.errors import CheckError, EpsformerError
from epsformer.formula.evaluate import evaluate
from epsformer.numeric.interval import Interval
from tests.mesh.cases import BALL, CASES, SET, black_box, clamp_of, layout, measure, problem

STANDARDISE = "c = x - mean(x); c/sqrt(mean(c*c) + 0.1)"


def certify(task, mesh, ties=True, f=None, **more):
    values, samples = tabulate(task, mesh, ties, f)
    clamp = clamp_of(values)
    return values, table_error(task, mesh, values, clamp=clamp, ties=ties, samples=samples, **more)


@pytest.mark.parametrize("name", CASES)
@pytest.mark.parametrize("pad", [0, 0.07])
def test_the_bound_is_a_little_over_the_integrated_error(name, pad):
    arguments, size, most = CASES[name]
    task = problem(**arguments)
    mesh = layout(task, pad)(size)
    values, error = certify(task, mesh)
    true, worst = measure(task, mesh, values)
    assert 0.995 * true <= error.bound <= (most + 2 * pad) * true
    assert sum(error.terms.values()) == error.bound and min(error.terms.values()) >= 0
    if task.where is None:
        assert worst <= error.interior_error


@pytest.mark.parametrize("name", CASES)
def test_the_bound_holds_for_a_wrong_table(name):
    arguments, size, _ = CASES[name]
    task = problem(**arguments)
    mesh = layout(task, 0.2)(size)
    values, _ = tabulate(task, mesh, ties=False)
    values += np.abs(values).max() * np.random.default_rng(1).normal(0, 0.1, values.shape)
    error = table_error(task, mesh, values, clamp=clamp_of(values), ties=False)
    assert error.bound >= 0.995 * measure(task, mesh, values, ties=False, samples=50_000)[0]


@pytest.mark.parametrize("p", [1, 1.5, 2, 3, 4, 9, 1e3, 1e18, 1e308])
def test_the_identity_has_a_known_integral(p):
    task = problem("x", norm=float(p))
    exact = (1 / 16) / (p + 1) ** (1 / p)
    bound = certify(task, layout(task)(8))[1].bound
    assert exact <= bound <= exact * (1 + 1e-6 if p in (2, 4) else 1.16)


def test_duplicate_columns_cost_f_on_the_diagonal():
    task = problem("x*0 + 3", n=2, positions=False)
    error = certify(task, layout(task)(10), ties=False)[1]
    assert error.terms["duplicate columns"] == pytest.approx(math.sqrt(2 * 9 / 10))
    assert error.bound == pytest.approx(math.sqrt(2 * 9 / 10))
    assert error.excluded_measure == pytest.approx(0.1)
    assert error.interior_error < 1e-12


def test_overhang_costs_the_value_only_without_positions():
    for positions, expected in (True, 0), (False, math.sqrt(9 * 0.2)):
        task = problem("x*0 + 3", positions=positions)
        error = certify(task, layout(task, 0.1)(4))[1]
        assert error.terms["cells on K's edge"] == pytest.approx(expected)
        assert error.margin == (None if positions else pytest.approx(0.1))


def test_strips_and_tolerances():
    task, strip = problem("x*0 + 3", n=2, positions=False), Fraction(1, 1000)
    mesh = layout(task, strip=strip)(4)
    error = certify(task, mesh, tolerance={"rounding": 1e-3})[1]
    outer = (1 + 2 * strip / 4) ** 2
    measure = float(outer - (1 - 2 * strip) ** 2)
    assert measure <= error.excluded_measure <= 1.01 * measure
    assert error.terms["strips"] == pytest.approx(3 * math.sqrt(2 * measure), rel=0.01)
    assert error.terms["rounding"] == pytest.approx(1e-3 * math.sqrt(2 * outer))
    assert unit_norm(task, mesh) == pytest.approx(math.sqrt(2 * outer))
    assert error.interior_error == pytest.approx(1e-3)
    assert error.margin == pytest.approx(1 / 4000)


@pytest.mark.parametrize("positions", [True, False])
@pytest.mark.parametrize("p", [1.0, 2.0, 300.0])
def test_strip_bits_meets_its_budget(positions, p):
    task = problem("x*0 + 3", n=2, d=2, domain=(0, [1e-3, 5]), positions=positions, norm=p)
    box = np.zeros((2, 2)), np.full((2, 2), 5.0)
    bits = strip_bits(task, Mesh(*box, 3), 3.0, 1e-3)
    strip = Fraction(1, 4 << bits)
    on_strips = log_strips(task, Mesh(*box, 3, (strip, strip), strip))
    assert 0 < 3 * math.exp(log_unit_norm(task, on_strips)) <= 1e-3


@pytest.mark.parametrize("positions", [True, False])
@pytest.mark.parametrize("pad", [0.0, 0.5])
def test_a_null_set_has_no_error(positions, pad):
    task = problem("x + 1", n=2, d=2, domain=([0, 2], [1, 2]), positions=positions)
    values, error = certify(task, Mesh(task.lo - pad, task.hi + pad, 3))
    assert error.bound == 0 and "measure zero" in error.certificate("float64").notes[0]
    assert not positions or (values.max() == 3 and 0.1 < error.interior_error < 0.5)


@pytest.mark.parametrize("p", [2.0, 50.0])
def test_an_overhang_below_an_ulp_is_charged_exactly(p):
    task, pad = problem("x*0 + 3", domain=(1, 2), positions=False, norm=p), Fraction(1, 2**400)
    spare = (1 + 2 * pad) / 4  # a whole cell, which ends just short of K
    mesh = Mesh(np.array([[1 - pad - spare]]), np.array([[2 + pad]]), 5)
    assert certify(task, mesh)[1].bound == pytest.approx(3 * float(2 * pad) ** (1 / p), rel=1e-6)


def test_a_smooth_function_of_many_entries_is_bounded_within_twice_its_error():
    task = problem(STANDARDISE, n=7, domain=(-1, 1), positions=False)
    x = np.random.default_rng(0).uniform(-1, 1, (20_000, 7, 1))
    gaps = evaluate(task.graph, x) - evaluate(task.graph, (np.floor(x * 2) + 0.5) / 2)
    true = math.sqrt((gaps**2).sum(axis=(1, 2)).mean() * 2**7)
    assert true <= certify(task, layout(task)(4))[1].bound <= 2 * true


@pytest.mark.parametrize("formula", [STANDARDISE, "abs(x - x[0])*exp(x)", "sort(x*x, axis=0)"])
@pytest.mark.parametrize("p", [1.0, 2.0, 5.0])
def test_shells_narrow_a_bound_and_keep_it_true(formula, p):
    task, rng = problem(formula, n=3, norm=p), np.random.default_rng(0)
    lo = rng.uniform(-1, 1, (40, 3, 1))
    box = Interval(lo, lo + rng.uniform(0, 0.5, lo.shape))
    values, every = evaluate(task.graph, box.mid), np.ones(40, bool)
    one, four = (
        Taylor(task, task.graph, shells)(Pieces(box, values, np.arange(40), ~every, every))
        for shells in (1, 4)
    )
    x = box.lo + rng.random((2000, *lo.shape)) * (box.hi - box.lo)
    gaps = abs(evaluate(task.graph, x.reshape(-1, 3, 1)).reshape(x.shape) - values)
    assert (gaps.max(axis=0) <= four.worst).all() and four.mean.sum() < one.mean.sum()
    assert ((gaps**p).mean(axis=0) ** (1 / p) <= 1.05 * four.mean).all()


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (dict(formula="x/1e150", n=4, domain=(0, 1e150)), "excluded set's measure is too large"),
        (dict(formula="x", domain=(0, 1e300)), "error bound is too large"),
        (dict(formula="1/(x - 0.3)"), "no finite bound"),
    ],
)
def test_a_figure_that_overflows_is_a_refusal_and_no_failed_check(arguments, cause):
    task = problem(**arguments)
    with pytest.raises(EpsformerError, match=cause) as caught:
        certify(task, layout(task, strip=Fraction(1, 99))(4))
    assert not isinstance(caught.value, CheckError)


@pytest.mark.parametrize(
    "arguments",
    [
        dict(formula="1/(x - 0.3)"),
        dict(formula="sqrt(x - 1e-9)"),
        dict(formula="log(x - 2)"),
        dict(formula="1/(x[0] - x[1] + 0.013)", n=2),
        dict(formula="1/x", domain=(-1, 1), where="x >= -1e-9"),
    ],
)
def test_a_function_that_is_undefined_in_k_never_certifies(arguments):
    task = problem(**arguments)
    values = np.zeros((4**task.tokens, task.tokens, 1))
    with pytest.raises(EpsformerError):
        table_error(task, layout(task)(4), values, clamp=(0, 0))


def test_false_premises_are_refused():
    task = problem(SET, n=2, positions=False)
    mesh = layout(task)(4)
    values, _ = tabulate(task, mesh)
    good = dict(problem=task, mesh=mesh, values=values, clamp=(0, 1))
    for change, message in [
        (dict(values=values[1:]), "shape"),
        (dict(problem=replace(task, norm="sup")), "L_p norm"),
        (dict(values=values * np.nan), "finite"),
        (dict(clamp=(0, np.nan)), "finite"),
        (dict(tolerance={"rounding": np.nan}), "finite"),
        (dict(tolerance={"rounding": -1.0}), "finite"),
        (dict(problem=replace(task, hi=task.hi + 1e-15)), "cover"),
        (dict(problem=replace(task, hi=np.array([[1], [0.5]]))), "same domain"),
        (dict(problem=problem("x*x[0]", n=2, positions=False)), "equivariant"),
        (dict(problem=problem(SET, n=2, positions=False, where="x[0] <= 0.5")), "symmetric"),
    ]:
        with pytest.raises(CheckError, match=message):
            table_error(**{**good, **change})


@pytest.mark.parametrize("lipschitz", [None, 3.0])
@pytest.mark.parametrize("where", [None, BALL])
@pytest.mark.parametrize(("positions", "ties"), [(True, True), (False, True), (False, False)])
def test_black_boxes(lipschitz, where, positions, ties):
    task, f = black_box(
        "sin(x + sum(x))",
        n=2,
        domain=(-1, 1),
        lipschitz=lipschitz,
        where=where,
        positions=positions,
    )
    mesh = layout(task, 0.01)(12)
    values, error = certify(task, mesh, ties, f)
    true = measure(task, mesh, values, ties, f)[0]
    assert true <= error.bound <= (3 if lipschitz else 1.3) * true
    certificate = error.certificate("float64")
    assert certificate.basis == ("assumed" if lipschitz else "sampled")
    assert ("not a bound" in certificate.notes[0]) == (lipschitz is None)


def test_the_lipschitz_bound_is_attained_by_a_cone():
    task, f = black_box("max(abs(x - 0.5)) + 0*x", n=2, lipschitz=1.0, norm=3.0)
    mesh = layout(task)(1)
    values, error = certify(task, mesh, f=f)
    assert error.bound == pytest.approx(measure(task, mesh, values, f=f)[0], rel=1e-3)


@pytest.mark.parametrize("formula", ["3*x", "x + 0.01*sign(x - 0.5)"])
def test_samples_that_contradict_the_constant_are_refused(formula):
    task, f = black_box(formula, lipschitz=2.0)
    with pytest.raises(EpsformerError, match=r"contradicts lipschitz=2.*between x = "):
        certify(task, layout(task)(200), f=f)


@pytest.mark.parametrize("lipschitz", [None, 1.0])
def test_a_black_box_table_is_held_against_its_samples(lipschitz):
    task, f = black_box("x", lipschitz=lipschitz)
    mesh = layout(task)(5000)
    values, samples = tabulate(task, mesh, evaluate=f)
    values = values + (np.arange(5000) == 77)[:, None, None] * 50
    error = table_error(task, mesh, values, clamp=(0, 51), samples=samples)
    assert error.bound >= 50 / math.sqrt(5000)
    with pytest.raises(CheckError, match=r"mesh\.anchors"):
        table_error(task, mesh, values, clamp=(0, 51))


def test_one_row_among_too_many_duplicates_is_refused_at_once():
    task = problem("x", n=20, positions=False)
    with pytest.raises(EpsformerError, match="coarser mesh"):
        table_error(task, layout(task)(20), np.zeros((1, 20, 1)), clamp=(0, 0), ties=False)
