"""The benchmark, in the tools of the competition."""

import csv
import subprocess
import sys
import warnings
from importlib.util import find_spec
from unittest.mock import MagicMock

import numpy as np
import pytest

import epsformer
from epsformer.export.onnx import plain
from epsformer.export.vnnlib import to_vnnlib
from epsformer.runtime import reference
from tests.export import cases

onnx = pytest.importorskip("onnx")


def answers(folder):
    return list(csv.DictReader((folder / "answers.csv").read_text().splitlines()))


def marabou_in_python(folder, known):
    with warnings.catch_warnings(action="ignore"):  # about TensorFlow, which is not needed
        marabou = pytest.importorskip("maraboupy.Marabou")
    options = marabou.createOptions(verbosity=0, timeoutInSeconds=60)
    query = folder / f"vnnlib-1.0/{known['name']}.vnnlib"
    return marabou.read_onnx(str(folder / known["onnx"])).solve("", False, options, str(query))[0]


def marabous_command_line(folder, known):
    pytest.importorskip("maraboupy")
    command = [sys.executable, "-c", "from maraboupy.MarabouMain import main; main()"]
    command += [known["onnx"], f"vnnlib-1.0/{known['name']}.vnnlib", "--verbosity", "0"]
    output = subprocess.check_output(command, cwd=folder, text=True, timeout=120)
    (answer,) = {"sat", "unsat"} & set(output.splitlines())
    return answer


@pytest.mark.parametrize(
    ("size", "dtype", "marabou"),
    [
        (1, "float64", marabou_in_python),
        (1, "float32", marabous_command_line),
        (1e-2, "float32", marabou_in_python),
        (1e-3, "float64", marabou_in_python),
        (1e-3, "float32", marabous_command_line),
        (1e-5, "float32", marabou_in_python),
    ],
)
def test_marabou_agrees_at_any_scale(size, dtype, marabou, tmp_path):
    options = dict(tokens=2, domain=(-size, size), eps=0.02 * size**2, dtype=dtype)
    to_vnnlib(epsformer.compile("x*mean(x)", **options).data, tmp_path, instances=4)
    assert all(marabou(tmp_path, known) == known["answer"] for known in answers(tmp_path))


@pytest.mark.parametrize(
    ("formula", "eps", "dtype"),
    [("x*x", 0.02, "float64"), ("max(x) + x", 0.02, "float32"), ("sin(9*x)**3", 1e-2, "float32")],
    ids=["float64", "softmax", "many units"],
)
def test_every_benchmark_has_a_tier_for_marabous_command_line(formula, eps, dtype, tmp_path):
    model = epsformer.compile(formula, tokens=2, domain=(-1, 1), eps=eps, dtype=dtype)
    model.to_vnnlib(tmp_path, instances=2)
    small = [known for known in answers(tmp_path) if known["onnx"] == "onnx/small.onnx"]
    assert [marabous_command_line(tmp_path, known) for known in small] == [
        known["answer"] for known in small
    ]
    assert len(small) == 2


@pytest.mark.parametrize("flat", [True, False])
@pytest.mark.parametrize("name", ["dense", "wide", "uniform"])
def test_marabou_reads_the_same_network(name, flat, tmp_path, monkeypatch):
    with warnings.catch_warnings(action="ignore"):
        marabou = pytest.importorskip("maraboupy.Marabou")
    monkeypatch.setattr(plain, "MAX_FLAT_ENTRIES", 10**9 * flat)
    model, x = cases.model(name), cases.inputs(name)[:1]
    (tmp_path / "m.onnx").write_bytes(plain.plain_onnx(model.data))
    network = marabou.read_onnx(str(tmp_path / "m.onnx"))
    assert network.outputVars[0].size == model.tokens * model.outputs
    if name == "uniform":  # its solver only approximates a softmax
        (y,) = network.evaluateWithMarabou([x], options=marabou.createOptions(verbosity=0))
        np.testing.assert_allclose(y.ravel(), model(x).ravel(), atol=1e-6)


@pytest.fixture(scope="module")
def onnx2pytorch():
    """It imports torchvision, for operators that no network of ours has."""
    pytest.importorskip("torch")
    with pytest.MonkeyPatch.context() as patch:
        if find_spec("torchvision") is None:
            for name in ("torchvision", "torchvision.io", "torchvision.ops"):
                patch.setitem(sys.modules, name, MagicMock())
        return pytest.importorskip("onnx2pytorch")


@pytest.mark.parametrize("flat", [True, False])
@pytest.mark.parametrize("name", [*cases.RANDOM, "sharp heads", "float32", "attention"])
def test_onnx2pytorch_runs_a_batch(name, flat, onnx2pytorch, monkeypatch):
    import torch

    monkeypatch.setattr(plain, "MAX_FLAT_ENTRIES", 10**9 * flat)
    model, x = cases.model(name), cases.inputs(name)
    graph = onnx.shape_inference.infer_shapes(onnx.load_from_string(plain.plain_onnx(model.data)))
    assert {value.type.tensor_type.shape.dim[0].dim_value for value in graph.graph.value_info} == {
        1
    }
    with warnings.catch_warnings(
        action="ignore", category=UserWarning
    ):  # about its own use of torch
        y = onnx2pytorch.ConvertModel(graph)(torch.tensor(x))
    cases.assert_faithful(name, y.detach().numpy())


@pytest.mark.parametrize("name", ["wide", "causal", "float32"])
def test_a_magnified_stream_changes_no_output(name):
    ort, data = pytest.importorskip("onnxruntime"), cases.model(name).data
    for x in cases.inputs(name)[:5, None]:
        plainly, magnified = (
            ort.InferenceSession(plain.plain_onnx(data, gain)).run(None, {"x": x})[0]
            for gain in (1.0, 2.0**20)
        )
        assert np.array_equal(plainly, magnified)
        expected = reference.forward(data.weights, x, data.problem.outputs)
        np.testing.assert_allclose(magnified, expected, atol=1e-4)
