"""A folder that stock Hugging Face ``AutoModel.from_pretrained`` loads as a MobileBERT.

MobileBERT is a stock encoder whose norm layers can be plain scalings ("no_norm"), here by 1. Its
heads must fill the width, so there are D heads of size 1 and all but two are zero. The scores are
then divided by sqrt(1). Writing the folder needs neither torch nor transformers.
"""

import json
from typing import Any

import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import save

from epsformer.export.card import model_card
from epsformer.export.folder import atomic_folder
from epsformer.export.refusals import require_at_most, require_floats
from epsformer.files import PathLike
from epsformer.model.data import ModelData
from epsformer.model.weights import HEADS, UNITS, Weights

MAX_BLOCKS = 5_000
"""transformers builds a dozen modules for each block, and loads each tensor on its own."""

MAX_BYTES = 500_000_000
"""Every block has four dense D × D matrices, whether or not it attends."""


def to_hf(data: ModelData, path: PathLike) -> None:
    """Write config.json, model.safetensors and a model card, README.md, to the folder ``path``."""
    weights, target, advice = data.weights, "Hugging Face", "export to onnx"
    width = max(weights.width, HEADS)
    require_floats(data, target)
    require_at_most(weights.depth, MAX_BLOCKS, "blocks", target, advice)
    size = (4 * weights.depth + 1) * width**2 * weights.pos.itemsize
    require_at_most(size, MAX_BYTES, "bytes of dense weights", target, advice)
    with atomic_folder(path) as folder:
        (folder / "config.json").write_text(json.dumps(_config(weights, width), indent=2) + "\n")
        (folder / "model.safetensors").write_bytes(save(_tensors(weights, width), {"format": "pt"}))
        (folder / "README.md").write_text(model_card(data, width), encoding="utf-8")


def _config(weights: Weights, width: int) -> dict[str, Any]:
    return {
        "architectures": ["MobileBertModel"],
        "model_type": "mobilebert",
        "dtype": weights.pos.dtype.name,
        "attn_implementation": "eager",  # fused attention uses a less accurate exp
        "num_hidden_layers": weights.depth,
        "hidden_size": width,
        "embedding_size": width,
        "num_attention_heads": width,
        "intermediate_size": UNITS,
        "max_position_embeddings": weights.tokens,
        "vocab_size": 1,
        "type_vocab_size": 1,
        "hidden_act": "relu",
        "normalization_type": "no_norm",
        "num_feedforward_networks": 1,
        "use_bottleneck": False,
        "trigram_input": False,
        "classifier_activation": False,
        "hidden_dropout_prob": 0.0,
        "attention_probs_dropout_prob": 0.0,
    }


def _tensors(weights: Weights, width: int) -> dict[str, NDArray[Any]]:
    """Every parameter of a ``MobileBertModel``, by its name in a checkpoint."""
    tensors = {}
    nothing = np.zeros(())

    def put(name: str, shape: tuple[int, ...], corner: NDArray[Any]) -> None:
        tensors[name] = np.zeros(shape, weights.pos.dtype)
        tensors[name][tuple(slice(size) for size in corner.shape)] = corner

    def affine(name: str, shape: tuple[int, ...], weight: Any, bias: Any = nothing) -> None:
        put(f"{name}.weight", shape, weight)
        put(f"{name}.bias", shape[:1], bias)

    put("embeddings.word_embeddings.weight", (1, width), nothing)
    put("embeddings.token_type_embeddings.weight", (1, width), nothing)
    put("embeddings.position_embeddings.weight", (weights.tokens, width), weights.pos)
    square, ones = (width, width), np.ones(width)
    affine("embeddings.embedding_transformation", square, nothing)  # present, but never run
    affine("embeddings.LayerNorm", (width,), ones)
    layers = {block: layer for layer, block in enumerate(weights.attn_block.tolist())}
    heads = (weights.w_q, weights.b_q, weights.w_k, weights.w_v, weights.w_o)
    for block in range(weights.depth):
        w_q, b_q, w_k, w_v, w_o = (w[layers[block]] if block in layers else nothing for w in heads)
        at = f"encoder.layer.{block}"
        affine(f"{at}.attention.self.query", square, w_q, b_q)
        affine(f"{at}.attention.self.key", square, w_k)
        affine(f"{at}.attention.self.value", square, w_v)
        affine(f"{at}.attention.output.dense", square, w_o.T)
        affine(f"{at}.attention.output.LayerNorm", (width,), ones)
        affine(f"{at}.intermediate.dense", (UNITS, width), weights.w_1[block], weights.b_1[block])
        affine(f"{at}.output.dense", (width, UNITS), weights.w_2[block], weights.b_2[block])
        affine(f"{at}.output.LayerNorm", (width,), ones)
    return tensors
