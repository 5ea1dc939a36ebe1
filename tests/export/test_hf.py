import os
import subprocess
import sys
from dataclasses import replace
from importlib.util import find_spec

import numpy as np
import pytest
from markdown_it import MarkdownIt

from epsformer import EpsformerError
from epsformer.export.hf import to_hf
from tests.export import cases

NAMES = [name for name in cases.NAMES if "causal" not in name]

# Runs each card's own code, and a bare from_pretrained, where epsformer cannot be imported.
STOCK = r"""
import os, pathlib, re, sys
sys.modules["epsformer"] = None
import numpy as np, torch
from transformers import AutoModel

for folder in sorted(pathlib.Path.cwd().iterdir()):
    os.chdir(folder)
    card = {}
    exec(re.search(r"```python\n(.*?)```", (folder / "README.md").read_text(), re.S)[1], card)
    bare, info = AutoModel.from_pretrained(folder, output_loading_info=True)
    assert not any(info.values()), info
    assert type(bare).__name__ == "MobileBertModel"
    assert bare.config._attn_implementation == "eager"
    x = torch.tensor(np.load("x.npy"))
    y = card["f"](x)
    card["model"] = bare
    assert torch.equal(card["f"](x), y)
    np.save("y.npy", y.detach().numpy())
    np.save("short.npy", card["f"](x[:, :2]).detach().numpy())
"""


@pytest.fixture(scope="module")
def loaded(tmp_path_factory):
    if not (find_spec("torch") and find_spec("transformers")):
        pytest.skip("needs the hf extra")
    root = tmp_path_factory.mktemp("hf")
    for name in NAMES:
        cases.model(name).to_hf(root / name)
        np.save(root / name / "x.npy", cases.inputs(name))
    done = subprocess.run(
        [sys.executable, "-c", STOCK],
        cwd=root,
        env=os.environ | {"HF_HUB_OFFLINE": "1", "OMP_NUM_THREADS": "1"},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    return root


@pytest.mark.parametrize("name", NAMES)
def test_stock_transformers_is_faithful(name, loaded):
    cases.assert_faithful(name, np.load(loaded / name / "y.npy"))


def test_a_shorter_input_is_faithful(loaded):
    model, x = cases.model("lengths"), cases.inputs("lengths")[:, :2]
    np.testing.assert_allclose(np.load(loaded / "lengths/short.npy"), model(x, "reference"))


def test_a_causal_model_of_reals_is_sent_to_exports_that_hold_it(tmp_path):
    with pytest.raises(EpsformerError, match=r"causal.*onnx.*to_torch or to_lens"):
        cases.model("causal").to_hf(tmp_path / "out")
    assert not list(tmp_path.iterdir())


def test_the_card_gives_function_certificate_and_type(tmp_path):
    model = cases.model("softmax")
    model.to_hf(tmp_path)
    card = (tmp_path / "README.md").read_text()
    for text in (
        "exp(x)/sum(exp(x))",
        str(model.certificate),
        "Keep float64",
        model.stages[0].name,
    ):
        assert text in card


def test_the_users_text_stays_text(tmp_path):
    text = "x*y*z\n```\n---\n# title\r<img src=a> [link](b) {dtype}\u2028\ud800"
    plain = cases.model("dense").data
    odd = replace(
        plain,
        problem=replace(plain.problem, name=text, where=text),
        certificate=replace(plain.certificate, region=text, notes=(text,), terms={text: 1.0}),
        stages=(replace(plain.stages[0], name=text, purpose=text),),
    )
    outside_code = []
    for data in (plain, odd):
        to_hf(data, tmp_path)
        tokens = MarkdownIt().parse((tmp_path / "README.md").read_text(encoding="utf-8"))
        outside_code.append([token.content for token in tokens if token.info != "text"])
    assert outside_code[0] == outside_code[1]
    assert sum(token.content.count("<img src=a>") for token in tokens) == 7
