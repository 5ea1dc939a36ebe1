"""The kernel as a callable: check the arguments, and choose between tiles and BLAS."""

from collections.abc import Callable
from typing import Any

import numpy as np

from epsformer.errors import EpsformerError
from epsformer.model.weights import Weights, shapes
from epsformer.runtime.cached import Decoder
from epsformer.runtime.kernel.lower import lower
from epsformer.runtime.kernel.plan import Plan
from epsformer.runtime.kernel.program import Array

Forward = Callable[[Array, int], Array]

PLANS = 8  # shapes of a sample whose plans are remembered
# BLAS is quicker for matrices with this many weights a block, of which this share are not zero.
DENSE_WEIGHTS, DENSE_SHARE = 1_000_000, 0.25


class Kernel:
    """The forward pass of ``weights``, in their own floating-point type.

    ``threads`` is the most that a call may use: by default Numba's `NUMBA_NUM_THREADS`, which is
    every core that the process may run on. A sample's result depends neither on the threads nor
    on the rest of its batch. One kernel may be called from many threads at once.
    """

    def __init__(self, weights: Weights, threads: int | None = None) -> None:
        require_consistent(weights)
        if threads is not None and not (isinstance(threads, int | np.integer) and threads >= 1):
            raise EpsformerError(f"threads must be a whole number of at least 1, got {threads!r}")
        self.program = Decoder(weights) if is_dense(weights) else lower(weights)
        self.threads = threads
        self._pos, self._dtype, self._width = weights.pos, weights.pos.dtype, weights.width
        self._forwards: dict[tuple[int, ...], Forward] = {}

    def __call__(self, x: Array, outputs: int) -> Array:
        """(batch, n, d) -> (batch, n, outputs), for any n up to the weights' own.

        With d = D, x is an embedded stream that lacks only the positions.
        """
        x = np.ascontiguousarray(x, self._dtype)
        forward = self._forwards.get(x.shape[1:]) or self._forward_for(x.shape)
        if not 0 <= outputs <= self._width:
            raise EpsformerError(f"expected at most {self._width} outputs, got {outputs}")
        return forward(x, outputs)

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"_forwards": {}}  # they hold native code

    def _forward_for(self, shape: tuple[int, ...]) -> Forward:
        tokens, width = self._pos.shape
        if len(shape) != 3 or not 0 < shape[1] <= tokens or shape[2] > width:
            raise EpsformerError(
                f"expected x of shape (batch, 1 to {tokens}, at most {width}), got {shape}"
            )
        if isinstance(self.program, Decoder):
            return self.program.forward
        forward = Plan(self.program, self._pos[: shape[1]], self.threads).forward
        kept = list(self._forwards.items())[1 - PLANS :]
        self._forwards = dict([*kept, (shape[1:], forward)])  # other threads may read the old one
        return forward


def is_dense(weights: Weights) -> bool:
    matrices = (weights.w_1, weights.w_2, weights.w_q, weights.w_k, weights.w_v, weights.w_o)
    size = sum(matrix.size for matrix in matrices)
    if size <= DENSE_WEIGHTS * weights.depth:
        return False
    # Padding costs BLAS nothing either, so only units and channels in use count.
    used = weights.width * sum(
        np.count_nonzero(matrix.any(axis=1 if matrix is weights.w_2 else 2)) for matrix in matrices
    )
    non_zero = sum(map(np.count_nonzero, matrices))
    return bool(used > DENSE_WEIGHTS * weights.depth and non_zero > DENSE_SHARE * used)


def require_consistent(weights: Weights) -> None:
    """Native code checks no index, so the shapes and types are checked here."""
    dtype = weights.pos.dtype
    if dtype not in (np.float64, np.float32) or weights.pos.ndim != 2 or not weights.pos.size:
        raise EpsformerError(
            "the kernel needs float64 or float32 weights with at least one token and one row, "
            f"got pos of type {dtype} and shape {weights.pos.shape}"
        )
    if weights.w_1.ndim != 3 or weights.w_q.ndim != 3 or weights.heads < 1:
        raise EpsformerError("expected w_1 and w_q to have three axes, and at least one head")
    sizes = (len(weights.attn_block), weights.heads * weights.head_size, weights.units)
    expected = shapes(weights.tokens, weights.width, weights.depth, *sizes)
    for field, shape in expected.items():
        array, kind = getattr(weights, field), np.dtype("int64") if field == "attn_block" else dtype
        if array.shape != shape or array.dtype != kind:
            raise EpsformerError(
                f"expected {field} of type {kind} and shape {shape}, "
                f"got {array.dtype} and {array.shape}"
            )
    if (np.diff(weights.attn_block, prepend=-1, append=weights.depth) <= 0).any():
        raise EpsformerError(f"attn_block must ascend within the {weights.depth} blocks")
