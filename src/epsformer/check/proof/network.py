"""The exact weights under examination, and the arithmetic that they will run in.

Rounding follows the standard model: each weight, and the result of each operation, is off by a
factor of at most 1 ± 2^-bits, and exp of a number <= 0 by at most 8·2^-bits. In any order of
summation a sublayer then errs by at most `gamma` times the sum of the magnitudes of its terms.
The count: D + 3 roundings in a dot product and 8 in the sum of units; in a head, 19n + 1 for the
shares (in the 1-norm, with the top score subtracted) and n + 5 in the sums. The rest is slack for
products of errors. Every bound shrinks with 2^-bits, so it also holds with more bits, or exactly.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from epsformer.errors import CheckError
from epsformer.model.exact import ExactWeights
from epsformer.numeric.rational import Q

Array = NDArray[Any]
Exact = Any  # a rational, or an infinite float at the end of an interval

FLOAT64_BITS = 53
_UNDERFLOW = Q(1, 2**600)  # covers float64's gradual underflow, for weights below 2^200


def roundings(tokens: int, width: int) -> int:
    """gamma in units of 2^-bits."""
    return 24 * tokens + 2 * width + 32


def require(holds: Any, message: str, block: int | None) -> None:
    """Refuse unless ``holds``."""
    if not holds:
        raise CheckError(message, block)


def require_each(holds: Array, message: str, blocks: range) -> None:
    """``holds`` (len(blocks), ...) must be true throughout; blame the first block where not."""
    for index in np.flatnonzero(~holds.reshape(len(holds), -1).all(axis=1))[:1]:
        raise CheckError(message, blocks[index])


@dataclass(frozen=True, eq=False)
class Network:
    """Exact ``weights``, the blocks of each stage by its name, and the precision."""

    weights: ExactWeights
    stages: dict[str, range]
    bits: int

    @cached_property
    def gamma(self) -> Exact:
        return Q(roundings(self.weights.tokens, self.weights.width), 2**self.bits)

    def rounding(self, magnitude: Exact) -> Exact:
        """The error of a sublayer whose terms have magnitudes that add up to ``magnitude``."""
        return self.up(self.gamma * magnitude + (_UNDERFLOW if self.bits == FLOAT64_BITS else 0))

    def up(self, value: Exact) -> Exact:
        """``value`` rounded up to a little over ``bits`` bits, which keeps rationals short."""
        size = value.p.bit_length() - value.q.bit_length()
        scale = Q(2) ** (self.bits + 8 - size)
        return (value * scale).ceil() / scale

    def layers(self, blocks: range) -> slice:
        """The attention layers among ``blocks``."""
        first, stop = np.searchsorted(self.weights.attn_block, [blocks.start, blocks.stop])
        return slice(int(first), int(stop))

    def require_no_attention(self, blocks: range) -> None:
        for block in self.weights.attn_block[self.layers(blocks)][:1]:
            raise CheckError("expected a block without attention", int(block))

    def heads(self, blocks: range, count: int, bias: bool = False) -> tuple[Array, ...]:
        """w_q, b_q, w_k, w_v and w_o of blocks that have ``count`` heads and no units.

        They have no b_2 either, unless ``bias``.
        """
        w, layers, run = self.weights, self.layers(blocks), slice(blocks.start, blocks.stop)
        require_each(np.isin(blocks, w.attn_block[layers]), "expected attention", blocks)
        for tensor in (w.w_1, w.b_1, w.w_2, *(() if bias else (w.b_2,))):
            require_each(tensor[run] == 0, "expected an idle feed-forward layer", blocks)
        tensors = [tensor[layers] for tensor in (w.w_q, w.b_q, w.w_k, w.w_v, w.w_o)]
        for tensor in tensors:
            require_each(tensor[:, count:] == 0, "expected an idle second head", blocks)
        return tuple(tensor[:, :count] for tensor in tensors)
