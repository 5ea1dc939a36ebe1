"""Saving and loading: whole round trips, and one clear message for each kind of bad file."""

import math
import os
import pickle
from dataclasses import replace

import numpy as np
import pytest
from safetensors.numpy import save_file

import epsformer
from epsformer import EpsformerError
from epsformer.model import file
from epsformer.model.data import Stage
from tests.api.models import REQUESTS, random_data, read, write


@pytest.fixture
def path(tmp_path):
    file.save(random_data(), tmp_path / "m.safetensors")
    return tmp_path / "m.safetensors"


@pytest.mark.parametrize("case", REQUESTS)
def test_loaded_model_is_whole(case, tmp_path):
    data = random_data(case)
    file.save(data, tmp_path / "a")
    loaded = file.load(tmp_path / "a")
    file.save(loaded, tmp_path / "b")
    assert (tmp_path / "a").read_bytes() == (tmp_path / "b").read_bytes()
    for field in ("certificate", "stages", "labels", "claims"):
        assert getattr(loaded, field) == getattr(data, field)
    assert list(loaded.certificate.terms) == ["rounding", "approximation"]
    np.testing.assert_equal(loaded.weights.tensors(), data.weights.tensors())
    np.testing.assert_equal(loaded.extras, data.extras)
    for field, value in vars(data.problem).items():
        kept = getattr(loaded.problem, field)
        if field in ("graph", "condition") and value is not None:
            np.testing.assert_equal([vars(n) for n in kept.nodes], [vars(n) for n in value.nodes])
        elif field == "table" and value is not None:
            np.testing.assert_equal(vars(kept), vars(value))
        elif field != "function":
            np.testing.assert_equal(kept, value)


def test_layout_as_another_program_sees_it(path):
    document, tensors = read(path)
    heads = dict.fromkeys(("attn.w_q", "attn.w_k", "attn.w_v", "attn.w_o"), (2, 2, 3))
    assert {name: tensor.shape for name, tensor in tensors.items()} == heads | {
        "pos": (3, 3), "ffn.w_1": (5, 4, 3), "ffn.b_1": (5, 4), "ffn.w_2": (5, 3, 4),
        "ffn.b_2": (5, 3), "attn.block": (2,), "attn.b_q": (2, 2),
        "extra.hint": (3, 2), "extra.scalar": (),
    }  # fmt: skip
    keys = ("format", "tokens", "features", "outputs", "method")
    assert [document[key] for key in keys] == [2, 3, 2, 2, "circuit"]
    assert document["certificate"]["bound"] == 0.1
    assert document["domain"] == {"lo": -1, "hi": 1, "where": None, "condition": None}


def test_unknown_keys_are_ignored(path):
    document, tensors = read(path)
    write(path, document | {"comment": "mine"}, tensors)
    assert epsformer.load(path).depth == 5


DOCUMENT_EDITS = [
    ("format", 3, "newer format 3.*upgrade"),
    ("format", "1", "format must be a whole number"),
    ("method", "magic", "method must be"),
    ("tokens", 4, r"should be \(4, 2\), but is \(3, 2\)"),
    ("tokens", 10**12, "tokens is limited"),
    ("outputs", 1, r"result should be \(3, 1\)"),
    ("dtype", "float32", "arithmetic should be float32"),
    ("positions", 1, "True or False"),
    ("certificate", [], "certificate must be a JSON object"),
    ("certificate.bound", -1, "certificate.bound must not be negative"),
    ("certificate.bound", math.nan, "nan, which is not finite"),
    ("certificate.bound", 10**400, "certificate.bound must be finite"),
    ("certificate.norm", 2, "worst-case error, not L_2"),
    ("certificate.bits", 10**9, "bits is limited"),
    ("certificate.bits", 100, "arithmetic should be multiprecision"),
    ("certificate.terms.rounding", "small", "terms.rounding must be a number"),
    ("certificate.region", "\ud800", "region must be text"),
    ("function.kind", "black box", "basis should be sampled, but is proved"),
    ("function.kind", "table", "lacks the tensor table.inputs"),
    ("function.graph", "__import__('os')", "graph"),
    ("function.graph.1.op", "\n" + "x" * 5000, "graph: .{1,400}$"),
    ("domain.lo", 2, "reversed"),
    ("domain.lo", ["text", 0], "domain.lo must be a number or a matrix"),
    ("domain.where", "x > 0", "must come together"),
    ("stages", [], "blocks in the stages should be 5, but is 0"),
    ("stages.2.start", 3, "start of stage 2 should be 2, but is 3"),
    ("stages.2.stop", 10**15, "blocks in the stages should be 5"),
    ("labels.0.row", 3, r"labels\[0\].row is limited to 2"),
    ("claims", None, "claims must be a JSON object"),
    ("claims.a", [[math.inf]], "inf, which is not finite"),
]


@pytest.mark.parametrize(("place", "value", "message"), DOCUMENT_EDITS, ids=lambda v: ascii(v)[:20])
def test_bad_document(path, place, value, message):
    document, tensors = read(path)
    *parents, last = (int(key) if key.isdigit() else key for key in place.split("."))
    holder = document
    for key in parents:
        holder = holder[key]
    holder[last] = value
    write(path, document, tensors)
    with pytest.raises(EpsformerError, match=f"cannot load .*m.safetensors: .*{message}"):
        epsformer.load(path)


TENSOR_EDITS = [
    ("ffn.b_1", None, "lacks the tensor ffn.b_1"),
    ("pos", None, "lacks the tensor pos"),
    ("pos", np.zeros(3), r"tensor pos"),
    ("pos", np.zeros((3, 1)), "width must be from 2"),
    ("ffn.b_1", np.zeros((5, 3)), r"ffn.b_1 should be \(5, 4\), but is \(5, 3\)"),
    ("ffn.b_1", np.zeros((5, 4), "f4"), "should be float64, but is float32"),
    ("ffn.b_1", np.zeros((5, 4), "f2"), "unsupported type F16"),
    ("ffn.b_1", np.where(np.eye(5, 4, -4), np.nan, 0), r"ffn.b_1\[4, 0\] is nan"),
    ("attn.b_q", np.full((2, 2), -np.inf), r"attn.b_q\[0, 0\] is -inf"),
    ("attn.block", np.array([3, 3]), "must ascend"),
    ("attn.block", np.array([0, 5]), "must ascend"),
    ("attn.block", np.array([-1, 2]), "must ascend"),
    ("norm.weight", np.ones(3), "unexpected tensor 'norm.weight'"),
    ("extra.hint", np.zeros((0, 10**15)), "claims the shape"),
]


@pytest.mark.parametrize(("name", "value", "message"), TENSOR_EDITS, ids=lambda v: ascii(v)[:20])
def test_bad_tensor(path, name, value, message):
    document, tensors = read(path)
    tensors = {key: array for key, array in (tensors | {name: value}).items() if array is not None}
    write(path, document, tensors)
    with pytest.raises(EpsformerError, match=message):
        epsformer.load(path)


def folder(path):
    path.unlink()
    path.mkdir()


BAD_FILES = {
    "no such file": lambda path: path.unlink(),
    "it is a folder": folder,
    "it is empty": lambda path: path.write_bytes(b""),
    "nor any safetensors file": lambda path: path.write_bytes(pickle.dumps([1.5] * 9)),
    "no 'epsformer' metadata": lambda path: save_file({"w": np.ones(3)}, path),
    "truncated: expected over": lambda path: os.truncate(path, 100),
    "truncated or damaged": lambda path: os.truncate(path, path.stat().st_size - 1),
    "its list of tensors takes": lambda path: path.write_bytes(
        (2**21).to_bytes(8, "little") + b'{"a\\\\":['.ljust(2**21, b"0")
    ),
    "not valid JSON": lambda path: write(path, "{", {}),
    "must be a JSON object": lambda path: write(path, [], {}),
    "lacks format": lambda path: write(path, {}, {}),
    "nested more than 32": lambda path: write(path, "[" * 33 + "]" * 33, {}),
    "nested more than": lambda path: write(path, "[" * 10**6, {}),
    "2,000,000 lists": lambda path: write(path, "[" + "[]," * 2_000_000 + "0]", {}),
    "the limit is 33,554,432": lambda path: write(path, " " * 2**25, {}),
    "the limit is 1,073,741,824": lambda path: os.truncate(path, 2**30 + 1),
}


@pytest.mark.parametrize("message", BAD_FILES)
def test_bad_file(path, message):
    BAD_FILES[message](path)
    with pytest.raises(EpsformerError, match=message):
        epsformer.load(path)


@pytest.mark.parametrize("name", [None, 3, "", "a\0b"])
def test_bad_path(name):
    with pytest.raises(EpsformerError, match="name of a file"):
        epsformer.load(name)
    with pytest.raises(EpsformerError, match="name of a file"):
        file.save(random_data(), name)


UNSAVABLE = {
    "not finite": {"claims": {"range": [0, math.inf]}},
    "cannot be written as JSON": {"claims": {"range": {0, 1}}},
    "its metadata takes": {"claims": {"text": '"' * (2**23 + 1)}},
    "blocks in the stages": {"stages": (Stage("short", 0, 4, ""),)},
    "unsupported type": {"extras": {"hint": np.zeros(2, "f2")}},
    "1,024": {"extras": {str(i): np.zeros(1) for i in range(1024)}},
}


@pytest.mark.parametrize("message", UNSAVABLE)
def test_save_refuses_what_load_would_and_keeps_the_earlier_file(path, message):
    before = path.read_bytes()
    with pytest.raises(EpsformerError, match=f"cannot save .*{message}"):
        file.save(replace(random_data(), **UNSAVABLE[message]), path)
    assert path.read_bytes() == before
    assert os.listdir(path.parent) == [path.name]


def test_interrupted_save_keeps_the_earlier_file(path, monkeypatch):
    def interrupted(tensors, draft, metadata):
        draft.write_bytes(b"half")
        raise KeyboardInterrupt

    before = path.read_bytes()
    monkeypatch.setattr(file.container, "save_file", interrupted)
    with pytest.raises(KeyboardInterrupt):
        file.save(random_data("table"), path)
    assert path.read_bytes() == before
    assert os.listdir(path.parent) == [path.name]
