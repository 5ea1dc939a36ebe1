"""Continuous functions as people write them. None may be refused."""

import os

import numpy as np
import pytest

import epsformer
from epsformer.check.circuit import inspect
from epsformer.runtime import reference
from tests.curves.judging import PAIR, worst_error

SEEDS = int(os.environ.get("EPSFORMER_SEEDS", 18))
COSINES = PAIR + "t = x[:, 2]; sqrt(a*a + b*b - 2*a*b*cos(t))"
EXTENDED, CLAMPED = "continuous extension", "holds wherever"
CASES = [  # the formula, tokens, the ends of each feature, and what the certificate must say
    ("1/(1 + exp(-x))", 1, [(-40, 40)], None),
    ("log(1 + exp(x))", 1, [(-40, 40)], None),
    ("1/cosh(200*(x - 0.3))**4", 1, [(-1, 1)], None),
    ("(x - 1)/(x*x - 1)", 1, [(1.00001, 2)], None),
    ("p = softmax(x, axis=0); -sum(p*log(p))", 4, [(-5, 5)], None),
    (PAIR + "u = a/b; u/(exp(u) - 1)", 1, [(0.05, 5), (0.1, 5)], None),
    ("where(abs(x) <= 1, 0.5*x**2, abs(x) - 0.5)", 1, [(-3, 3)], None),
    ("where(x > 0, x, exp(x) - 1)", 1, [(-3, 3)], None),
    ("where(x <= 1, x, where(x <= 2, 1, 3 - x))", 1, [(0, 3)], None),
    ("sign(x)*x*x", 1, [(-1, 1)], None),
    ("where(x < 0.3, x, x + 1e-9)", 1, [(-1, 1)], None),
    ("where(x*x < 0.09, exp(x), exp(x) + 1e-8)", 1, [(-1, 1)], None),
    ("where(x > 0, x*log(x), 0)", 1, [(-1, 1)], None),
    ("sign(x)*sqrt(abs(x))", 1, [(-1, 1)], None),
    ("sin(x)/x", 1, [(-1, 1)], EXTENDED),
    ("u = x*x - 0.5; sin(u)/u", 1, [(-1, 1)], EXTENDED),
    ("-x*log(x)", 1, [(0, 1)], EXTENDED),
    (PAIR + "a*log(a/b)", 1, [(0, 1), (0.1, 1)], EXTENDED),
    (PAIR + "where(abs(a) <= b, a*a/2, b*(abs(a) - b/2))", 1, [(-2, 2), (0.3, 1)], None),
    (COSINES, 1, [(1, 2), (1, 2), (-1, 1)], CLAMPED),
]


def compiled(formula, ends=((-1, 1),), tokens=1, eps=1e-6, **options):
    lo, hi = np.transpose(ends)
    return epsformer.compile(
        formula, tokens=tokens, features=len(ends), domain=(lo, hi), eps=eps, **options
    )


@pytest.mark.parametrize("architecture", ["narrow", "wide"])
@pytest.mark.parametrize(("formula", "tokens", "ends", "note"), CASES)
def test_each_kind_compiles_and_says_where_its_bound_holds(
    formula, tokens, ends, note, architecture
):
    eps = 1e-5 if formula == COSINES else 1e-6
    model = compiled(formula, ends, tokens, eps, architecture=architecture)
    assert worst_error(model, formula, (0, 0.3, 1)) <= model.certificate.bound <= eps
    notes = " ".join(model.certificate.notes)
    assert [word for word in (EXTENDED, CLAMPED) if word in notes] == [note] * bool(note)


@pytest.mark.parametrize("formula", ["x*log(abs(x))*mean(x)", "where(x > mean(x), x*x, x*mean(x))"])
def test_a_saved_model_verifies_with_its_notes(formula, tmp_path):
    compiled(formula, tokens=2, eps=1e-3).save(path := tmp_path / "model.safetensors")
    model = epsformer.load(path)
    assert epsformer.verify(model).notes == model.certificate.notes


@pytest.mark.parametrize("architecture", ["narrow", "wide"])
def test_an_expression_costs_one_curve_or_less(architecture):
    def depth(formula, end=1):
        return compiled(formula, [(-end, end)], architecture=architecture).depth

    assert depth("1/(1 + exp(-x))", 40) <= 1.25 * depth("sigmoid(x)", 40)
    assert depth("x*x") == depth("x**2") <= 6
    assert compiled("abs(x) + clip(x, 0, 0.5)", eps=1e-14, architecture=architecture).depth <= 3


def test_a_fast_wave_keeps_its_reflections():
    assert compiled("x*sin(300*x)").depth <= 35


def test_a_curve_that_rounds_too_much_is_left_in_parts():
    formula = "v = clip(x, -0.5, 0.7) - x; exp(1/(abs(v*exp(-v**2)) + 0.2))"
    model = compiled(formula, [(-1, 1.5)], eps=1e-9)
    assert worst_error(model, formula, (-0.5, 0.7)) <= model.certificate.bound <= 1e-9


def test_a_named_value_is_not_fused_away():
    model = compiled("1/(1 + named(exp(-x), 'decay'))", eps=1e-3)
    assert any(step.detail == "decay" for step in inspect(model.data)[0].steps)


def test_a_jump_in_a_curve_can_be_cut_out():
    model = compiled("where(x > 0, exp(x), sin(x))", where="abs(x) >= 0.1")
    assert (
        abs(
            reference.forward(model.weights, np.array([[[-0.1]], [[0.1]]]), 1).ravel()
            - [np.sin(-0.1), np.exp(0.1)]
        ).max()
        <= 1e-6
    )


KINDS = [  # of u, which is 0 within the domain, and of another value w
    *("1/(1 + exp(-{k}*u))", "log(1 + exp({k}*u))/{k}", "1/cosh({k}*u)**3", "log(cosh({k}*u))/{k}"),
    *("exp({k}*u)/(exp({k}*u) + exp(-u))", "w*sin({c}*u)/u", "u/(exp({c}*u) - 1)", "tanh(u)/u"),
    *("(1 - cos({c}*u))/u**2", "u*log(abs(u))", "w*u*u*log(u*u)", "1/tanh(u) - 1/u"),
    *("exp(-{c}/u**2)", "log(1 + u*u)/u", "u*u/abs(u)", "where(u > 0, u*log(u)*w, 0)"),
    *("where(abs(u) < {c}, u*u/2, {c}*(abs(u) - {c}/2))", "where(u > 0, u, w*(exp(u) - 1))"),
    *("w*sign(u)*u", "where(u > w, u*u, u*w)", "where(u < 0, sin(u), u + 1e-10)"),
    *("(u > 0)*tanh(u) + (u <= 0)*u", "where(u*u < {c}, u*u, {c})", "abs(u - floor(u) - 0.5)"),
]
VARIABLES = ["a - {p}", "{p} - a", "3*(a - {p})", "a - b", "(a - {p})*b", "a - mean(a)"]
OUTSIDES = ["{}", "b*({})", "tanh({})", "mean({}) + b", "({}) + sin(b)"]


@pytest.mark.parametrize("seed", range(SEEDS))
def test_a_random_function_of_these_kinds_compiles_and_keeps_its_bound(seed):
    rng = np.random.default_rng(seed)
    k, c, p = int(rng.integers(5, 40)), round(rng.uniform(0.3, 2), 2), round(rng.uniform(-1, 1), 1)
    kind, variable = KINDS[seed * 7 % len(KINDS)], rng.choice(VARIABLES)
    body = rng.choice(OUTSIDES).format(kind.format(k=k, c=c))
    formula = f"{PAIR}u = {variable.format(p=p)}; w = {rng.choice(['b', 'cos(b)', '2'])}; {body}"
    eps, architecture = 10 ** -rng.uniform(3, 6), ["narrow", "wide"][rng.integers(2)]
    model = compiled(formula, [(-1, 1), (0.2, 1.5)], 2, eps, architecture=architecture)
    assert worst_error(model, formula, (p, 0.5), seed) <= model.certificate.bound <= eps, formula
