"""Requests that are refused, and what the refusal suggests."""

import re
from dataclasses import replace

import numpy as np
import pytest

import epsformer
from epsformer.check.verify import verify
from epsformer.constructions import oversize, proof, size
from epsformer.errors import EpsformerError
from tests.proof.cases import CASES, request


def refusal(problem):
    assert not proof.plan(problem).fits
    with pytest.raises(EpsformerError) as caught:
        proof.build(problem)
    return str(caught.value)


@pytest.mark.parametrize("name", ["set example", "sequence example"])
@pytest.mark.parametrize(("key", "value"), [("eps", 1e-9), ("mesh", 10**6)])
def test_the_suggested_request_fits_and_is_not_timid(name, key, value, monkeypatch):
    monkeypatch.setitem(size.MAX_DEPTH, "proof", 400)
    f, arguments = CASES[name]
    problem = request(f, **arguments | {"eps": None, key: value})
    message = refusal(problem)
    assert re.search(r"about \S+ blocks and take about \S+ bytes", message)
    suggested = type(value)(re.search(rf"{key}=(\S+) would fit", message)[1])
    assert 250 <= proof.build(replace(problem, **{key: suggested})).weights.depth <= 400


@pytest.mark.parametrize(
    ("f", "arguments", "cause"),
    [
        ("x*mean(x)", {"tokens": 100, "features": 10, "eps": 0.1}, "fewer tokens"),
        ("x*x[0]", {"tokens": 8, "features": 3, "eps": 1e-3}, "fewer tokens"),
        ("x", {"tokens": 16, "mesh": 16}, "duplicate columns"),
        ("x*x[0]", {"tokens": 2, "eps": 0.3, "norm": 2000}, "smaller norm"),
    ],
)
def test_hopeless_requests_are_refused(f, arguments, cause):
    assert cause in refusal(request(f, domain=(0, 1), **arguments))


def test_a_mesh_needs_room_for_distinct_tokens():
    with pytest.raises(EpsformerError, match="mesh >= 3"):
        proof.build(request("x", tokens=3, domain=(0, 1), mesh=2))


def test_a_black_box_that_is_not_equivariant_is_refused():
    def f(x):
        return np.array([[float(x[0, 0])], [0.0]])

    with pytest.raises(EpsformerError, match="equivariant"):
        epsformer.compile(f, method="proof", tokens=2, domain=(0, 1), mesh=3, positions=False)


@pytest.mark.parametrize(("key", "value"), [("eps", 1e-7), ("mesh", 10**9)])
def test_require_fit_searches_for_a_request_that_fits(key, value):
    def plan(problem):
        depth = problem.mesh or int(30 / problem.eps)
        return size.sized(problem, depth=depth, width=1, attention=0)

    problem = request("x", tokens=1, domain=(0, 1), **{key: value})
    with pytest.raises(EpsformerError) as caught:
        oversize.require_fit(problem, plan)
    suggested = type(value)(re.search(rf"{key}=(\S+) would fit", str(caught.value))[1])
    assert 0.7 <= plan(replace(problem, **{key: suggested})).depth / size.MAX_DEPTH["proof"] <= 1


@pytest.mark.parametrize("f", ["x", "0*x + 2"])
@pytest.mark.parametrize("p", [40, 1000, 1e308])
def test_a_given_mesh_is_built_for_any_norm(f, p):
    data = proof.build(request(f, tokens=1, domain=(0, 1), mesh=3, norm=p))
    assert verify(data).bound <= 2.1
