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
        return self._read_out(z)

    def states(self, x: Tensor) -> Iterator[Tensor]:
        """The residual stream (..., n, D) before the first block and after each one."""
        attn, ffn = self.attn, self.ffn
        heads = _layers(attn.w_q, attn.b_q, attn.w_k, attn.w_v, attn.w_o)
        attends = set(attn.block.tolist())
        z = self._embedded(x)
        z = z + self.pos[: z.shape[-2]]
        yield z
        for block, (w_1, b_1, w_2, b_2) in enumerate(_layers(ffn.w_1, ffn.b_1, ffn.w_2, ffn.b_2)):
            if block in attends:
                z = z + self._attention(z, *next(heads))
            z = z + linear(linear(z, w_1, b_1).relu(), w_2, b_2)
            yield z

    def _embedded(self, x: Tensor) -> Tensor:
        if x.ndim < 2 or x.shape[-1] != self.features or int(x.shape[-2]) not in self.lengths:
            raise EpsformerError(
                f"expected x of shape (batch, {lengths_text(self.lengths)}, {self.features}), "
                f"got {tuple(x.shape)}"
            )
        return pad(x.to(self.pos.dtype), (0, self.pos.shape[1] - self.features))

    def _read_out(self, z: Tensor) -> Tensor:
        return z[..., : self.outputs]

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


class TokenTransformer(Transformer):
    """Indices into ``vocab`` (..., n) -> logits of ``labels`` (..., n, C), or numbers (..., n, 1).

    It adds the start token, which is position 0 of its `states`.
    """

    def __init__(self, weights: Weights, problem: Problem) -> None:
        super().__init__(weights, problem)
        assert problem.token_program is not None
        self.vocab, self.labels = problem.token_program.vocab, problem.token_program.labels

    def _embedded(self, x: Tensor) -> Tensor:
        start = len(self.vocab)
        if x.is_floating_point() or x.ndim < 1 or int(x.shape[-1]) not in self.lengths:
            raise EpsformerError(
                f"expected token ids of shape (batch, {lengths_text(self.lengths)}), got "
                f"{x.dtype} of shape {tuple(x.shape)}"
            )
        if ((x < 0) | (x >= start)).any():
            raise EpsformerError(f"token ids are 0 to {start - 1}: the module adds the start token")
        return self.embed[pad(x.long(), (1, 0), value=start)]

    def _read_out(self, z: Tensor) -> Tensor:
        return linear(z[..., 1:, :], self.unembed)


def _layers(*stacked: Tensor) -> Iterator[tuple[Tensor, ...]]:
    """Unbinding keeps the backward pass linear in the depth; indexing would make it quadratic."""
    return zip(*(tensor.unbind() for tensor in stacked), strict=True)
