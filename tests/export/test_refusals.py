import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

import epsformer
from epsformer import EpsformerError
from epsformer.export.hf import to_hf
from epsformer.export.lens import to_lens
from epsformer.export.onnx import to_onnx
from tests.export import cases


def export(model, target, path):
    method = getattr(model, f"to_{target}")
    return method() if target in ("torch", "lens") else method(path)


def test_importing_the_exports_loads_no_extra():
    code = (
        "import sys\n"
        "from epsformer.export import hf, json, lens, onnx, torch, vnnlib\n"
        "print({'torch', 'onnx', 'transformers', 'transformer_lens'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


@pytest.mark.parametrize(
    ("target", "module", "extra", "package"),
    [
        ("torch", "torch", "torch", "torch"),
        ("onnx", "onnx", "onnx", "onnx"),
        ("vnnlib", "onnx", "onnx", "onnx"),
        ("lens", "transformer_lens.model_bridge", "lens", "transformer-lens"),
    ],
)
def test_a_missing_extra_gives_its_command(target, module, extra, package, monkeypatch, tmp_path):
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(EpsformerError, match=rf'pip install "{package}.*install "\.\[{extra}\]"'):
        export(cases.model("float32"), target, tmp_path / "out")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("target", ["torch", "onnx", "hf", "lens"])
def test_a_model_that_needs_more_than_float64_is_refused(target, tmp_path):
    model = epsformer.compile("x*mean(x)", tokens=2, domain=(0, 1), mesh=6, method="proof")
    with pytest.raises(EpsformerError, match=rf"float64.*{model.certificate.bits} bits.*compact"):
        export(model, target, tmp_path / "out")
    assert not list(tmp_path.iterdir())


def test_a_model_that_is_too_large_is_refused(tmp_path):
    deep, wide = cases.random_data(2, 1, 1, 2, 5001, []), cases.random_data(2, 1, 1, 500, 100, [])
    long = cases.random_data(10_000, 1, 1, 2, 11, [])
    huge = replace(deep.weights, w_1=np.broadcast_to(0.0, (40_000_000, 4, 2)))
    for attempt, reason in [
        (lambda: to_hf(deep, tmp_path / "out"), "5,001 blocks"),
        (lambda: to_hf(wide, tmp_path / "out"), "802,000,000 bytes of dense weights"),
        (lambda: to_lens(deep), "5,001 blocks"),
        (lambda: to_lens(long), "1,100,000,000 bytes of attention masks"),
        (lambda: to_onnx(replace(deep, weights=huge), tmp_path / "out"), "one ONNX file"),
    ]:
        with pytest.raises(EpsformerError, match=f"too large.*{reason}"):
            attempt()
    assert not list(tmp_path.iterdir())
