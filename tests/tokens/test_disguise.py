"""A disguised model is the same function, with nothing on an axis and with busy decoys."""

import numpy as np
import pytest

import epsformer
from epsformer.check.tokens import variables
from epsformer.runtime import reference
from tests.tokens.cases import CASES
from tests.tokens.oracle import assert_right


@pytest.mark.parametrize("name", ["tokens", "induction", "sort", "dyck", "product of means"])
def test_it_verifies_from_its_file_and_is_right(name, tmp_path):
    CASES[name].compile().disguise(seed=3).save(path := tmp_path / "hidden.safetensors")
    model = epsformer.load(path)
    assert epsformer.verify(model).bound <= 1e-6
    assert_right(model, CASES[name].program)


def test_the_seed_decides():
    model = CASES["induction"].compile()
    a, again, b = (model.disguise(seed).data.weights.embed for seed in (0, 0, 1))
    assert np.array_equal(a, again) and not np.allclose(a, b)
    assert len({variables(model.disguise(seed).data)[2].heads for seed in range(8)}) > 1
    assert_right(model.disguise(0).disguise(1), CASES["induction"].program)


def test_no_variable_lies_on_an_axis_and_every_decoy_is_active():
    data = CASES["reverse"].compile().disguise(0).data
    found, weights = variables(data), data.weights
    assert max(np.abs(v.directions).max() for v in found[:-1]) < 0.9
    ids = data.problem.token_program.ids("abca")
    states = list(reference.states(weights, weights.embed[ids[None]]))
    for block, z in enumerate(states[:-1]):
        assert weights.w_o[block].reshape(weights.heads, -1).any(axis=1).all()
        real = {u for v in found for b, units in v.units if b == block for u in units}
        decoys = sorted(set(range(weights.units)) - real)
        inputs = reference.attend(weights, block, z) @ weights.w_1[block].T + weights.b_1[block]
        assert len(decoys) >= 16 and (inputs[0][:, decoys] > 0).any(axis=0).mean() > 0.7


def test_float32_is_kept_where_it_has_the_bits():
    kept = CASES["induction"].compile(dtype="float32").disguise(0)
    widened = CASES["reverse"].compile(dtype="float32", tokens=32).disguise(0)
    assert (kept.certificate.arithmetic, widened.certificate.arithmetic) == ("float32", "float64")
    assert_right(kept, CASES["induction"].program)
