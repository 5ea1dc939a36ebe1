"""A causal token model as a stock GPT-2.

GPT-2's norm layers cannot be left out. With an epsilon of 2^100, which swamps the variance, and
gains of 2^50, each only subtracts the mean of the rows. One more row stays 0, so the norm turns it
into minus that mean, and every read w·z gives it the weight -Σw. That rounds differently from the
model itself, so the checker certifies the weights that are exported, norms included.
"""

from dataclasses import replace
from typing import Any

import numpy as np

from epsformer.check.tokens import derive
from epsformer.errors import CheckError, EpsformerError
from epsformer.export.hf.checkpoint import Array, Checkpoint, affine, filled, queries
from epsformer.model.data import ModelData
from epsformer.model.weights import Weights

GAIN = 2.0**50

_READS = ("w_q", "w_k", "w_v", "w_1", "unembed")


def centred(data: ModelData) -> ModelData:
    """The weights to export, and their certificate: in the model's type, or else in float64."""
    weights, problem = data.weights, data.problem
    for dtype in dict.fromkeys((problem.dtype, "float64")):
        padded = filled(_cast(weights, dtype), spare_rows=1)
        for name in _READS:
            read = getattr(padded, name)
            read[..., -1] = -read.sum(axis=-1, dtype=np.float64)
        export = replace(data, weights=padded, problem=replace(problem, dtype=dtype))
        try:
            certificate = derive(export, centred=True)
        except CheckError as error:
            reason = str(error)
            continue
        if problem.eps is None or certificate.bound <= problem.eps:
            return replace(export, certificate=certificate)
        reason = f"the bound would be {certificate.bound:.3g}, and eps is {problem.eps:g}"
    raise EpsformerError(
        f"this model has no certificate with GPT-2's norm layers: {reason}. Export to onnx, or use "
        "to_torch or to_lens, which have none"
    )


def gpt2(weights: Weights, generates: bool) -> Checkpoint:
    """A ``GPT2LMHeadModel`` or a ``GPT2ForTokenClassification``, with weights from `centred`."""
    assert weights.unembed is not None
    tensors = {f"transformer.{name}": tensor for name, tensor in _tensors(weights).items()}
    if generates:
        name, head = "GPT2LMHeadModel", {"lm_head.weight": weights.unembed}
    else:
        name = "GPT2ForTokenClassification"
        head = affine("classifier", weights.unembed, np.zeros_like(weights.unembed[:, 0]))
    return Checkpoint({"architectures": [name]} | _config(weights), tensors | head)


def _cast(weights: Weights, dtype: str) -> Weights:
    arrays = {k: v for k, v in vars(weights).items() if np.ndim(v) and k != "attn_block"}
    return replace(weights, **{name: array.astype(dtype) for name, array in arrays.items()})


def _config(weights: Weights) -> dict[str, Any]:
    assert weights.embed is not None
    return {
        "model_type": "gpt2",
        "dtype": weights.pos.dtype.name,
        "vocab_size": len(weights.embed),
        "n_positions": weights.tokens,
        "n_embd": weights.width,
        "n_layer": weights.depth,
        "n_head": weights.heads,
        "n_inner": weights.units,
        "activation_function": "relu",
        "layer_norm_epsilon": GAIN**2,
        "tie_word_embeddings": False,
        **dict.fromkeys(("resid_pdrop", "embd_pdrop", "attn_pdrop", "classifier_dropout"), 0.0),
    }


def _tensors(weights: Weights) -> dict[str, Array]:
    """Every parameter of a ``GPT2Model``. Its matrices are (inputs, outputs)."""
    assert weights.embed is not None
    zeros = np.zeros(weights.width, weights.pos.dtype)
    tensors = {"wte.weight": weights.embed, "wpe.weight": weights.pos}
    tensors |= affine("ln_f", zeros + GAIN, zeros)
    for b in range(weights.depth):
        w_q, b_q = queries(weights, b)
        reads = np.r_[w_q, weights.w_k[b], weights.w_v[b]]
        for name, weight, bias in (
            ("ln_1", zeros + GAIN, zeros),
            ("attn.c_attn", reads.T, np.r_[b_q, zeros, zeros]),
            ("attn.c_proj", weights.w_o[b], zeros),
            ("ln_2", zeros + GAIN, zeros),
            ("mlp.c_fc", weights.w_1[b].T, weights.b_1[b]),
            ("mlp.c_proj", weights.w_2[b].T, weights.b_2[b]),
        ):
            tensors |= affine(f"h.{b}.{name}", weight, bias)
    return tensors
