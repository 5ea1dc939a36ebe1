"""Files that a release saved must always load, verify and give the same outputs.

Never regenerate or edit these files. A new format version adds files beside them. Those in
`coverage` use every step, gadget, rewrite and graph operation of format 1. Those in `false` were
saved with a wrong certificate, since a constant in the formula was folded unlike NumPy's.
"""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import epsformer

FOLDER = Path(__file__).parent / "format-1"
RECORDS = {
    prefix + name: record
    for prefix in ("", "coverage/")
    for name, record in json.loads((FOLDER / f"{prefix}outputs.json").read_text()).items()
}


def test_every_file_has_a_record_and_every_method_a_file():
    paths = [*FOLDER.glob("*.safetensors"), *FOLDER.glob("coverage/*.safetensors")]
    assert {path.relative_to(FOLDER).with_suffix("").as_posix() for path in paths} == set(RECORDS)
    assert {record["method"] for record in RECORDS.values()} == {"circuit", "compact", "proof"}


@pytest.mark.parametrize("name", RECORDS)
def test_a_stored_model_loads_verifies_and_gives_the_same_outputs(name):
    model, record = epsformer.load(FOLDER / f"{name}.safetensors"), RECORDS[name]
    assert (model.method, model.depth) == (record["method"], record["depth"])
    assert epsformer.verify(model).bound <= model.certificate.bound == record["bound"]
    order_of_summation = 1e-5 if model.certificate.arithmetic == "float32" else 1e-11
    np.testing.assert_allclose(model(record["x"]), record["y"], rtol=0, atol=order_of_summation)


@pytest.mark.parametrize("name", RECORDS)
def test_a_stored_model_survives_saving_again(name, tmp_path):
    model = epsformer.load(FOLDER / f"{name}.safetensors")
    model.save(tmp_path / "again.safetensors")
    again = epsformer.load(tmp_path / "again.safetensors")
    for part in ("certificate", "stages", "labels", "claims"):
        assert getattr(again.data, part) == getattr(model.data, part)
    np.testing.assert_equal(again.weights.tensors(), model.weights.tensors())
    np.testing.assert_equal(dict(again.data.extras), dict(model.data.extras))


@pytest.mark.parametrize("name", [name for name in RECORDS if "/" not in name])
def test_a_wider_region_than_was_shown_is_refused(name):
    data = epsformer.load(FOLDER / f"{name}.safetensors").data
    boast = replace(data, certificate=replace(data.certificate, region="everywhere"))
    with pytest.raises(epsformer.CheckError, match="not on 'everywhere'"):
        epsformer.verify(epsformer.Model(boast))


@pytest.mark.parametrize("path", sorted(FOLDER.glob("false/*")), ids=lambda path: path.stem)
def test_a_model_with_a_false_certificate_loads_and_is_told_why_it_fails(path):
    model = epsformer.load(path)
    with pytest.raises(epsformer.CheckError, match=r"was misread as .* and its value is"):
        epsformer.verify(model)
