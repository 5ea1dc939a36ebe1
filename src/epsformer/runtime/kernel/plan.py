"""Running a program on inputs of one length: size the tiles, and choose the threads."""

import functools
from collections.abc import Callable

import numpy as np

from epsformer.model.weights import UNITS
from epsformer.runtime.kernel import program as p
from epsformer.runtime.kernel.program import Array, Program
from epsformer.runtime.kernel.threads import ALONE, run_together

# Work is counted in multiply-adds on one token, about ten to a nanosecond.
WORK_PER_THREAD = 3_000_000  # less than this does not pay for starting a thread
LONG_WORK = 2_000_000_000  # a call that may take more answers Ctrl-C before it ends
WORK_PER_SCORE = 30
WORK_PER_SEARCH = 300


class Plan:
    """``program`` on as many tokens as ``pos`` has. The first plan compiles the kernel."""

    def __init__(self, program: Program, pos: Array, threads: int | None) -> None:
        self._tokens, self._dtype, self._threads = len(pos), pos.dtype, threads
        self._samples = p.tile_samples(len(pos))
        tile, lanes = p.tile_positions(pos), p.VECTOR_BYTES // pos.itemsize
        # After a tile's rows come a vector of scores for each key, and room to overrun and align.
        self._scratch_size = program.height * tile.shape[1] + (len(pos) + UNITS + 1) * lanes
        self._run_tiles = functools.partial(native(pos.dtype), *program, tile, self._samples)
        self._usual_work, worst_work = sample_work(program, len(pos))
        self._short_batch = LONG_WORK // worst_work
        self._small_batch = min(2 * WORK_PER_THREAD // self._usual_work, self._short_batch)

    def forward(self, x: Array, outputs: int) -> Array:
        """x must be contiguous, of this length and type, and no wider than the stream."""
        batch = len(x)
        y = np.empty((batch, self._tokens, outputs), self._dtype)
        if batch <= self._small_batch:
            self._run_tiles(x, y, np.empty(self._scratch_size, self._dtype), ALONE)
            return y

        tiles, paid = -(-batch // self._samples), batch * self._usual_work // WORK_PER_THREAD
        threads = max(1, min(self._threads or default_threads(), tiles, paid))
        work = functools.partial(self._work, x, y)
        run_together(work, threads, interruptible=batch > self._short_batch)
        return y

    def _work(self, x: Array, y: Array, control: Array) -> None:
        self._run_tiles(x, y, np.empty(self._scratch_size, self._dtype), control)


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
