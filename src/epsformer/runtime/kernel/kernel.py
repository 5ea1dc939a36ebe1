"""The kernel as a callable: check the arguments, size the tiles, choose the threads."""

import functools
from collections.abc import Callable

import numpy as np

from epsformer.errors import EpsformerError
from epsformer.model.weights import UNITS, Weights, shapes
from epsformer.runtime.kernel import program as p
from epsformer.runtime.kernel.lower import lower
from epsformer.runtime.kernel.program import Array, Program
from epsformer.runtime.kernel.threads import ALONE, run_together

# Work is counted in multiply-adds on one token, about ten to a nanosecond.
WORK_PER_THREAD = 3_000_000  # less than this does not pay for starting a thread
LONG_WORK = 2_000_000_000  # a call that may take more answers Ctrl-C before it ends
WORK_PER_SCORE = 30
WORK_PER_SEARCH = 300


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
        self.program = lower(weights)
        self.threads = threads
        self._dtype = weights.pos.dtype
        self._tokens, self._width = weights.pos.shape
        # After a tile's rows come a vector of softmax weights for each token, and room to align.
        stride, lanes = self.program.pos.shape[1], p.VECTOR_BYTES // self._dtype.itemsize
        self._scratch_size = (p.RESIDUAL + self._width) * stride + (self._tokens + 1) * lanes
        self._tile_samples = p.tile_samples(self._tokens)
        self._usual_work, self._worst_work = sample_work(self.program, self._tokens)

    def __call__(self, x: Array, outputs: int) -> Array:
        """(batch, n, d) -> (batch, n, outputs)."""
        x = np.ascontiguousarray(x, self._dtype)
        shape = x.shape
        if len(shape) != 3 or shape[1] != self._tokens or shape[2] > self._width:
            raise EpsformerError(
                f"expected x of shape (batch, {self._tokens}, at most {self._width}), got {shape}"
            )
        if not 0 <= outputs <= self._width:
            raise EpsformerError(f"expected at most {self._width} outputs, got {outputs}")
        batch = shape[0]
        y = np.empty((batch, self._tokens, outputs), self._dtype)
        work, long = batch * self._usual_work, batch * self._worst_work > LONG_WORK
        run_tiles = native(self._dtype)  # compiled on this thread, where Ctrl-C works
        if work < 2 * WORK_PER_THREAD and not long:
            self._run(run_tiles, x, y, ALONE)
        else:
            tiles = -(-batch // self._tile_samples)
            threads = min(self.threads or default_threads(), tiles, work // WORK_PER_THREAD)
            run_together(functools.partial(self._run, run_tiles, x, y), max(1, threads), long)
        return y

    def _run(self, run_tiles: Callable[..., None], x: Array, y: Array, control: Array) -> None:
        operations, lines, rows, tables, pos = self.program
        scratch = np.empty(self._scratch_size, self._dtype)
        run_tiles(x, y, operations, lines, rows, tables, pos, scratch, self._tile_samples, control)


@functools.cache
def native(dtype: np.dtype) -> Callable[..., None]:
    from epsformer.runtime.kernel.native.loading import load

    return load(dtype)


def default_threads() -> int:
    from numba import config

    return config.NUMBA_NUM_THREADS


def sample_work(program: Program, tokens: int) -> tuple[int, int]:
    """Roughly what one sample costs: if tokens jump through lookups, and if they cannot."""
    operations, width = program.operations, len(program.pos)
    kinds = np.bincount(operations["kind"], minlength=p.GENERAL + 1).tolist()
    scores = kinds[p.SHARED] + tokens * kinds[p.GENERAL]
    sums = width + UNITS * len(program.lines)
    usual = sums + WORK_PER_SCORE * scores + WORK_PER_SEARCH * kinds[p.LOOKUP]
    return tokens * usual, tokens * (usual + len(program.tables))


def require_consistent(weights: Weights) -> None:
    """Native code checks no index, so the shapes and types are checked here."""
    dtype = weights.pos.dtype
    if dtype not in (np.float64, np.float32) or weights.pos.ndim != 2 or not weights.pos.size:
        raise EpsformerError(
            "the kernel needs float64 or float32 weights with at least one token and one row, "
            f"got pos of type {dtype} and shape {weights.pos.shape}"
        )
    expected = shapes(weights.tokens, weights.width, weights.depth, len(weights.attn_block))
    for field, shape in expected.items():
        array, kind = getattr(weights, field), np.dtype("int64") if field == "attn_block" else dtype
        if array.shape != shape or array.dtype != kind:
            raise EpsformerError(
                f"expected {field} of type {kind} and shape {shape}, "
                f"got {array.dtype} and {array.shape}"
            )
    if (np.diff(weights.attn_block, prepend=-1, append=weights.depth) <= 0).any():
        raise EpsformerError(f"attn_block must ascend within the {weights.depth} blocks")
