"""Files that a release saved must always load, verify and give the same outputs.

Never regenerate or edit these files. A new format version adds files beside them. Those in
`coverage` use every step, gadget, rewrite and graph operation of format 1. Those in `false` were
saved with a wrong certificate, since a constant in the formula was folded unlike NumPy's. Those of
format 2 hold every kind of model, and call every rule.
"""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import epsformer
from epsformer.program.rules import RULES

ROOT = Path(__file__).parent
FOLDER = ROOT / "format-1"
RECORDS = {
    f"{folder}/{name}": record
    for folder in ("format-1", "format-1/coverage", "format-2")
    for name, record in json.loads((ROOT / folder / "outputs.json").read_text()).items()
}


def load(name):
    return epsformer.load(ROOT / f"{name}.safetensors")


def test_every_file_has_a_record():
    paths = [path for path in ROOT.rglob("*.safetensors") if path.parent.name != "false"]
    assert {path.relative_to(ROOT).with_suffix("").as_posix() for path in paths} == set(RECORDS)


def test_every_method_and_every_rule_has_a_file():
    models = [load(name) for name in RECORDS if name.startswith("format-2")]
    assert {model.method for model in models} == {"circuit", "compact", "proof", "fit", "tokens"}
    sweeps = [calls for model in models for calls in model.data.claims.get("log", [])]
    assert {call[1] for calls in sweeps for call in calls} == set(RULES)


@pytest.mark.parametrize("name", RECORDS)
def test_a_stored_model_loads_verifies_and_gives_the_same_outputs(name):
    model, record = load(name), RECORDS[name]
    assert name.startswith(f"format-{model.data.format}")
    assert (model.method, model.depth) == (record["method"], record["depth"])
    assert epsformer.verify(model).bound <= model.certificate.bound == record["bound"]
    if model.method == "tokens" and not model.certificate.bound:
        assert model(record["x"]) == record["y"]
    else:
        order_of_summation = 1e-5 if model.certificate.arithmetic == "float32" else 1e-11
        np.testing.assert_allclose(model(record["x"]), record["y"], rtol=0, atol=order_of_summation)


@pytest.mark.parametrize("name", RECORDS)
def test_a_stored_model_survives_saving_again(name, tmp_path):
    model = load(name)
    model.save(tmp_path / "again.safetensors")
    again = epsformer.load(tmp_path / "again.safetensors")
    for part in ("format", "certificate", "stages", "labels", "claims"):
        assert getattr(again.data, part) == getattr(model.data, part)
    np.testing.assert_equal(again.weights.tensors(), model.weights.tensors())
    np.testing.assert_equal(dict(again.data.extras), dict(model.data.extras))


@pytest.mark.parametrize("name", [name for name in RECORDS if "coverage" not in name][::4])
def test_a_wider_region_than_was_shown_is_refused(name):
    data = load(name).data
    boast = replace(data, certificate=replace(data.certificate, region="everywhere"))
    with pytest.raises(epsformer.CheckError, match="not on 'everywhere'"):
        epsformer.verify(epsformer.Model(boast))


@pytest.mark.parametrize("path", sorted(FOLDER.glob("false/*")), ids=lambda path: path.stem)
def test_a_model_with_a_false_certificate_loads_and_is_told_why_it_fails(path):
    model = epsformer.load(path)
    with pytest.raises(epsformer.CheckError, match=r"was misread as .* and its value is"):
        epsformer.verify(model)
