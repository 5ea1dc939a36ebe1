"""The checker passes no circuit that breaks its bound."""

import copy
import math
import random
from dataclasses import replace
from functools import partial

import numpy as np
import pytest

import epsformer
from epsformer.check import verify as checker
from epsformer.errors import CheckError
from epsformer.formula.evaluate import evaluate
from epsformer.formula.parsing.parse import parse
from epsformer.runtime import reference
from tests import mutants
from tests.circuit.cases import Case
from tests.circuit.oracle import hard_points

WIDE = {"architecture": "wide"}
CAUSAL = WIDE | {"causal": True}
SUBJECTS = {
    "square": Case("x**2", eps=1e-4),
    "pooling": Case("x*mean(x) - max(x)", 3, eps=1e-3),
    "sine": Case("sin(9*x)", eps=1e-4),
    "cusp": Case("sqrt(abs(x))", eps=2e-2),
    "sort": Case("sort(x, axis=0)", 3),
    "reused rows": Case("x*x*x*x*x*x*x*x", eps=5e-2),
    "single": Case("exp(x) + x[0]", 2, eps=1e-3, options={"dtype": "float32"}),
    "wide curves": Case("sin(3*x)*mean(x)", 2, eps=1e-2, options=WIDE),
    "wide square": Case("x*x + x[::-1]", 3, eps=1e-4, options=WIDE),
}
HEADS = {
    "attention": Case("softmax(x @ x.T, axis=1) @ x", 3, 2, options=WIDE),
    "masked": Case("w = tril(exp(x @ x.T)); w @ x/sum(w, axis=1)[:, None]", 3, options=CAUSAL),
    "unmasked": Case("w = tril(exp(x @ x.T)); w @ x/sum(w, axis=1)[:, None]", 3, options=WIDE),
    "smoother": Case("softmax(-(x - x.T)**2, axis=1) @ x", 3, eps=1e-3, options=WIDE),
    "matrix": Case("[[1, -2, 3], [0, 1, 4], [2, 2, -1]] @ x", 3, options=WIDE),
    "gather": Case("roll(x, 1, axis=0)", 4, options=WIDE),
    "scan": Case("cumsum(x, axis=0)", 4, options=CAUSAL),
    "ranks": Case("sort(x, axis=0)", 3, options=WIDE),
}
SUBJECTS |= HEADS
MUTANTS = 100  # of each subject

verify = partial(checker.verify, sample=False)  # the tripwire would hide an unsound rule


def error_at(data, x):
    with np.errstate(all="ignore"):
        output = reference.forward(data.weights, x, data.problem.outputs)
        return np.abs(output - evaluate(data.problem.graph, x)).max()


@pytest.mark.parametrize("name", SUBJECTS)
def test_no_mutant_that_breaks_its_bound_passes(name):
    data, rng = SUBJECTS[name].compile().data, np.random.default_rng(7)
    mutators = [*mutants.WEIGHT_MUTATORS, *mutants.STATEMENT_MUTATORS, *[mutants.change_weight] * 4]
    mutators += [mutants.change_score] * 5 * (name in HEADS) + [mutants.flip_mask] * (name in HEADS)
    caught = 0
    for number in range(MUTANTS):
        mutant = mutators[number % len(mutators)](data, rng)
        try:
            verify(mutant.data)
        except CheckError as error:
            caught += 1
            if mutant.description.startswith(("w_", "b_", "blank")):
                assert error.block is not None, mutant.description
                assert str(error).startswith("stage "), mutant.description
        else:
            x = hard_points(mutant.data, rng)
            assert error_at(mutant.data, x) <= mutant.data.certificate.bound, mutant.description
    assert caught >= (0.6 if name in HEADS else 0.75) * MUTANTS  # a query with no key is harmless


@pytest.mark.parametrize("seed", range(30))
def test_a_spike_too_narrow_to_sample_is_caught(seed):
    """Three spare units make a tent 2^-30 wide, and the claims are made to own them or not."""
    rng = np.random.default_rng(seed)
    data = Case("relu(x) + 0.5*x", eps=1e-3).compile().data
    tensors, centre = mutants.editable(data), np.round(rng.uniform(-0.9, 0.9) * 1024) / 1024
    claims = {**data.claims, "steps": [dict(claim) for claim in data.claims["steps"]]}
    claim = claims["steps"][-1]
    block, [used] = claim["move"]
    spare = [unit for unit in range(4) if unit != used]
    tensors["w_1"][block, spare, 0] = 1
    tensors["b_1"][block, spare] = -centre - 2.0**-31 * np.array([-1, 0, 1])
    tensors["w_2"][block, claim["row"], spare] = 2.0**24 * np.array([1, -2, 1])
    if seed % 3:
        claim["move"] = [block, [used, *spare]]
    if seed % 3 == 2:  # and claim nothing of the steps, so that only the final bound can object
        del claim["error"]
        claims["outputs"] = [{"copies": output["copies"]} for output in claims["outputs"]]
    certificate = replace(data.certificate, bound=1e-3)
    mutant = replace(mutants.with_tensors(data, tensors), claims=claims, certificate=certificate)
    assert error_at(mutant, rng.uniform(-1, 1, (10_000, 1, 1))) < 1e-3
    assert error_at(mutant, np.full((1, 1, 1), centre)) > 1e-3
    with pytest.raises(CheckError):
        verify(mutant)


@pytest.mark.parametrize("name", [name for name in SUBJECTS if name not in ("sort", "reused rows")])
def test_the_bound_derived_for_altered_weights_holds(name):
    """With no claimed errors to stop it early, the checker must bound whatever it is given."""
    data, rng = SUBJECTS[name].compile().data, np.random.default_rng(3)
    claims = dict(data.claims)
    for key in ("steps", "outputs"):
        claims[key] = [{k: v for k, v in claim.items() if k != "error"} for claim in claims[key]]
    certificate = replace(data.certificate, bound=1e6)
    data = replace(data, claims=claims, certificate=certificate)
    data = replace(data, problem=replace(data.problem, eps=1e6))
    bounded = 0
    for turn in range(30):
        mutator = mutants.change_score if name in HEADS and turn % 2 else mutants.change_weight
        mutant = mutator(data, rng)
        try:
            bound = verify(mutant.data).bound
        except CheckError:
            continue
        bounded += 1
        assert error_at(mutant.data, hard_points(mutant.data, rng)) <= bound, mutant.description
    assert bounded >= 8


@pytest.mark.parametrize("seed", range(12))
def test_a_bump_too_narrow_to_sample_is_caught_in_a_wide_model(seed):
    """Three spare units make a tent 1e-9 wide, in the curve's table or straight in the output."""
    rng, sizes = np.random.default_rng(seed), epsformer.Architecture(1, 1, 256)
    data = Case("sin(3*x)", eps=1e-4, options={"architecture": sizes}).compile().data
    tensors, centre = mutants.editable(data), np.round(rng.uniform(-0.9, 0.9) * 1024) / 1024
    claims, spare = copy.deepcopy(dict(data.claims)), [253, 254, 255]
    curve = claims["steps"][1]
    block, row = (0, curve["rows"][0]) if seed % 4 else (1, 0)
    tensors["w_1"][block, spare, 0] = 1
    tensors["b_1"][block, spare] = -centre - 2.0**-31 * np.array([-1, 0, 1])
    tensors["w_2"][block, row, spare] = 2.0**21 * np.array([1, -2, 1])
    if seed % 4 > 1:
        curve["moves"][0][1] += spare
    for claim in (claims["steps"] + claims["outputs"]) * (seed % 4 == 3):
        del claim["error"]
    mutant = replace(mutants.with_tensors(data, tensors), claims=claims)
    assert error_at(mutant, rng.uniform(-1, 1, (10_000, 1, 1))) < 1e-4
    assert error_at(mutant, np.full((1, 1, 1), centre)) > 1e-4
    with pytest.raises(CheckError):
        verify(mutant)


def test_a_model_cannot_claim_lengths_at_which_it_is_wrong():
    for formula in ("x + sum(x)", "x - x[-1]", "x[::-1]", "sort(x, axis=0)", "exp(x)/sum(exp(x))"):
        data = Case(formula, 3, eps=1e-2, options=WIDE).compile().data
        lengths = {"shorter": range(2, 3), "shorter_graphs": (parse(formula, 2, 1),)}
        with pytest.raises(CheckError):
            verify(replace(data, problem=replace(data.problem, **lengths)))


def _leaves(value):
    """(container, key) for everything inside the claims."""
    for key in value if isinstance(value, dict) else range(len(value)):
        yield value, key
        if isinstance(value[key], dict | list):
            yield from _leaves(value[key])


@pytest.mark.parametrize("name", SUBJECTS)
def test_the_bound_derived_from_falsified_claims_holds(name):
    """Rows, units and blocks are aliased, moves dropped or repeated, and numbers made absurd."""
    data, rng = SUBJECTS[name].compile().data, random.Random(5)
    worst = error_at(data, hard_points(data, np.random.default_rng(0)))
    junk = [True, None, -1, 1.0, 0, 0.0, 1e308, 5e-324, math.nan, math.inf, 10**400, "1", [], {}]
    passed = 0
    for _ in range(MUTANTS // 2):
        claims = copy.deepcopy(dict(data.claims))
        for claim in claims["steps"] + claims["outputs"]:
            del claim["error"]
        del claims["program"]
        holder, key = rng.choice(leaves := list(_leaves(claims)))
        alike = [h[k] for h, k in leaves if type(h[k]) is type(holder[key])]
        holder[key] = copy.deepcopy(rng.choice(rng.choice([junk, alike, alike])))
        if rng.random() < 0.15:
            del holder[key]
        try:
            bound = verify(replace(data, claims=claims)).bound
        except CheckError:
            continue
        passed += 1
        assert worst <= bound
    assert passed < MUTANTS / 4


def test_a_spline_that_would_take_long_to_check_is_refused():
    data = Case("exp(x)").compile().data
    claims = copy.deepcopy(dict(data.claims))
    claims["steps"][1]["moves"] *= 1000
    with pytest.raises(CheckError, match="a spline has over 400 blocks"):
        verify(replace(data, claims=claims))


def test_a_failure_names_the_block_that_was_changed():
    data = Case("x**2").compile().data
    tensors = mutants.editable(data)
    tensors["w_2"][2, data.claims["steps"][1]["row"], 1] *= 1.001
    with pytest.raises(CheckError, match=r"stage 'x\*\*2', block 2: `x\*\*2` is claimed"):
        verify(mutants.with_tensors(data, tensors))


def test_a_stray_unit_that_could_overflow_is_caught():
    data = Case("relu(x)").compile().data
    tensors = mutants.editable(data)
    tensors["w_1"][0, 3, 0], tensors["b_1"][0, 3] = 1e308, 1e308
    with pytest.raises(CheckError, match="block 0: no claim explains unit 3"):
        verify(mutants.with_tensors(data, tensors))


def test_a_model_cannot_deny_its_positions():
    data = Case("x - x[0]", 2).compile().data
    with pytest.raises(CheckError, match="stated to use no positions"):
        verify(replace(data, problem=replace(data.problem, positions=False)))


def test_a_cut_in_float32_is_stated_for_the_rounded_input():
    """0.7 rounds to a float32 below 0.7, at which nothing was checked."""
    case = Case("1/x", eps=1e-3, options={"where": "x >= 0.7", "dtype": "float32"})
    assert case.compile().certificate.region.endswith("for the input as rounded to float32")


def test_verify_against_the_users_own_formula():
    model = Case("x*mean(x) + sin(x)", 4).compile()
    assert epsformer.verify(model, "sin(x) + (sum(x)/4)*x").bound <= model.certificate.bound
    for wrong in ("x*mean(x) + cos(x)", "x*mean(x) + sin(x) + 1e-5", "x*sum(x) + sin(x)", "x"):
        with pytest.raises(CheckError):
            epsformer.verify(model, wrong)


def test_both_the_stated_text_and_the_stored_graphs_are_checked():
    data = Case("1/x", options={"where": "abs(x) >= 0.5"}, eps=1e-3).compile().data
    texts = [{"formula": "2/x"}, {"where": "abs(x) >= 0.25"}, {"where": None}]
    for change in [*texts, {"graph": parse("2/x", 1, 1)}, {"condition": None}]:
        with pytest.raises(CheckError):
            verify(replace(data, problem=replace(data.problem, **change)))
