"""For every method, a malformed claim is the file's fault, and a bug in the checker is ours."""

import copy
from dataclasses import replace
from importlib import import_module
from pathlib import Path

import pytest

import epsformer
from epsformer.check.verify import verify
from epsformer.errors import CheckError, InternalError

KEYS = {
    "compact": ("staircases", "lookups", "mesh"),
    "compact-table": ("staircases", "lookups"),
    "proof": ("mesh", "lo", "hi", "strips", "margin"),
    "fit": ("fit",),
    "tokens-reverse": ("heads", "units"),
}


def load(name):
    return epsformer.load(Path(__file__).parent / "format-2" / f"{name}.safetensors").data


def places(value, path):
    yield path
    if path[-1] != "graph" and isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(min(len(value), 2)):
            yield from places(value[key], (*path, key))


@pytest.mark.parametrize("name", [*KEYS, "narrow"])
@pytest.mark.parametrize("fault", [TypeError, KeyError, ValueError, ZeroDivisionError])
def test_a_bug_in_the_checker_is_no_refusal(name, fault, monkeypatch):
    def broken(data):
        raise fault("planted")

    data = load(name)
    monkeypatch.setattr(import_module(f"epsformer.check.{data.problem.method}"), "derive", broken)
    with pytest.raises(InternalError, match="planted"):
        verify(data)


@pytest.mark.parametrize("name", KEYS)
def test_a_claim_that_is_missing_or_of_the_wrong_type_is_refused(name):
    data = load(name)
    for *path, last in (path for key in KEYS[name] for path in places(data.claims[key], (key,))):
        for wrong in (None, True, *["missing"] * isinstance(last, str)):
            holder = claims = copy.deepcopy(dict(data.claims))
            for key in path:
                holder = holder[key]
            holder[last] = wrong
            if wrong == "missing":
                del holder[last]
            with pytest.raises(CheckError, match=r"malformed|expression graph"):
                verify(replace(data, claims=claims))


@pytest.mark.parametrize("name", ["compact", "fit"])
def test_a_missing_tensor_is_named(name):
    data = load(name)
    assert data.extras
    for gone in data.extras:
        with pytest.raises(CheckError, match=gone):
            verify(replace(data, extras={k: v for k, v in data.extras.items() if k != gone}))


def test_a_table_without_units_is_refused():
    data = load("tokens-threshold")
    claims = {**data.claims, "units": [{**data.claims["units"][0], "at": [[0, []]]}]}
    with pytest.raises(CheckError, match="no units"):
        verify(replace(data, claims=claims))
