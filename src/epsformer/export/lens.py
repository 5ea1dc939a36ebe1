"""A model as a TransformerLens bridge, with a hook on every activation."""

import json
from typing import Any

import numpy as np

from epsformer.errors import EpsformerError
from epsformer.export.refusals import require_at_most, require_floats, require_library
from epsformer.export.tokenizer import tokenizer_json, tokenizer_settings
from epsformer.model.data import ModelData
from epsformer.model.weights import Weights
from epsformer.problem.text import lengths_text
from epsformer.program.tokens import TokenProgram

MAX_BLOCKS = 5_000
"""TransformerLens keeps dozens of modules for each block."""

MAX_MASK_BYTES = 10**9
"""TransformerLens keeps an n × n mask in every block."""


def to_lens(data: ModelData) -> Any:
    """A `TransformerBridge` that maps x (batch, n, d) to "logits" (batch, n, k), the outputs.

    That of a token model has a tokenizer. It takes text, or ids with the start token first.
    """
    program = data.problem.token_program
    weights, target, advice = data.weights, "TransformerLens", "use to_torch or trace"
    require_floats(data, target)
    require_at_most(weights.depth, MAX_BLOCKS, "blocks", target, advice)
    masks = weights.depth * weights.tokens**2
    require_at_most(masks, MAX_MASK_BYTES, "bytes of attention masks", target, advice)
    library = require_library(
        "transformer_lens.model_bridge", extra="lens", package="transformer-lens>=4"
    )
    import torch

    dtype = getattr(torch, weights.pos.dtype.name)
    config = {
        "n_layers": max(weights.depth, 1),  # a block of zeros changes nothing
        "n_ctx": weights.tokens,
        "d_model": weights.width,
        "n_heads": weights.heads,
        "d_head": weights.head_size,
        "d_mlp": weights.units,
        "d_vocab": 1 if weights.embed is None else len(weights.embed),
        "d_vocab_out": data.problem.outputs,
        "act_fn": "relu",
        "normalization_type": None,
        "attention_dir": "causal" if weights.causal else "bidirectional",
        "use_attn_scale": False,
        "init_weights": False,
        "dtype": dtype,
    }
    tokenizer = None if program is None else _tokenizer(program)
    with torch.random.fork_rng(devices=[]):  # building layers draws random numbers
        bridge = library.TransformerBridge.boot_native(
            config, tokenizer, dtype=dtype, model_name="epsformer"
        )
    with torch.no_grad():
        for parameter in bridge.parameters():
            parameter.zero_()
        for parameter, array in _assignments(bridge, weights, data.problem.outputs):
            parameter.copy_(torch.from_numpy(array.copy()))
    for block in bridge.blocks:  # it would divide scores by sqrt(d_head), despite use_attn_scale
        block.attn.original_component.scale = 1.0
    if program is None:
        entry: Any = _Embed(data.problem.lengths, data.problem.features, weights.width, dtype)
    else:
        entry = _RequireStart(program.start, weights.causal)
    bridge.original_model.register_forward_pre_hook(entry, with_kwargs=True)
    return bridge.eval()


def _tokenizer(program: TokenProgram) -> Any:
    from tokenizers import Tokenizer
    from transformers import PreTrainedTokenizerFast

    backend = Tokenizer.from_str(json.dumps(tokenizer_json(program)))
    return PreTrainedTokenizerFast(tokenizer_object=backend, **tokenizer_settings(program))


def _assignments(bridge: Any, weights: Weights, outputs: int) -> list[tuple[Any, Any]]:
    """Each of the bridge's parameters that is not zero, with its value."""
    unembed = np.eye(outputs, weights.width) if weights.unembed is None else weights.unembed
    ends = [
        (bridge.pos_embed, weights.pos),
        (bridge.embed, weights.embed),
        (bridge.unembed, unembed),
    ]
    pairs = [(end.original_component.weight, array) for end, array in ends if array is not None]
    for block in range(weights.depth):
        mlp = bridge.blocks[block].mlp
        first, second = getattr(mlp, "in").original_component, mlp.out.original_component
        pairs += [(first.weight, weights.w_1[block]), (first.bias, weights.b_1[block])]
        pairs += [(second.weight, weights.w_2[block]), (second.bias, weights.b_2[block])]
    for layer, block in enumerate(weights.attn_block.tolist()):
        q, k, v, o = (getattr(bridge.blocks[block].attn, n).original_component for n in "qkvo")
        pairs += [(q.weight, weights.w_q[layer]), (q.bias, weights.b_q[layer])]
        pairs += [(k.weight, weights.w_k[layer]), (v.weight, weights.w_v[layer])]
        pairs += [(o.weight, weights.w_o[layer].T)]
    return pairs


class _Embed:
    """Pads the input with zeros. Left alone, one feature would broadcast silently to every row."""

    def __init__(self, lengths: range, features: int, width: int, dtype: Any) -> None:
        self.lengths, self.features, self.width, self.dtype = lengths, features, width, dtype

    def __call__(self, module: Any, args: Any, kwargs: dict[str, Any]) -> tuple[Any, Any]:
        from torch.nn.functional import pad

        x = kwargs.get("inputs_embeds")
        if (
            x is None
            or x.ndim != 3
            or x.shape[1] not in self.lengths
            or x.shape[2] not in (self.features, self.width)
        ):
            raise EpsformerError(
                f"expected a float tensor of shape (batch, {lengths_text(self.lengths)}, "
                f"{self.features}), got "
                + ("token ids" if x is None else f"shape {tuple(x.shape)}")
            )
        return args, kwargs | {"inputs_embeds": pad(x.to(self.dtype), (0, self.width - x.shape[2]))}


class _RequireStart:
    """Refuses ids on which a token model would be silently wrong."""

    def __init__(self, start: int, causal: bool) -> None:
        self.start, self.causal = start, causal

    def __call__(self, module: Any, args: Any, kwargs: dict[str, Any]) -> None:
        ids = args[0] if args else kwargs.get("input_ids")
        if ids is None:
            return
        if (ids > self.start).any():
            raise EpsformerError("the input has a token that is not in the model's vocabulary")
        if (ids[:, 0] != self.start).any():
            raise EpsformerError(
                f"every sequence must begin with the start token, id {self.start}, as those from "
                "to_tokens do"
            )
        is_padded = (ids[:, 1:] == self.start).any()
        if is_padded and not self.causal and kwargs.get("attention_mask") is None:
            raise EpsformerError(
                "this model attends to padding: give sequences of one length, or an attention_mask"
            )
