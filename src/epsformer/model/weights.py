"""The weights of a Transformer: h heads of size m and r ReLU units a block."""

from dataclasses import dataclass
from typing import Any

from numpy.typing import NDArray

from epsformer.problem.architecture import Architecture

HEADS, UNITS = 2, 4  # of the narrow architecture

TENSOR_NAMES = {
    "pos": "pos",
    "w_1": "ffn.w_1",
    "b_1": "ffn.b_1",
    "w_2": "ffn.w_2",
    "b_2": "ffn.b_2",
    "attn_block": "attn.block",
    "w_q": "attn.w_q",
    "b_q": "attn.b_q",
    "w_k": "attn.w_k",
    "w_v": "attn.w_v",
    "w_o": "attn.w_o",
}
"""Field of `Weights` -> its name in a file."""


@dataclass(frozen=True, eq=False)
class Weights:
    """L blocks of residual width D on n tokens. A of the blocks use attention."""

    pos: NDArray[Any]  # (n, D)
    w_1: NDArray[Any]  # (L, r, D)
    b_1: NDArray[Any]  # (L, r)
    w_2: NDArray[Any]  # (L, D, r)
    b_2: NDArray[Any]  # (L, D)
    attn_block: NDArray[Any]  # (A,) int64, ascending
    w_q: NDArray[Any]  # (A, h·m, D)
    b_q: NDArray[Any]  # (A, h·m)
    w_k: NDArray[Any]  # (A, h·m, D)
    w_v: NDArray[Any]  # (A, h·m, D)
    w_o: NDArray[Any]  # (A, h·m, D), like the four above head by head
    heads: int = HEADS
    causal: bool = False  # token j attends to tokens 0 to j only
    # A token model has these. Its start token is the last of `embed`, and has position 0.
    embed: NDArray[Any] | None = None  # (vocabulary + 1, D)
    unembed: NDArray[Any] | None = None  # (outputs, D)

    @property
    def head_size(self) -> int:
        return self.w_q.shape[1] // self.heads

    @property
    def units(self) -> int:
        return self.w_1.shape[1]

    @property
    def architecture(self) -> Architecture:
        return Architecture(self.heads, self.head_size, self.units)

    @property
    def tokens(self) -> int:
        return self.pos.shape[0]

    @property
    def width(self) -> int:
        return self.pos.shape[1]

    @property
    def depth(self) -> int:
        return self.w_1.shape[0]

    def layers(self) -> dict[int, int]:
        """For each block that attends, its index in the attention tensors."""
        return {block: layer for layer, block in enumerate(self.attn_block.tolist())}

    def tensors(self) -> dict[str, NDArray[Any]]:
        """The arrays under their names in a file."""
        blocks = {name: getattr(self, field) for field, name in TENSOR_NAMES.items()}
        ends = {"embed": self.embed, "unembed": self.unembed}
        return blocks | {name: array for name, array in ends.items() if array is not None}


def shapes(
    tokens: int, width: int, depth: int, attention: int, channels: int = HEADS, units: int = UNITS
) -> dict[str, tuple[int, ...]]:
    """The shape of each tensor of `Weights`. ``channels`` is h·m."""
    head = (attention, channels, width)
    return {
        "pos": (tokens, width),
        "w_1": (depth, units, width),
        "b_1": (depth, units),
        "w_2": (depth, width, units),
        "b_2": (depth, width),
        "attn_block": (attention,),
        "w_q": head,
        "b_q": (attention, channels),
        "w_k": head,
        "w_v": head,
        "w_o": head,
    }
