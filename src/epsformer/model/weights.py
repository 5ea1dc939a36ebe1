"""The weights of a Transformer with 2 heads of size 1 and 4 ReLU units a block."""

from dataclasses import dataclass
from typing import Any

from numpy.typing import NDArray

HEADS = 2
UNITS = 4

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
    w_1: NDArray[Any]  # (L, 4, D)
    b_1: NDArray[Any]  # (L, 4)
    w_2: NDArray[Any]  # (L, D, 4)
    b_2: NDArray[Any]  # (L, D)
    attn_block: NDArray[Any]  # (A,) int64, ascending
    w_q: NDArray[Any]  # (A, 2, D)
    b_q: NDArray[Any]  # (A, 2)
    w_k: NDArray[Any]  # (A, 2, D)
    w_v: NDArray[Any]  # (A, 2, D)
    w_o: NDArray[Any]  # (A, 2, D)

    @property
    def tokens(self) -> int:
        return self.pos.shape[0]

    @property
    def width(self) -> int:
        return self.pos.shape[1]

    @property
    def depth(self) -> int:
        return self.w_1.shape[0]

    def tensors(self) -> dict[str, NDArray[Any]]:
        """The arrays under their names in a file."""
        return {name: getattr(self, field) for field, name in TENSOR_NAMES.items()}


def shapes(tokens: int, width: int, depth: int, attention: int) -> dict[str, tuple[int, ...]]:
    """The shape of each field of `Weights`."""
    head = (attention, HEADS, width)
    return {
        "pos": (tokens, width),
        "w_1": (depth, UNITS, width),
        "b_1": (depth, UNITS),
        "w_2": (depth, width, UNITS),
        "b_2": (depth, width),
        "attn_block": (attention,),
        "w_q": head,
        "b_q": (attention, HEADS),
        "w_k": head,
        "w_v": head,
        "w_o": head,
    }
