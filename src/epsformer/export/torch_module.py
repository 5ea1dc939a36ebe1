"""The forward pass in PyTorch. Importing this file imports torch."""

from collections.abc import Iterator

import torch
from torch import Tensor, nn
from torch.nn.functional import linear, pad

from epsformer.errors import EpsformerError
from epsformer.model.weights import Weights


class Transformer(nn.Module):
    """The blocks' weights are stacked, and ``state_dict`` names them as a model file does."""

    def __init__(self, weights: Weights, features: int, outputs: int) -> None:
        super().__init__()
        self.features, self.outputs = features, outputs
        self.ffn, self.attn = nn.Module(), nn.Module()
        for name, array in weights.tensors().items():
            group, _, leaf = name.rpartition(".")
            owner, tensor = self.get_submodule(group), torch.from_numpy(array.copy())
            if tensor.is_floating_point():
                owner.register_parameter(leaf, nn.Parameter(tensor))
            else:
                owner.register_buffer(leaf, tensor)

    def extra_repr(self) -> str:
        return (
            f"tokens={len(self.pos)}, features={self.features}, outputs={self.outputs}, "
            f"depth={len(self.ffn.w_1)}, width={self.pos.shape[1]}"
        )

    def forward(self, x: Tensor) -> Tensor:
        """(..., n, d) -> (..., n, k). The input is converted to the weights' type."""
        for z in self.states(x):  # noqa: B007
            pass
        return z[..., : self.outputs]

    def states(self, x: Tensor) -> Iterator[Tensor]:
        """The residual stream (..., n, D) before the first block and after each one."""
        tokens, width = self.pos.shape
        if tuple(x.shape[-2:]) != (tokens, self.features):
            raise EpsformerError(
                f"expected x of shape (batch, {tokens}, {self.features}), got {tuple(x.shape)}"
            )
        attn, ffn = self.attn, self.ffn
        heads = _layers(attn.w_q, attn.b_q, attn.w_k, attn.w_v, attn.w_o)
        attends = set(attn.block.tolist())
        z = pad(x.to(self.pos.dtype), (0, width - self.features)) + self.pos
        yield z
        for block, (w_1, b_1, w_2, b_2) in enumerate(_layers(ffn.w_1, ffn.b_1, ffn.w_2, ffn.b_2)):
            if block in attends:
                z = z + _attention(z, *next(heads))
            z = z + linear(linear(z, w_1, b_1).relu(), w_2, b_2)
            yield z


def _layers(*stacked: Tensor) -> Iterator[tuple[Tensor, ...]]:
    """Unbinding keeps the backward pass linear in the depth; indexing would make it quadratic."""
    return zip(*(tensor.unbind() for tensor in stacked), strict=True)


def _attention(
    z: Tensor, w_q: Tensor, b_q: Tensor, w_k: Tensor, w_v: Tensor, w_o: Tensor
) -> Tensor:
    query, key, value = linear(z, w_q, b_q).mT, linear(z, w_k).mT, linear(z, w_v).mT  # (..., 2, n)
    pattern = (query[..., :, None] * key[..., None, :]).softmax(dim=-1)
    return (pattern @ value[..., None])[..., 0].mT @ w_o
