"""Choosing the stock class for a model, and writing its folder."""

import json
from typing import Any

import numpy as np
from safetensors.numpy import save

from epsformer.errors import EpsformerError
from epsformer.export.facts import label_names
from epsformer.export.folder import atomic_folder
from epsformer.export.hf.card import model_card
from epsformer.export.hf.gpt2 import centred, gpt2
from epsformer.export.hf.mobilebert import mobilebert
from epsformer.export.refusals import require_floats
from epsformer.export.tokenizer import require_readable, tokenizer_json, tokenizer_settings
from epsformer.files import PathLike
from epsformer.model.data import ModelData
from epsformer.program.tokens import TokenProgram


def to_hf(data: ModelData, path: PathLike) -> None:
    """Write the weights, their settings and a model card, README.md, to the folder ``path``."""
    require_floats(data, "Hugging Face")
    program = data.problem.token_program
    if not data.weights.causal:
        checkpoint = mobilebert(data.weights)
    elif program is not None:
        data = centred(data)
        checkpoint = gpt2(data.weights, program.generates)
    else:
        raise EpsformerError(
            "Hugging Face cannot hold a causal model of real numbers: MobileBERT has no causal "
            "mask, and GPT-2's norm layers add rounding that the certificate does not cover. "
            "Export to onnx, or use to_torch or to_lens"
        )
    config = checkpoint.config | {"attn_implementation": "eager"}  # the fused exp is less accurate
    files = {"config.json": config} if program is None else _token_files(program, config)
    tensors = {name: np.ascontiguousarray(tensor) for name, tensor in checkpoint.tensors.items()}
    with atomic_folder(path) as folder:
        for name, contents in files.items():
            (folder / name).write_text(json.dumps(contents, indent=2) + "\n")
        (folder / "model.safetensors").write_bytes(save(tensors, {"format": "pt"}))
        (folder / "README.md").write_text(model_card(data, config), encoding="utf-8")


def _token_files(program: TokenProgram, config: dict[str, Any]) -> dict[str, dict[str, Any]]:
    """The JSON files of a token model. The output None has the start token's id."""
    require_readable(program)
    ids = dict.fromkeys(("bos_token_id", "eos_token_id", "pad_token_id"), program.start)
    settings = tokenizer_settings(program) | {"tokenizer_class": "PreTrainedTokenizerFast"}
    files = {"tokenizer.json": tokenizer_json(program), "tokenizer_config.json": settings}
    if program.generates:
        settings["padding_side"] = "left"
        greedy = {"do_sample": False, "max_length": program.tokens + 1}
        return files | {"config.json": config | ids, "generation_config.json": greedy | ids}
    names = dict(enumerate(label_names(program)))
    labels = {"id2label": names, "label2id": {name: index for index, name in names.items()}}
    return files | {"config.json": config | ids | labels}
