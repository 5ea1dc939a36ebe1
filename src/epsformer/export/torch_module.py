"""The forward pass in PyTorch. Importing this file imports torch."""

from collections.abc import Iterator

import torch
from torch import Tensor, nn
from torch.nn.functional import linear, pad

from epsformer.errors import EpsformerError
from epsformer.model.weights import Weights
from epsformer.problem import Problem
from epsformer.problem.text import lengths_text


class Transformer(nn.Module):
    """The blocks' weights are stacked, and ``state_dict`` names them as a model file does."""

    def __init__(self, weights: Weights, problem: Problem) -> None:
        super().__init__()
        self.features, self.outputs, self.lengths = (
            problem.features,
            problem.outputs,
            problem.lengths,
        )
        self.heads, self.causal = weights.heads, weights.causal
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
            f"tokens={lengths_text(self.lengths)}, features={self.features}, "
            f"outputs={self.outputs}, depth={len(self.ffn.w_1)}, width={self.pos.shape[1]}, "
            f"heads={self.heads}, causal={self.causal}"
        )

    def forward(self, x: Tensor) -> Tensor:
        """(..., n, d) -> (..., n, k). The input is converted to the weights' type."""
        for z in self.states(x):  # noqa: B007
            pass
        return z[..., : self.outputs]

    def states(self, x: Tensor) -> Iterator[Tensor]:
        """The residual stream (..., n, D) before the first block and after each one."""
        if x.ndim < 2 or x.shape[-1] != self.features or int(x.shape[-2]) not in self.lengths:
            raise EpsformerError(
                f"expected x of shape (batch, {lengths_text(self.lengths)}, {self.features}), "
                f"got {tuple(x.shape)}"
            )
        attn, ffn = self.attn, self.ffn
        heads = _layers(attn.w_q, attn.b_q, attn.w_k, attn.w_v, attn.w_o)
        attends = set(attn.block.tolist())
        z = (
            pad(x.to(self.pos.dtype), (0, self.pos.shape[1] - self.features))
            + self.pos[: x.shape[-2]]
        )
        yield z
        for block, (w_1, b_1, w_2, b_2) in enumerate(_layers(ffn.w_1, ffn.b_1, ffn.w_2, ffn.b_2)):
            if block in attends:
                z = z + self._attention(z, *next(heads))
            z = z + linear(linear(z, w_1, b_1).relu(), w_2, b_2)
            yield z

    def _attention(
        self, z: Tensor, w_q: Tensor, b_q: Tensor, w_k: Tensor, w_v: Tensor, w_o: Tensor
    ) -> Tensor:
        query, key, value = (
            channels.unflatten(-1, (self.heads, -1)).transpose(-2, -3)  # (..., h, n, m)
            for channels in (linear(z, w_q, b_q), linear(z, w_k), linear(z, w_v))
        )
        scores = query @ key.mT
        if self.causal:
            places = torch.arange(z.shape[-2], device=z.device)
            scores = scores.masked_fill(places > places[:, None], -torch.inf)
        return (scores.softmax(dim=-1) @ value).transpose(-2, -3).flatten(-2) @ w_o


def _layers(*stacked: Tensor) -> Iterator[tuple[Tensor, ...]]:
    """Unbinding keeps the backward pass linear in the depth; indexing would make it quadratic."""
    return zip(*(tensor.unbind() for tensor in stacked), strict=True)
