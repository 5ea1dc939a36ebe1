"""The places where the proof, taken literally, gives a wrong network."""

from dataclasses import replace

import numpy as np
import pytest

import epsformer
from epsformer.check.proof import derive
from epsformer.constructions import proof
from epsformer.constructions.proof import context
from epsformer.constructions.proof.grid import Grid
from epsformer.constructions.proof.network import lookup_network
from epsformer.constructions.proof.parameters import Precision
from epsformer.errors import CheckError, EpsformerWarning
from epsformer.model.exact import exact_weights
from epsformer.runtime import ideal, multiprecision, reference
from tests.proof.cases import all_digits, duplicated, mesh_of, model, points, request

EQUIVARIANT = ["one token", "set", "set of three", "set of pairs", "set, wider", "set, narrower"]


def with_table(values, tokens, size, positions):
    """The network for a table of our choice, one feature wide, and its output on every cell."""
    problem = request("x", tokens=tokens, domain=(0, 1), mesh=size, positions=positions)
    table = np.array(values, float).reshape(-1, tokens, 1)
    data = lookup_network(Grid(problem, size, 12), Precision(400, 120), table, {})
    return data, multiprecision.forward(data, points(data, all_digits(data)))[..., 0]


def blocks_of(data, name):
    (stage,) = (stage for stage in data.stages if stage.name == name)
    return slice(stage.start, stage.stop)


@pytest.mark.parametrize("table", [(1, 13), (13.5, 1), (13, 13.5)])
def test_a_finished_token_is_not_hit_again(table):
    _, y = with_table(table, tokens=2, size=2, positions=False)
    np.testing.assert_allclose(y[1], table)
    np.testing.assert_allclose(with_table([1, 0], 1, 2, True)[1].ravel(), [1, 0], atol=1e-20)


def test_without_the_offset_it_is(monkeypatch):
    monkeypatch.setattr(context, "offset", lambda grid, highest: 0)
    data, y = with_table((1, 13), tokens=2, size=2, positions=False)
    np.testing.assert_allclose(y[1], (1, 1))
    with pytest.raises(CheckError, match="finished token"):
        derive(data)


def test_a_lone_token_loses_no_part_of_its_domain_to_the_zero_state():
    data = proof.build(request("x + 5", tokens=1, domain=(0, 1), mesh=2))
    y = multiprecision.forward(data, np.array([-0.5, 0, 0.3, 1]).reshape(-1, 1, 1))
    np.testing.assert_allclose(y.ravel(), [0, 5.5, 5.5, 5.5], atol=0.02)


def test_the_detector_keeps_the_lowest_and_the_highest_code():
    np.testing.assert_allclose(with_table([0, 2, 3], 1, 3, False)[1].ravel(), [0, 2, 3])
    np.testing.assert_allclose(with_table([2, 3], 2, 2, False)[1][1:3], [[2, 3], [3, 2]])


@pytest.mark.parametrize("name", EQUIVARIANT[1:])
def test_the_detector_clears_every_duplicate_cell_exactly_at_any_precision(name):
    data = model(name)
    digits = all_digits(data)
    x = points(data, digits[duplicated(digits)], 0.3)
    for bits in (data.certificate.bits, 300):
        *_, cleared = zip(
            range(blocks_of(data, "look up").start + 1),
            multiprecision.states(data, x, bits),
            strict=False,
        )
        assert not cleared[1].any()


def test_with_positions_the_usual_gain_sweeps_a_column_twice(monkeypatch):
    table = np.arange(8.0).reshape(4, 2)
    np.testing.assert_allclose(with_table(table, 2, 2, True)[1], table, atol=1e-20)
    monkeypatch.setattr(Grid, "gain", property(lambda grid: grid.columns))
    data, y = with_table(table, 2, 2, True)
    assert abs(y - table).max() > 1
    with pytest.raises(CheckError, match="swept twice"):
        derive(data)


@pytest.mark.parametrize("name", ["sequence", "set", "sequence example", "set example"])
def test_the_ends_of_the_box_and_the_round_numbers_between_are_in_cores(name):
    data = model(name)
    line = np.linspace(data.problem.lo.min(), data.problem.hi.max(), data.claims["mesh"] + 1)
    x = np.stack(np.meshgrid(line, line), axis=-1).reshape(-1, 2, 1)
    np.testing.assert_allclose(multiprecision.forward(data, x), ideal.forward(data, x), atol=1e-3)


def test_a_zero_in_the_table_still_has_its_pulse():
    np.testing.assert_allclose(with_table([0, 7], 1, 2, True)[1].ravel(), [0, 7], atol=1e-20)


@pytest.mark.parametrize("name", ["set example", "sequence"])
def test_on_strips_the_clamp_hides_a_huge_code(name):
    data = model(name)
    mesh, digits = mesh_of(data), all_digits(data)
    shares = np.random.default_rng(0).random(digits.shape) * float(mesh.strips[0])
    x = mesh.lo.astype(float) + (digits + 1 - shares) * mesh.step.astype(float)
    states = list(multiprecision.states(data, x))
    table = ideal.forward(data, points(data, digits))
    assert abs(states[blocks_of(data, "clamp").start]).max() > 1e3
    assert min(table.min(), 0) - 1e-5 <= states[-1].min() <= states[-1].max() <= table.max() + 1e-5


@pytest.mark.parametrize("name", EQUIVARIANT)
def test_beyond_the_margin_every_finite_float_gives_exactly_zero(name):
    data, rng = model(name), np.random.default_rng(0)
    mesh, margin = mesh_of(data), data.certificate.margin
    far = [1e3, 1e13, 1e17, 1e57, np.finfo(float).max]
    outside = [np.nextafter(2 + margin, 9), np.nextafter(-1 - margin, -9), *far, *np.negative(far)]
    digits = rng.integers(mesh.size + 1, size=(3 * len(outside), *mesh.lo.shape))
    x = (mesh.lo + (digits - mesh.strips[0] / 2) * mesh.step).astype(float)  # all on ramps
    x[::3] = rng.uniform(-1, 2, x[::3].shape)
    x[1::3] = rng.choice(outside, x[1::3].shape)
    x[:, -1, -1] = np.repeat(outside, 3)
    assert not multiprecision.forward(data, x).any()
    assert not reference.forward(data.weights, x, data.problem.outputs).any()


def test_pulses_descend_and_have_whole_biases():
    data = model("set of three")
    biases = exact_weights(data).b_1[blocks_of(data, "look up")]
    assert all(bias.denominator == 1 for bias in biases.flat)
    assert (np.diff(biases[:, 0]) > 0).all()


def test_when_float64_fails_the_model_does_not_use_it():
    network = epsformer.compile("x", method="proof", tokens=8, domain=(1, 2), mesh=8)
    x = np.linspace(1.05, 1.95, 8).reshape(1, 8, 1)
    table = network.ideal(x)
    assert network.certificate.arithmetic == "multiprecision"
    assert abs(network(x) - table).max() < 1e-3
    with pytest.warns(EpsformerWarning, match="bits"):
        assert abs(network(x, runtime="reference") - table).max() > 0.1
    with pytest.raises(CheckError):
        derive(replace(network.data, certificate=replace(network.certificate, bits=53)))


def test_when_float64_is_enough_the_certificate_says_so():
    data = model("one token, tagged")
    x = points(data, all_digits(data), 0)
    assert data.certificate.arithmetic == "float64"
    np.testing.assert_allclose(reference.forward(data.weights, x, 1), ideal.forward(data, x))
