import json
import re
from fractions import Fraction

import numpy as np
import pytest

import epsformer
from epsformer.model.exact import fractions
from tests.export import cases


def exported(model, tmp_path):
    model.to_json(tmp_path / "m.json")
    tensors = json.loads((tmp_path / "m.json").read_text())
    assert list(tensors) == list(model.weights.tensors())
    for name, tensor in model.weights.tensors().items():
        entries = np.array(tensors[name], object)
        assert entries.shape == (tensor.shape if len(tensor) else (0,))
        assert all(re.fullmatch(r"-?\d+/\d+", entry) for entry in entries.flat)
    return {name: list(map(Fraction, np.ravel(value))) for name, value in tensors.items()}


@pytest.mark.parametrize("name", ["dense", "no blocks", "float32", "compact"])
def test_floats_are_written_exactly(name, tmp_path):
    model = cases.model(name)
    for key, entries in exported(model, tmp_path).items():
        assert entries == list(map(Fraction, model.weights.tensors()[key].ravel().tolist()))


def test_a_proof_model_gives_its_exact_weights_not_their_roundings(tmp_path):
    model = epsformer.compile("x*mean(x)/3", tokens=2, domain=(0, 1), mesh=3, method="proof")
    tensors, rounded = exported(model, tmp_path), model.weights.tensors()
    for name, exact in fractions(model.data).items():
        assert tensors[name] == [Fraction(int(q.p), int(q.q)) for q in exact.flat]
        assert [float(entry) for entry in tensors[name]] == rounded[name].ravel().tolist()
    assert any(entry != float(entry) for entries in tensors.values() for entry in entries)
