"""The rules for curves are identities, whatever their parameters, and their proofs catch damage."""

import copy
import random
from dataclasses import replace

import numpy as np
import pytest

import epsformer
from epsformer.check import verify as checker
from epsformer.constructions.circuit.passes import Style, optimise
from epsformer.errors import CheckError, EpsformerError
from epsformer.formula.parsing.parse import parse
from epsformer.program.elaborate import elaborate
from epsformer.program.region import Region
from epsformer.program.rewrite import Inapplicable, sweep
from epsformer.program.rules import RULES, replay
from epsformer.program.rules.parameters import form_parameter
from tests import mutants
from tests.circuit.interpreter import run
from tests.curves.judging import PAIR, worst_error

REGION = Region(np.array([[-1.0, 0.25]] * 2), np.array([[1.0, 1.0]] * 2))
STYLE = Style(heads=2, head_size=1, units=4, causal=False, bits=53, slack=1e-8)
FORMULAS = [
    "b*sin(a)/(a + 2) + 3*exp(a - 2*b)*(2*b - a + 1)",
    "where(a > 0, b*(a + 2)*log(a + 2), b) + where(a < b, a*a, a*b + 1)",
    "(a + 2)*(log(a + 2) - b) + log((a + 2)/b) + log(a*a*b + 1)",
    "b*sign(a)*(a + a*b) + sign(a - b)*(a + 1) + (a >= 0)*(exp(a) - 1)*b",
    "where(abs(a) <= b, a*a/2, b*(abs(a) - b/2)) + where(a + 2 > 2*b, log((a + 2)/b/2), 0)",
    "sqrt(abs(a - 0.5))*cos(a) + where(a > mean(a), a*b, mean(a)*b) + log(a*a*b*b + a*b + 1)",
]


def _program(formula):
    return elaborate(parse(PAIR + formula, 2, 2))


def _assert_same(program, rewritten, rng):
    x = rng.uniform(REGION.lo, REGION.hi, (6, 2, 2))
    x[:2, 0, 0] = 0, x[1, 0, 1]  # on the lines where branches change
    for sample in x:
        np.testing.assert_allclose(run(rewritten, sample)[2], run(program, sample)[2], atol=1e-11)


def _guesses(site, rng):
    """A call of each rule, with parameters that are well formed but seldom right."""
    algebra = site.algebra
    names = algebra.cone(site.args)
    forms = [arg for name in names for arg in algebra.steps[name].args if arg.terms] + [*site.args]
    number, form = rng.randrange(len(site.args)), rng.choice(forms)
    terms = [name for name in sorted(site.args[number].terms) if rng.random() < 0.7]
    switches = [v for v in names if "sign" in str(algebra.steps[v].detail) + algebra.steps[v].op]
    switch = rng.choice(switches + [v for v in names if algebra.steps[v].op == "positive"] or names)
    order = rng.sample(range(count := rng.randint(2, 4)), count)
    return [
        ["fuse", [number, terms, form_parameter(form.linear)]],
        ["join_branches", [number, switch, rng.choice(algebra.steps[switch].operands or names)]],
        ["regroup", [], order[:1], order[1:]],
        ["distribute", number, terms],
        ["split_logarithm", rng.randrange(2)],
        ["factor_branches", form_parameter(form)],
        ["split_curve", *rng.choice([["1/2"], ["1/4", "3"]])],
    ]


def test_each_rule_is_an_identity_wherever_it_lets_itself_be_called():
    rng, points, applied = random.Random(0), np.random.default_rng(0), set()
    for program in map(_program, FORMULAS * 8):
        calls = []

        def make(site, calls=calls):
            guesses = [g for _ in range(3) for g in _guesses(site, rng)] if site.args else []
            for name, *parameters in rng.sample(guesses, len(guesses) // 3):
                try:
                    result = RULES[name](site, *parameters)
                except (Inapplicable, EpsformerError):
                    continue
                calls.append([site.index, name, *parameters])
                return result
            return site.unchanged()

        sweep(program, REGION, make)
        _assert_same(program, replay(program, REGION, [calls]), points)
        applied |= {call[1] for call in calls}
    assert len(applied) == 7, applied


@pytest.mark.parametrize("formula", FORMULAS)
def test_the_passes_keep_the_function(formula):
    program = _program(formula)
    _assert_same(program, optimise(program, REGION, STYLE).program, np.random.default_rng(1))


def test_no_pivot_makes_a_test_other_than_0_or_1():
    """Rules differ on what `where` means for any other test, so they could then disagree."""
    program = _program("((b > 0)*1.0 > a)*(where(b > 0, cos(a), 0) - a*cos(a))")
    tried = []

    def make(site):
        steps = site.algebra.steps
        for switch in [v for v in steps if steps[v].op == "positive" and site.op == "output"]:
            for pivot in (v for v in steps[switch].operands if steps[v].op == "positive"):
                tried.append(pivot)
                with pytest.raises(Inapplicable, match="test"):
                    RULES["join_branches"](site, [0, switch, pivot])
        return site.unchanged()

    sweep(program, REGION, make)
    assert tried


def _damaged(value, rng):
    if isinstance(value, list) and value and rng.random() < 0.85:
        k = rng.randrange(len(value))
        return [*value[:k], _damaged(value[k], rng), *value[k + 1 :]]
    return rng.choice(
        [0, 1, -1, 2.5, True, "1/0", "7", "x", [], [[]], [0, 0, 0], ["1", ["a", "1"]]]
    )


@pytest.mark.parametrize("formula", FORMULAS)
def test_a_damaged_parameter_is_refused_or_harmless(formula):
    program, rng = _program(formula), random.Random(2)
    log = optimise(program, REGION, STYLE).log
    for _ in range(15):
        damaged = copy.deepcopy(log)
        call = rng.choice([call for calls in damaged for call in calls if len(call) > 2])
        k = rng.randrange(2, len(call))
        call[k] = _damaged(call[k], rng)
        try:
            rewritten = replay(program, REGION, damaged)
        except Inapplicable:
            continue
        _assert_same(program, rewritten, np.random.default_rng(3))


def _model(formula, architecture, eps=1e-3):
    return epsformer.compile(formula, tokens=1, domain=(-1, 1), eps=eps, architecture=architecture)


@pytest.mark.parametrize("architecture", ["narrow", "wide"])
def test_no_mutant_of_a_fused_curve_that_breaks_its_bound_passes(architecture):
    formula = "where(x*x < 0.5, x*log(abs(x)), x*log(0.5)/2)"
    model, rng, caught = _model(formula, architecture), np.random.default_rng(4), 0
    for _ in range(20):
        mutant = mutants.change_weight(model.data, rng).data
        try:
            bound = checker.verify(mutant, sample=False).bound
        except CheckError:
            caught += 1
            continue
        assert worst_error(epsformer.Model(mutant), formula, (0, 0.5**0.5)) <= bound
    assert caught >= 10


@pytest.mark.parametrize("architecture", ["narrow", "wide"])
@pytest.mark.parametrize(
    "template",
    [
        "where(abs(x - 0.3) < 1e-12, sin(x) + {}, sin(x))",
        "where(x == 0.25, sin(x) + {}, sin(x))",
        "exp(x)*(1 + {}*exp(-(1e9*(x*x - 0.5))**2))",
        "(sin(x) + {}*x*exp(-1e20*x*x))/x",
    ],
)
def test_a_feature_that_no_sample_would_find_breaks_the_proof(template, architecture):
    data = _model(template.format(1e-9), architecture).data
    other = _model(template.format(1e-2), architecture, 0.1).data
    claims = {**data.claims, "log": other.claims["log"], "program": other.claims["program"]}
    forged = replace(data, problem=replace(other.problem, eps=data.problem.eps), claims=claims)
    with pytest.raises(CheckError, match="is claimed to within"):
        checker.verify(forged, sample=False)
