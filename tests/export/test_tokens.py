"""Token models in every export, against the interpreter."""

import json
import os
import subprocess
import sys
from functools import cache
from importlib.util import find_spec

import numpy as np
import pytest

import epsformer
from epsformer import EpsformerError, rasp
from epsformer.rasp import library

PROGRAMS = {  # the program, and compile's arguments
    "induction": (library.induction("a"), dict(vocab="ab <s>\né", causal=True)),
    "float32": (library.induction("a"), dict(vocab="abc", causal=True, dtype="float32")),
    "words": (library.induction(), dict(vocab=["cat", "<s>", 3, "```"], causal=True)),
    "dyck": (library.dyck(), dict(vocab="()[]", causal=True)),
    "reverse": (library.reverse(), dict(vocab="xyz")),
    "fraction": (library.fraction(rasp.tokens == "x"), dict(vocab="xy")),
    "causal fraction": (library.fraction(rasp.tokens == "x"), dict(vocab="xy", causal=True)),
}
CLASSES = dict.fromkeys(("induction", "float32", "words"), "GPT2LMHeadModel")
CLASSES |= dict.fromkeys(("dyck", "causal fraction"), "GPT2ForTokenClassification")
CLASSES |= dict.fromkeys(("reverse", "fraction"), "MobileBertForTokenClassification")
TOKENS = 8

# Runs each card's own code, the model and the pipeline, where epsformer cannot be imported.
STOCK = r"""
import json, os, pathlib, re, sys
sys.modules["epsformer"] = None
import transformers

for folder in sorted(pathlib.Path.cwd().iterdir()):
    os.chdir(folder)
    exec(re.search(r"```python\n(.*?)\n```\n", (folder / "README.md").read_text(), re.S)[1], {})
    texts = json.loads((folder / "texts.json").read_text())
    generates = (folder / "generation_config.json").exists()
    run = transformers.pipeline("text-generation" if generates else "token-classification", ".")
    info = type(run.model).from_pretrained(".", output_loading_info=True)[1]
    assert not any(info.values()), info
    found = {"class": type(run.model).__name__}
    inputs = [run.tokenizer(text, return_tensors="pt") for text in texts]
    found["logits"] = [run.model(**one).logits[0, 1:].tolist() for one in inputs]
    if generates:
        short = texts[:5]
        found["to the end"] = [run(text)[0]["generated_text"] for text in short]
        batch = run(short, max_new_tokens=2, batch_size=5)
        found["batch"] = [results[0]["generated_text"] for results in batch]
    else:
        padded = run.model(**run.tokenizer(texts, return_tensors="pt", padding=True)).logits
        found["batch"] = padded[:, 1:].tolist()
    try:
        run("?")
    except IndexError:
        (folder / "found.json").write_text(json.dumps(found))
"""


@cache
def model(name):
    return epsformer.compile(PROGRAMS[name][0], tokens=TOKENS, **PROGRAMS[name][1])


def program(name):
    return model(name).data.problem.token_program


def sequences(name):
    rng, vocab = np.random.default_rng(0), program(name).vocab
    return [
        [vocab[i] for i in rng.integers(len(vocab), size=n)] for n in [*range(1, TOKENS + 1)] * 3
    ]


def text(name, sequence):
    return (" " * program(name).spaced).join(map(str, sequence))


def expected(name, sequence):
    return rasp.evaluate(PROGRAMS[name][0], sequence, causal=model(name).causal)


def assert_right(name, sequence, logits):
    values, right = program(name).decode(np.asarray(logits)), expected(name, sequence)
    assert values == (
        pytest.approx(np.array(right, float), abs=1e-6) if program(name).numerical else right
    )


def continued(name, sequence, length):
    while len(sequence) < length and (token := expected(name, sequence)[-1]) is not None:
        sequence = [*sequence, token]
    return text(name, sequence)


@pytest.fixture(scope="module")
def folders(tmp_path_factory):
    if not (find_spec("torch") and find_spec("transformers")):
        pytest.skip("needs the hf extra")
    root = tmp_path_factory.mktemp("hf")
    for name in PROGRAMS:
        model(name).to_hf(root / name)
        (root / name / "texts.json").write_text(
            json.dumps([text(name, s) for s in sequences(name)])
        )
    environment = os.environ | {"HF_HUB_OFFLINE": "1", "OMP_NUM_THREADS": "1"}
    done = subprocess.run(
        [sys.executable, "-c", STOCK], cwd=root, env=environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return root


@pytest.mark.parametrize("name", PROGRAMS)
def test_stock_transformers_runs_the_program(name, folders):
    found = json.loads((folders / name / "found.json").read_text())
    assert found["class"] == CLASSES[name]
    for sequence, logits in zip(sequences(name), found["logits"], strict=True):
        assert_right(name, sequence, logits)
    if program(name).generates:
        short = sequences(name)[:5]
        assert found["to the end"] == [continued(name, s, TOKENS) for s in short]
        assert found["batch"] == [continued(name, s, len(s) + 2) for s in short]
    else:
        for sequence, logits in zip(sequences(name), found["batch"], strict=True):
            assert_right(name, sequence, logits[: len(sequence)])


def test_the_card_gives_the_bound_of_the_export(folders):
    from epsformer.export.hf.gpt2 import centred

    name = "causal fraction"
    certificate = centred(model(name).data).certificate
    assert model(name).certificate.bound < certificate.bound <= 1e-6
    assert str(certificate) in (folders / name / "README.md").read_text()
    found = json.loads((folders / name / "found.json").read_text())
    for sequence, logits in zip(sequences(name), found["logits"], strict=True):
        assert np.abs(np.ravel(logits) - expected(name, sequence)).max() <= certificate.bound


@pytest.mark.parametrize("name", PROGRAMS)
def test_pytorch_and_onnx_run_the_program(name, tmp_path):
    torch, ort = pytest.importorskip("torch"), pytest.importorskip("onnxruntime")
    module = model(name).to_torch()
    assert set(module.state_dict()) == set(model(name).weights.tensors())
    runs = [lambda ids: module(torch.tensor(ids)).detach()]
    for unroll in (True, False):
        model(name).to_onnx(tmp_path / "m.onnx", unroll=unroll)
        session = ort.InferenceSession(tmp_path / "m.onnx")
        runs.append(lambda ids, session=session: session.run(None, {"x": ids})[0])
    tables = session.get_modelmeta().custom_metadata_map
    assert json.loads(tables["vocab"]) == list(module.vocab)
    assert json.loads(tables["labels"]) == list(module.labels)
    for run in runs:
        for sequence in sequences(name):
            assert_right(
                name, sequence, run(np.array([list(map(module.vocab.index, sequence))]))[0]
            )
        with pytest.raises(Exception, match="token ids"):
            run(np.array([[len(module.vocab)]]))
        with pytest.raises(Exception, match=r"1\.\.8"):
            run(np.zeros((1, TOKENS + 1), np.int64))


@pytest.mark.parametrize("name", PROGRAMS)
def test_transformer_lens_runs_the_program_on_text(name):
    pytest.importorskip("transformer_lens")
    bridge = model(name).to_lens()
    for sequence in sequences(name)[:TOKENS]:
        assert_right(name, sequence, bridge(text(name, sequence))[0, 1:].detach())
    with pytest.raises(EpsformerError, match="start token"):
        bridge(bridge.to_tokens(text(name, sequence))[:, 1:])
    with pytest.raises(EpsformerError, match="not in the model's vocabulary"):
        bridge("?")


def test_transformer_lens_loads_the_gpt2_with_the_same_scores(folders):
    library = pytest.importorskip("transformer_lens.model_bridge")
    import torch

    loaded = library.TransformerBridge.boot_transformers(
        str(folders / "words"), dtype=torch.float64
    )
    loaded.set_use_split_qkv_input(True)
    loaded.set_use_attn_result(True)
    ids = torch.tensor(program("words").ids(sequences("words")[-1])[None])
    (y, ours), (z, theirs) = (b.run_with_cache(ids) for b in (model("words").to_lens(), loaded))
    torch.testing.assert_close(z, y)
    pattern = ours["pattern", 1]
    torch.testing.assert_close(theirs["pattern", 1][:, : pattern.shape[1]], pattern)


@pytest.mark.parametrize("name", ["dyck", "fraction"])
def test_check_runtime_takes_sequences(name):
    assert model(name).check_runtime(lambda sequence: expected(name, sequence), samples=32)
    result = model(name).check_runtime(lambda s: expected(name, s)[::-1], samples=32)
    assert not result and expected(name, result.worst) != expected(name, result.worst)[::-1]


def test_a_verification_benchmark_is_refused(tmp_path):
    with pytest.raises(EpsformerError, match=r"reads tokens.*onnx"):
        model("reverse").to_vnnlib(tmp_path / "out")
