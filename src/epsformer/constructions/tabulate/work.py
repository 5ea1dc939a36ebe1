"""One request for values: the points still to do, cut into chunks, and the values so far."""

from collections import deque

import numpy as np
from numpy.typing import NDArray

from epsformer.constructions.tabulate.calls import CHUNK_SECONDS, Array, Outcome
from epsformer.constructions.tabulate.checkpoint import Checkpoint
from epsformer.errors import EpsformerError
from epsformer.problem import Job
from epsformer.progress import Progress

LARGEST_CHUNK = 4096

Indices = NDArray[np.intp]


class Work:
    """``values`` (count, n, k) at ``points`` (count, n, d), NaN until they are known."""

    def __init__(
        self,
        job: Job,
        points: Array,
        shape: tuple[int, int],
        checkpoint: Checkpoint | None,
        progress: Progress,
    ) -> None:
        self.points = points
        if checkpoint is None:
            self.values = np.full((len(points), *shape), np.nan)
        else:
            self.values = checkpoint.recall(points)
        self.checkpoint, self._job, self._progress = checkpoint, job, progress
        missing = np.flatnonzero(np.isnan(self.values[:, 0, 0]))
        self.waiting = deque([missing] if len(missing) else [])
        self._done, self._seconds_per_call = len(points) - len(missing), np.inf

    def next_chunk(self) -> Indices:
        """Take some of the waiting points."""
        indices, size = self.waiting.popleft(), self._chunk_size()
        if len(indices) > size:
            self.waiting.appendleft(indices[size:])
        return indices[:size]

    def keep(self, chunk: Indices, outcome: Outcome) -> None:
        """Store the finished part of a chunk."""
        finished = chunk[: len(outcome.values)]
        self.values[finished] = outcome.values
        if self.checkpoint is not None:
            self.checkpoint.save(self.points[finished], outcome.values)

    def accept(self, chunk: Indices, outcome: Outcome) -> None:
        """`keep`, then raise what stopped the chunk, or else let the rest of it wait again."""
        self.keep(chunk, outcome)
        if outcome.cause is not None and not isinstance(outcome.cause, Exception):
            raise outcome.cause
        if outcome.failure is not None:
            raise EpsformerError(outcome.failure) from outcome.cause
        count = len(outcome.values)
        if count < len(chunk):
            self.waiting.appendleft(chunk[count:])
        self._done += count
        self._seconds_per_call = outcome.seconds / count
        self._progress("evaluating the function", self._done, len(self.points))

    def _chunk_size(self) -> int:
        """Batches depend on the count alone, so that a function sees the same ones anywhere."""
        count = len(self.points)
        if self._job.batched:
            return min(LARGEST_CHUNK, max(64, count // 32))
        if self.checkpoint is not None and self._job.executor is None:
            return 1
        quick = CHUNK_SECONDS / max(self._seconds_per_call, 1e-9)
        return max(1, int(min(LARGEST_CHUNK, count / 32, quick)))
