"""A model without a mask as a stock MobileBERT.

MobileBERT is an encoder whose norm layers can be plain scalings ("no_norm"), here by 1.
"""

from typing import Any

import numpy as np

from epsformer.export.hf.checkpoint import Array, Checkpoint, affine, filled, queries
from epsformer.model.weights import Weights


def mobilebert(weights: Weights) -> Checkpoint:
    """A ``MobileBertModel``, or for a token model a ``MobileBertForTokenClassification``."""
    weights = filled(weights)
    config, tensors = _config(weights), _tensors(weights)
    if weights.unembed is None:
        return Checkpoint({"architectures": ["MobileBertModel"]} | config, tensors)
    tensors = {f"mobilebert.{name}": tensor for name, tensor in tensors.items()}
    tensors |= affine("classifier", weights.unembed, np.zeros_like(weights.unembed[:, 0]))
    return Checkpoint({"architectures": ["MobileBertForTokenClassification"]} | config, tensors)


def _config(weights: Weights) -> dict[str, Any]:
    return {
        "model_type": "mobilebert",
        "dtype": weights.pos.dtype.name,
        "num_hidden_layers": weights.depth,
        "hidden_size": weights.width,
        "embedding_size": weights.width,
        "num_attention_heads": weights.heads,
        "intermediate_size": weights.units,
        "max_position_embeddings": weights.tokens,
        "vocab_size": 1 if weights.embed is None else len(weights.embed),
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


def _tensors(weights: Weights) -> dict[str, Array]:
    """Every parameter of a ``MobileBertModel``, by its name in a checkpoint."""
    zeros = np.zeros(weights.width, weights.pos.dtype)
    words = zeros[None] if weights.embed is None else weights.embed
    tensors = {
        "embeddings.word_embeddings.weight": words,
        "embeddings.token_type_embeddings.weight": zeros[None],
        "embeddings.position_embeddings.weight": weights.pos,
        **affine("embeddings.embedding_transformation", np.diag(zeros), zeros),  # never run
        **affine("embeddings.LayerNorm", zeros + 1, zeros),
    }
    for b in range(weights.depth):
        for name, weight, bias in (
            ("attention.self.query", *queries(weights, b)),
            ("attention.self.key", weights.w_k[b], zeros),
            ("attention.self.value", weights.w_v[b], zeros),
            ("attention.output.dense", weights.w_o[b].T, zeros),
            ("attention.output.LayerNorm", zeros + 1, zeros),
            ("intermediate.dense", weights.w_1[b], weights.b_1[b]),
            ("output.dense", weights.w_2[b], weights.b_2[b]),
            ("output.LayerNorm", zeros + 1, zeros),
        ):
            tensors |= affine(f"encoder.layer.{b}.{name}", weight, bias)
    return tensors
