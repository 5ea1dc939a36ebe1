"""The checker against damaged models: whatever it passes must still keep its promises."""

import random
import sys
from dataclasses import replace
from functools import cache

import numpy as np
import pytest

import epsformer
from epsformer import Table
from epsformer.check.compact.blocks import attend
from epsformer.check.compact.boxes import Boxes
from epsformer.check.compact.execute import MAX_STEPS
from epsformer.check.compact.grid import MESH
from epsformer.check.verify import verify
from epsformer.constructions.blocks import Block, Head
from epsformer.constructions.builder import Builder
from epsformer.errors import CheckError
from epsformer.formula.evaluate import evaluate
from epsformer.runtime.reference import forward
from tests import mutants
from tests.compact import arithmetic
from tests.compact.cases import norm_of, table_model, uniform

GRIDS = {
    "set": ("x - 2*sum(x)", dict(tokens=3, mesh=3)),
    "pair": ("x - 2*sum(x)", dict(tokens=2, mesh=5)),
    "sequence": ("x + 3*x[1]", dict(tokens=2, mesh=5)),
    "features": ("x[:, ::-1] + 1", dict(tokens=1, features=2, mesh=4)),
}
TABLES = ("one token", "sequences", "sets")
SEEDS = 7


@cache
def original(name):
    if name not in GRIDS:
        return table_model(name).data
    return epsformer.compile(GRIDS[name][0], domain=(-1, 1), **GRIDS[name][1]).data


def run(data, x):
    with np.errstate(all="ignore"):
        return forward(data.weights, x, data.problem.outputs)


def stage(data, name):
    return next(stage for stage in data.stages if stage.name == name)


def rejection(data):
    try:
        verify(data)
    except CheckError as error:
        return error
    return None


def assert_promises_kept(data):
    problem, certificate = data.problem, data.certificate
    if problem.table is not None:
        x, y = problem.table.inputs, problem.table.outputs
        assert abs(run(data, x) - y).max() <= certificate.bound
        exact = arithmetic.forward(data.weights, x[0], problem.outputs, arithmetic.exact_sum)
        assert abs(np.array(exact, float) - y[0]).max() <= certificate.bound
        return
    x = uniform(problem, 1500)
    errors = run(data, x) - evaluate(problem.graph, x)
    assert norm_of(problem, errors) <= 1.05 * certificate.bound  # the measurement is a sample
    assert abs(errors).max() <= certificate.interior_error
    if not problem.positions:
        x[:, -1, -1] = np.resize([1, -1], len(x)) * (
            1 + np.geomspace(1.01 * certificate.margin, 1e308, len(x))
        )
        assert not run(data, x).any()


def change_row(data, rng):
    """Change one number of the stored table, by a little or a lot."""
    parts = [data.problem.table.inputs.copy(), data.problem.table.outputs.copy()]
    part = parts[rng.integers(2)]
    part.flat[rng.integers(part.size)] += 10.0 ** -int(rng.integers(0, 14))
    return mutants.Mutant(replace(data, problem=replace(data.problem, table=Table(*parts))), "row")


def move_mesh(data, rng):
    """Falsify a corner of the mesh."""
    corners = data.extras[MESH].copy()
    corners[rng.integers(2)] += rng.choice([-1, 1]) * 10.0 ** -int(rng.integers(0, 15))
    return mutants.Mutant(replace(data, extras={MESH: corners}), "mesh")


SHARED = (*mutants.WEIGHT_MUTATORS, mutants.lower_bound, mutants.falsify_claim)
PAIRS = [
    *((name, mutator) for name in TABLES for mutator in (*SHARED, change_row)),
    *(
        (name, mutator)
        for name in GRIDS
        for mutator in (*SHARED, mutants.widen_domain, mutants.change_formula, move_mesh)
    ),
]


def seeds(mutator):
    return range(SEEDS * (4 if mutator is mutants.change_weight else 1))


def test_there_are_enough_mutants():
    assert sum(len(seeds(mutator)) for _, mutator in PAIRS) >= 550


@pytest.mark.parametrize(("name", "mutator"), PAIRS)
def test_no_mutant_that_breaks_a_promise_passes(name, mutator):
    rejected = 0
    for seed in seeds(mutator):
        mutant = mutator(original(name), np.random.default_rng([seed, len(name)]))
        if (error := rejection(mutant.data)) is None:
            assert_promises_kept(mutant.data)
            continue
        rejected += 1
        if mutant.block is not None:
            assert error.block is not None, (mutant.description, error)
            assert f"block {error.block}" in str(error)
    assert rejected


@pytest.mark.parametrize("name", [*GRIDS, *TABLES])
def test_a_damaged_lookup_block_is_the_one_named(name):
    data = original(name)
    lookup = stage(data, "lookup")
    for block in np.linspace(lookup.start, lookup.stop - 1, 4).astype(int):
        tensors = mutants.editable(data)
        tensors["w_2"][block, 0, 0] += 0.5
        assert str(rejection(mutants.with_tensors(data, tensors))).startswith(
            f"stage 'lookup', block {block}:"
        )


@pytest.mark.parametrize("name", ["pair", "sequence"])
@pytest.mark.parametrize("bits", range(20, 42, 3))
def test_a_step_that_is_late_by_a_sliver_is_found(name, bits):
    """The step moves up by 2^-bits, so that a sliver of its cell falls to the cell below."""
    data = original(name)
    block = data.claims["staircases"][0][1] - 3  # the step up to cell 2 of the first token
    tensors = mutants.editable(data)
    ramp = tensors["b_1"][block, 0] - tensors["b_1"][block, 1]
    tensors["b_1"][block, :2] -= 2.0**-bits
    tensors["w_2"][block, 0, :2] += np.array([-1, 1]) * 2.0**-bits / ramp
    mutant = mutants.with_tensors(data, tensors)
    lo, hi = data.extras[MESH]
    witness = np.zeros((1, 2, 1))
    witness[0, 0] = lo[0] + (hi - lo)[0] * (2 + data.claims["mesh"]["strips"][0]) / 5
    x = uniform(data.problem, 500)
    assert (run(mutant, x) == run(data, x)).all()
    if 2.0**-bits > 2 * ramp:
        assert (run(mutant, witness) != run(data, witness)).any()
        assert rejection(mutant).block in (block, block + 1)


@pytest.mark.parametrize("name", GRIDS)
def test_a_missing_clamp_is_found_though_it_only_matters_on_the_ramps(name):
    data = replace(original(name), certificate=verify(original(name)))  # claimed with no slack
    tensors = mutants.editable(data)
    tensors["w_2"][stage(data, "clamp").start + 1] = 0  # the clip from below
    mutant = mutants.with_tensors(data, tensors)
    x = uniform(data.problem, 500)
    assert (run(mutant, x) == run(data, x)).all()
    assert rejection(mutant) is not None


@pytest.mark.parametrize("name", ["set", "pair", "features"])
def test_a_missing_guard_is_found_though_it_only_matters_for_huge_inputs(name):
    data = original(name)
    tensors = mutants.editable(data)
    tensors["w_2"][stage(data, "guard").stop - 1] = 0  # the clip from above
    mutant = mutants.with_tensors(data, tensors)
    x = uniform(data.problem, 500)
    assert (run(mutant, x) == run(data, x)).all()
    assert np.isnan(run(mutant, x * 0 + sys.float_info.max)).any()
    assert "overflow" in str(rejection(mutant))


@pytest.mark.parametrize("name", ["sequences", "reordered rows differ"])
def test_a_model_that_is_right_in_only_one_arithmetic_is_rejected(name):
    """Without the snap it is right in the reals. With a bias that the snap removes, in float64."""
    data = original(name)
    head = int(data.weights.attn_block[0])
    unsnapped, nudged = mutants.editable(data), mutants.editable(data)
    unsnapped["b_2"][head + 2] += unsnapped["b_2"][head + 1]
    unsnapped["b_2"][head + 1] = 0
    nudged["b_2"][head, 0] = 0.125
    x = data.problem.table.inputs

    def exact(model):
        return arithmetic.forward(model.weights, x[0], 1, arithmetic.exact_sum)

    unsnapped, nudged = (mutants.with_tensors(data, t) for t in (unsnapped, nudged))
    add = arithmetic.shuffled_sum(random.Random(0), fused=False)
    assert exact(unsnapped) == exact(data)
    assert any(
        arithmetic.forward(unsnapped.weights, s, 1, add) != run(data, s[None])[0].tolist()
        for s in x
    )
    assert exact(nudged) != exact(data) and (run(nudged, x) == run(data, x)).all()
    assert rejection(unsnapped).block > head and rejection(nudged).block > head


@pytest.mark.parametrize("value", [np.nan, np.inf, 1e300])
def test_a_weight_that_could_overflow_is_rejected_even_if_it_is_never_used(value):
    data = original("pair")
    tensors = mutants.editable(data)
    tensors["w_2"][1, 0, 3] = value
    assert rejection(mutants.with_tensors(data, tensors)).block == 1


@pytest.mark.parametrize("size", [0, -1, 10**30, 2.0, "5", None])
def test_an_absurd_mesh_is_rejected_before_any_work(size):
    data = original("pair")
    claims = {**data.claims, "mesh": {**data.claims["mesh"], "size": size}}
    cause = "cannot hold a mesh" if isinstance(size, int) else "expected int"
    assert cause in str(rejection(replace(data, claims=claims)))


def test_a_model_that_would_keep_the_checker_busy_is_rejected():
    data = original("one token")
    idle = {
        name: np.pad(getattr(data.weights, name), [(0, MAX_STEPS)] + [(0, 0)] * axes)
        for name, axes in dict(w_1=2, b_1=1, w_2=2, b_2=1).items()
    }
    assert "too many blocks" in str(rejection(replace(data, weights=replace(data.weights, **idle))))


def test_the_heads_gain_multiplies_an_underflow():
    """A third of the least float is 0, so the float64 mean of three of them is 0."""
    tiny, gain, builder = 5e-324, 3 << 50, Builder(tokens=3, width=1)
    builder.add(Block(heads=(Head(value={0: 1}, write={0: gain}),)))
    boxes = Boxes(np.full((1, 3), tiny), np.full((1, 3), tiny), 3, True, np.zeros(3))
    attend(builder.weights(), 0, boxes)
    assert (boxes.lo <= forward(builder.weights(), np.full((1, 3, 1), tiny), 1).ravel()).all()
