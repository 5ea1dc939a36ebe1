"""A value of the program, where the residual stream holds it, and how to change it there.

Time counts sublayers: block b attends at time 2b and feeds forward at 2b + 1. The input is at -1.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from epsformer.errors import EpsformerError

Array = NDArray[Any]
Hook = tuple[str, Callable[..., Any]]


def hook_after(time: int, *, alone: bool = False) -> str:
    """TransformerLens's name for the stream just after ``time``.

    A change at ``hook_resid_mid`` reaches only that block's units. So what attention writes
    ``alone`` is better read, and patched, in attention's own output.

    >>> hook_after(-1), hook_after(2), hook_after(3)
    ('blocks.0.hook_resid_pre', 'blocks.1.hook_resid_mid', 'blocks.1.hook_resid_post')
    """
    if time < 0:
        return "blocks.0.hook_resid_pre"
    if alone and time % 2 == 0:
        return f"blocks.{time // 2}.hook_attn_out"
    return f"blocks.{time // 2}.hook_resid_{'post' if time % 2 else 'mid'}"


@dataclass(frozen=True, eq=False)
class Patch:
    """Just after ``time``, adding δ @ ``writes`` to the stream moves its ``reads`` by δ."""

    time: int
    reads: Array  # (k, D)
    writes: Array  # (k, D)

    def apply(self, stream: Any, donor: Any) -> Any:
        """``stream`` with the donor's value. Both are NumPy arrays, or both PyTorch tensors."""
        like = getattr(stream, "new_tensor", lambda array: array.astype(stream.dtype))
        reads = like(self.reads).T
        return stream + (donor @ reads - stream @ reads) @ like(self.writes)

    def hooks(self, cache: Mapping[str, Any]) -> list[Hook]:
        """After attention, the change goes into attention's output, which joins the stream."""
        donor, seen = cache[hook_after(self.time)], dict[str, Any]()
        if self.time % 2:
            return [(hook_after(self.time), lambda stream, hook: self.apply(stream, donor))]
        return [
            (f"blocks.{self.time // 2}.attn.hook_in", lambda z, hook: seen.update(z=z)),
            (
                hook_after(self.time, alone=True),
                lambda out, hook: self.apply(seen["z"] + out, donor) - seen["z"],
            ),
        ]


@dataclass(frozen=True, eq=False, kw_only=True, repr=False)
class Variable:
    """TransformerLens's ``hook`` holds it along ``directions``, whose shape is (k, D).

    A model of numbers has ``stream @ directions.T + offset`` there, with a direction for each
    number that a token holds. A token model's directions are orthonormal, and span the codes of
    the variable's ``values``. ``components`` are the nodes that compute it from its ``parents``.
    """

    name: str
    named: bool  # by the user
    time: int
    hook: str
    directions: Array
    components: tuple[str, ...]
    parents: tuple[str, ...]
    patches: tuple[Patch, ...]
    offset: Array | None = None
    coded: Any = None  # a token model's, as its checker describes it

    @property
    def block(self) -> int:
        """It is there once this many blocks have run, unless the last one's units write over it."""
        return self.time // 2 + 1

    @property
    def values(self) -> tuple[Any, ...] | None:
        """What a token model's variable can be. A mean also takes the numbers between."""
        return None if self.coded is None else self.coded.values

    def decode(self, stream: Any) -> Any:
        """Its value in ``stream`` (..., n, D): an array (..., n, k), or a token model's lists.

        Those leave out the first position, which is the start token's.
        """
        stream = np.asarray(stream.detach().cpu() if hasattr(stream, "detach") else stream)
        if stream.ndim < 2 or stream.shape[-1] != self.directions.shape[1]:
            raise EpsformerError(
                f"expected a stream of shape (..., tokens, {self.directions.shape[1]}), "
                f"got {stream.shape}"
            )
        if self.coded is None:
            return stream @ self.directions.T + self.offset
        return list(map(self.decode, stream)) if stream.ndim > 2 else self.coded.decode(stream[1:])

    def patch(self, cache: Mapping[str, Any]) -> list[Hook]:
        """TransformerLens's ``fwd_hooks`` that give it the value it has in another run's cache."""
        return [hook for patch in self.patches for hook in patch.hooks(cache)]

    def __repr__(self) -> str:
        size = len(self.directions)
        return f"<Variable {self.name!r}: {size} of {self.directions.shape[1]} at {self.hook}>"
