"""What the network does on every cell, and what the certificate says about it."""

import itertools
from dataclasses import replace

import numpy as np
import pytest

import epsformer
from epsformer.check.mesh import unit_norm
from epsformer.check.proof import derive
from epsformer.check.verify import verify
from epsformer.constructions import proof
from epsformer.errors import CheckError
from epsformer.runtime import ideal, multiprecision
from tests.proof import plain
from tests.proof.cases import (
    CASES,
    MESHES,
    TOLERANCES,
    all_digits,
    duplicated,
    measured_error,
    mesh_of,
    model,
    points,
    request,
    target,
)


def tolerance(data, certificate):
    """How far the certificate lets the network be from its table."""
    terms = certificate.terms
    return (terms["softmax"] + terms["rounding"]) / unit_norm(data.problem, mesh_of(data))


@pytest.mark.parametrize("name", MESHES)
def test_every_cell_gives_f_at_its_representative(name):
    data = model(name)
    digits, mesh = all_digits(data), mesh_of(data)
    lo, hi = (
        np.clip(points(data, digits, end), data.problem.lo, data.problem.hi) for end in (0, 1)
    )
    table = ideal.forward(data, points(data, digits))
    empty = ~target(data.problem, points(data, digits))[1]
    if not data.problem.positions:
        empty |= duplicated(digits)
        assert not table[empty].any()
    centre, _ = target(data.problem, (lo + hi) / 2)
    assert abs(table - centre)[~empty].max() <= 0.03 * float(mesh.step.max())

    places = np.random.default_rng(0).integers(2, size=digits.shape)  # corners of the cores
    y = multiprecision.forward(data, points(data, digits, places))
    assert abs(y - table).max() <= tolerance(data, data.certificate)
    assert data.problem.positions or not y[empty].any()


@pytest.mark.parametrize("name", MESHES)
def test_the_rounding_bound_holds_at_the_least_precision_that_it_allows(name):
    data = model(name)
    for bits in range(53, data.certificate.bits + 1):
        try:
            found = derive(replace(data, certificate=replace(data.certificate, bits=bits)))
            break
        except CheckError:
            continue
    rng = np.random.default_rng(1)
    digits = rng.permutation(all_digits(data))[:3]
    x = points(data, digits, rng.integers(2, size=digits.shape))
    for seed, (sample, value) in enumerate(zip(x, ideal.forward(data, x), strict=True)):
        assert abs(plain.forward(data, sample, bits, seed) - value).max() <= tolerance(data, found)


@pytest.mark.parametrize("name", TOLERANCES)
def test_the_bound_is_within_eps_and_above_the_integrated_error(name):
    data = model(name)
    certificate = data.certificate
    measured = measured_error(data, lambda x: multiprecision.forward(data, x), per_cell=12)
    assert measured <= certificate.bound <= data.problem.eps
    assert certificate.bound <= 3 * measured
    assert sum(certificate.terms.values()) == pytest.approx(certificate.bound)
    expected = {"oscillation", "cells on K's edge", "strips", "softmax", "rounding"}
    assert set(certificate.terms) - {"duplicate columns"} == expected
    assert ("duplicate columns" in certificate.terms) != data.problem.positions


@pytest.mark.parametrize("name", CASES)
def test_models_are_in_the_class_and_verify_and_match_their_plan(name):
    data = model(name)
    problem, weights, plan = data.problem, data.weights, proof.plan(data.problem)
    assert weights.width == max(problem.features, problem.outputs)
    assert weights.w_1.shape[1] == 4 and weights.w_q.shape[1] == 2
    assert problem.positions or not weights.pos.any()
    assert verify(data).bound <= data.certificate.bound
    size = sum(tensor.nbytes for tensor in (*weights.tensors().values(), *data.extras.values()))
    assert plan.fits and size <= plan.bytes <= 1.5 * size + 6000
    assert abs(plan.mesh - data.claims["mesh"]) <= 1
    assert plan.mesh != data.claims["mesh"] or plan.depth == weights.depth
    assert abs(plan.bits - data.certificate.bits) <= 2


@pytest.mark.parametrize("name", ["set of three", "set of pairs"])
def test_permuting_tokens_permutes_outputs(name):
    data = model(name)
    x = np.random.default_rng(2).uniform(-1.2, 2.2, (30, *data.problem.lo.shape))
    y = multiprecision.forward(data, x)
    assert y.any()
    for order in map(list, itertools.permutations(range(data.problem.tokens))):
        np.testing.assert_allclose(
            multiprecision.forward(data, x[:, order]), y[:, order], atol=1e-6
        )


@pytest.mark.parametrize("name", ["set", "set of three", "set, wider"])
def test_the_filter_keeps_grid_points_and_clears_sentinels(name):
    data = model(name)
    (stage,) = (stage for stage in data.stages if stage.name == "filter")
    x = points(data, all_digits(data))
    x[::3, -1] = 7.0
    states = list(multiprecision.states(data, x))
    before, after = states[stage.start], states[stage.stop]
    assert (before[::3, -1, 0] < -3).all() and not after[::3].any()
    np.testing.assert_allclose(after[1::3], before[1::3], atol=1e-12)


@pytest.mark.parametrize("name", ["set of three", "sequence", "sequence of pairs"])
def test_context_gives_each_token_of_each_cell_its_own_code(name):
    data = model(name)
    digits = all_digits(data)
    if not data.problem.positions:
        digits = digits[(np.diff(digits[..., 0]) > 0).all(axis=1)]
    (stage,) = (stage for stage in data.stages if stage.name == "global shift")
    z = list(multiprecision.states(data, points(data, digits)))[stage.stop]
    codes = z @ data.claims["mesh"] ** np.arange(1, z.shape[2] + 1)
    assert np.diff(np.sort(codes.ravel())).min() > 0.9


@pytest.mark.parametrize("name", ["set", "sequence"])
def test_the_idealised_network_has_no_strips(name):
    data = model(name)
    mesh, digits = mesh_of(data), all_digits(data)
    on_ramp = (mesh.lo + (digits + 1 - mesh.strips[0] / 2) * mesh.step).astype(float)
    table = ideal.forward(data, points(data, digits))
    assert (ideal.forward(data, on_ramp) == table).all()
    assert abs(multiprecision.forward(data, on_ramp) - table).max() > 0.5


@pytest.mark.parametrize(
    ("f", "arguments"),
    [
        ("0*x", {"tokens": 50, "features": 3, "domain": (-1, 1)}),
        ("maximum(x - 2, 0)*x[0]", {"tokens": 2, "domain": (-1, 1)}),
        ("x + 1", {"tokens": 2, "domain": (3, 3)}),
        ("x*x[0]", {"tokens": 2, "features": 2, "domain": ([0, 1], [1, 1])}),
    ],
)
def test_zero_functions_and_null_domains_get_the_zero_network(f, arguments):
    problem = request(f, eps=1e-9, **arguments)
    data = proof.build(problem)
    x = np.stack([problem.lo, problem.hi, problem.hi + 1e308, problem.lo - 1e308])
    assert data.weights.depth == proof.plan(problem).depth <= 4
    assert not multiprecision.forward(data, x).any()
    assert verify(data).bound == 0


@pytest.mark.parametrize(("lipschitz", "basis"), [(2.0, "assumed"), (None, "sampled")])
def test_a_black_box_has_its_own_basis(lipschitz, basis):
    def f(x):
        return np.array([[float(a) + float(b)] for (a,), (b,) in (x, x[::-1])])

    box = {"tokens": 2, "domain": (0, 1), "mesh": 4, "positions": False}
    data = epsformer.compile(f, method="proof", lipschitz=lipschitz, **box).data
    assert verify(data).basis == basis
    y = multiprecision.forward(data, np.array([[[0.1], [0.6]]]))
    np.testing.assert_allclose(y, 0.125 + 0.625, atol=0.01)
