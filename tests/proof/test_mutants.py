"""A damaged model is refused, or else it still keeps every promise of its certificate."""

from dataclasses import replace

import numpy as np
import pytest

from epsformer.check.verify import verify
from epsformer.constructions import proof
from epsformer.errors import CheckError
from epsformer.numeric.rational import Q, exact
from epsformer.runtime import multiprecision
from tests import mutants
from tests.proof.cases import (
    all_digits,
    duplicated,
    measured_error,
    mesh_of,
    model,
    points,
    request,
    target,
)

MODELS = ["one token", "set", "set, wider", "set, narrower", "sequence", "one token, tagged"]
COUNTS = dict.fromkeys((*mutants.WEIGHT_MUTATORS, *mutants.STATEMENT_MUTATORS), 5)
COUNTS |= {mutants.change_weight: 70, mutants.swap_blocks: 10, mutants.change_formula: 2}


def broken_promise(data, original):
    """What the certificate gets wrong, by running the weights on the ``original``'s cells."""
    certificate, problem = data.certificate, data.problem
    layout = replace(data, claims=original.claims)
    digits = all_digits(layout)

    def forward(x):
        return multiprecision.forward(data, x)

    if measured_error(layout, forward, per_cell=3) > certificate.bound:
        return "bound"
    for place in (0, 1, np.random.default_rng(0).random(digits.shape)):
        x = points(layout, digits, place)
        f, inside = target(problem, x)
        counted = inside & (problem.positions | ~duplicated(digits))
        off_edge = ((digits > 0) & (digits < original.claims["mesh"] - 1)).all(axis=(1, 2))
        errors = abs(forward(x) - f)[counted & (problem.positions | off_edge)]
        if errors.max(initial=0) > certificate.interior_error:
            return "interior error"
    for outside in [] if problem.positions else [-1e300, -1.001 - certificate.margin, 2.5, 1e300]:
        x[:, 0, 0] = outside
        if forward(x).any():
            return "exact zero"
    return None


@pytest.mark.parametrize("mutate", COUNTS, ids=lambda mutate: mutate.__name__)
@pytest.mark.parametrize("name", MODELS)
def test_no_broken_mutant_passes(name, mutate):
    data, refused = model(name), 0
    for seed in range(COUNTS[mutate]):
        mutant = mutate(data, np.random.default_rng([seed, MODELS.index(name)]))
        try:
            verify(mutant.data)
        except CheckError as error:
            refused += 1
            assert error.block is None or f"block {error.block}" in str(error)
        else:
            assert broken_promise(mutant.data, data) is None, mutant.description
    assert refused


@pytest.mark.parametrize("stage", ["quantise", "filter", "sweep", "detect", "look up", "clamp"])
def test_a_failure_names_the_stage_and_the_block(stage):
    data = model("set")
    (found,) = (s for s in data.stages if s.name == stage)
    block, tensors = found.stop - 1, mutants.editable(data)
    tensors["w_2"][block, 0, 0] += 1
    with pytest.raises(CheckError, match=f"stage '{stage}', block {block}:"):
        verify(mutants.with_tensors(data, tensors))


def with_spike(data, stage_name, centre, height, width):
    """One more block at the end of a stage: a tent of half-width ``width`` on row 0."""
    (at,) = (stage.stop for stage in data.stages if stage.name == stage_name)
    tensors = mutants.editable(data)
    for field in mutants.FEED_FORWARD:
        tensors[field] = np.insert(tensors[field], at, Q(0), axis=0)
    tensors["w_1"][at, :3, 0] = Q(1)
    tensors["b_1"][at, :3] = [width - centre, -centre, -width - centre]
    tensors["w_2"][at, 0, :3] = [height / width, -2 * height / width, height / width]
    tensors["attn_block"] += tensors["attn_block"] >= at
    stages = [
        replace(s, start=s.start + (s.start >= at), stop=s.stop + (s.stop >= at))
        for s in data.stages
    ]
    roomy = replace(data.certificate, bits=600)  # so that rounding is no reason to refuse
    return replace(mutants.with_tensors(data, tensors), stages=tuple(stages), certificate=roomy)


@pytest.mark.parametrize("seed", range(16))
@pytest.mark.parametrize("name", ["sequence", "set"])
def test_a_mutant_that_is_wrong_on_one_float_is_refused(name, seed):
    data, rng = model(name), np.random.default_rng(seed)
    mesh, width = mesh_of(data), Q(1, 2 ** int(rng.integers(70, 200)))
    outside = name == "set" and seed % 2
    x = np.array([[[rng.uniform(2.5, 4) if outside else rng.uniform(-0.9, -0.3)], [1.0]]])
    centre = (exact(x[0, 0, 0]) - mesh.lo[0, 0]) / (mesh.hi[0, 0] - mesh.lo[0, 0])
    mutant = with_spike(data, "normalise", centre, Q(7, 8) - centre, width)

    beside = np.nextafter(x, 9)
    assert abs(multiprecision.forward(mutant, x) - multiprecision.forward(data, x)).max() > 1
    assert (
        abs(multiprecision.forward(mutant, beside) - multiprecision.forward(data, x)).max() < 1e-3
    )
    with pytest.raises(CheckError) as caught:
        verify(mutant)
    assert caught.value.block is not None
    verify(with_spike(data, "normalise", centre, width / 1024, width))  # a harmless one passes


def test_a_clamp_with_a_narrow_hole_is_refused():
    data = model("sequence")
    with pytest.raises(CheckError, match="stage 'clamp'"):
        verify(with_spike(data, "clamp", Q(1, 3), Q(10**9), Q(1, 2**80)))


def test_a_changed_table_value_is_charged_to_the_bound():
    data = model("sequence")
    (stage,) = (s for s in data.stages if s.name == "look up")
    tensors = mutants.editable(data)
    tensors["w_2"][stage.start + 9, 0] += np.array([1, -1, -1, 1]) * Q(1, 2)
    with pytest.raises(CheckError, match="claimed bound"):
        verify(mutants.with_tensors(data, tensors))


def test_the_zero_network_is_checked_too():
    data = proof.build(request("0*x", tokens=2, features=2, domain=(0, 1), eps=0.1))
    for seed in range(20):
        mutant = mutants.change_weight(data, np.random.default_rng(seed))
        with pytest.raises(CheckError):
            verify(mutant.data)
    with pytest.raises(CheckError):
        verify(replace(data, problem=replace(data.problem, formula="0*x + 1e-9")))
