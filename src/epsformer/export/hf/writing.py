"""Choosing the stock class for a model, and writing its folder."""

import json

from safetensors.numpy import save

from epsformer.errors import EpsformerError
from epsformer.export.folder import atomic_folder
from epsformer.export.hf.card import model_card
from epsformer.export.hf.mobilebert import mobilebert
from epsformer.export.refusals import require_floats
from epsformer.files import PathLike
from epsformer.model.data import ModelData


def to_hf(data: ModelData, path: PathLike) -> None:
    """Write config.json, model.safetensors and a model card, README.md, to the folder ``path``."""
    require_floats(data, "Hugging Face")
    if data.weights.causal:
        raise EpsformerError(
            "Hugging Face cannot hold a causal model of real numbers: MobileBERT has no causal "
            "mask, and GPT-2's norm layers add rounding that the certificate does not cover. "
            "Export to onnx, or use to_torch or to_lens"
        )
    checkpoint = mobilebert(data.weights)
    config = checkpoint.config | {"attn_implementation": "eager"}  # the fused exp is less accurate
    with atomic_folder(path) as folder:
        (folder / "config.json").write_text(json.dumps(config, indent=2) + "\n")
        (folder / "model.safetensors").write_bytes(save(checkpoint.tensors, {"format": "pt"}))
        (folder / "README.md").write_text(model_card(data, config), encoding="utf-8")
