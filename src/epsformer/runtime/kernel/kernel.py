"""The kernel as a callable: check the arguments, size the tiles, choose the threads."""

import functools
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from epsformer.errors import EpsformerError
from epsformer.model.weights import UNITS, Weights, shapes
from epsformer.runtime import cached
from epsformer.runtime.kernel import program as p
from epsformer.runtime.kernel.lower import lower
from epsformer.runtime.kernel.program import Array, Program
from epsformer.runtime.kernel.threads import ALONE, run_together

# Work is counted in multiply-adds on one token, about ten to a nanosecond.
WORK_PER_THREAD = 3_000_000  # less than this does not pay for starting a thread
LONG_WORK = 2_000_000_000  # a call that may take more answers Ctrl-C before it ends
WORK_PER_SCORE = 30
WORK_PER_SEARCH = 300

PLANS = 4  # input lengths whose tiles are remembered
# BLAS is quicker for matrices with this many weights a block, of which this share are not zero.
DENSE_WEIGHTS, DENSE_SHARE = 100_000, 0.2


class Plan(NamedTuple):
    """How inputs of one length are tiled, and what a sample costs."""

    pos: Array  # (D, stride): the residual rows of a tile before the input is added
    samples: int
    scratch_size: int
    usual_work: int
    worst_work: int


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
        self._decoder = cached.Decoder(weights) if is_dense(weights) else None
        self.program = None if self._decoder else lower(weights)
        self.threads = threads
        self._pos, self._dtype = weights.pos, weights.pos.dtype
        self._tokens, self._width = weights.pos.shape
        self._plans: dict[int, Plan] = {}

    def __call__(self, x: Array, outputs: int) -> Array:
        """(batch, n, d) -> (batch, n, outputs), for any n up to the weights' own.

        With d = D, x is an embedded stream that lacks only the positions.
        """
        x = np.ascontiguousarray(x, self._dtype)
        shape = x.shape
        if len(shape) != 3 or not 0 < shape[1] <= self._tokens or shape[2] > self._width:
            raise EpsformerError(
                f"expected x of shape (batch, 1 to {self._tokens}, at most {self._width}), "
                f"got {shape}"
            )
        if not 0 <= outputs <= self._width:
            raise EpsformerError(f"expected at most {self._width} outputs, got {outputs}")
        if self._decoder:
            return self._decoder.forward(x, outputs)
        batch, tokens, _ = shape
        plan = self._plans.get(tokens) or self._plan(tokens)
        y = np.empty((batch, tokens, outputs), self._dtype)
        work, long = batch * plan.usual_work, batch * plan.worst_work > LONG_WORK
        run_tiles = native(self._dtype)  # compiled on this thread, where Ctrl-C works
        if work < 2 * WORK_PER_THREAD and not long:
            self._run(run_tiles, plan, x, y, ALONE)
        else:
            tiles = -(-batch // plan.samples)
            threads = min(self.threads or default_threads(), tiles, work // WORK_PER_THREAD)
            run_together(functools.partial(self._run, run_tiles, plan, x, y), max(1, threads), long)
        return y

    def _plan(self, tokens: int) -> Plan:
        assert self.program is not None
        pos, lanes = p.tile_positions(self._pos[:tokens]), p.VECTOR_BYTES // self._dtype.itemsize
        # After a tile's rows come a vector of scores for each key, and room to overrun and align.
        size = self.program.height * pos.shape[1] + (tokens + UNITS + 1) * lanes
        plan = Plan(pos, p.tile_samples(tokens), size, *sample_work(self.program, tokens))
        kept = list(self._plans.copy().items())[1 - PLANS :]
        self._plans = dict([*kept, (tokens, plan)])  # replaced whole: other threads may be reading
        return plan

    def _run(
        self, run_tiles: Callable[..., None], plan: Plan, x: Array, y: Array, control: Array
    ) -> None:
        assert self.program is not None
        operations, lines, rows, tables, height = self.program
        scratch = np.empty(plan.scratch_size, self._dtype)
        run_tiles(
            x, y, operations, lines, rows, tables, plan.pos, scratch, height, plan.samples, control
        )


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


@functools.cache
def native(dtype: np.dtype) -> Callable[..., None]:
    from epsformer.runtime.kernel.native.loading import load

    return load(dtype)


def default_threads() -> int:
    from numba import config

    return config.NUMBA_NUM_THREADS


def sample_work(program: Program, tokens: int) -> tuple[int, int]:
    """Roughly what one sample costs: if tokens jump through lookups, and if they cannot."""
    operations = program.operations
    kinds = np.bincount(operations["kind"], minlength=p.CAUSAL_DOT + 1).tolist()
    scores = kinds[p.SHARED] + tokens * sum(kinds[p.GENERAL :])
    dots = operations[operations["kind"] >= p.DOT]
    channels = int(dots["reads"].sum() + dots["writes"].sum())
    sums = program.height + UNITS * len(program.lines) + tokens * channels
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
