"""Getting many values of a black box: in this process or on an executor, with a checkpoint."""

from epsformer.constructions.tabulate.calls import Array, BlackBox
from epsformer.constructions.tabulate.checkpoint import Checkpoint
from epsformer.constructions.tabulate.distribute import Distributor
from epsformer.constructions.tabulate.work import LARGEST_CHUNK, Work
from epsformer.problem import Job, Problem
from epsformer.progress import Progress, silent


class Tabulator:
    """(count, n, d) -> (count, n, k): the problem's black box at some points, finite or refused.

    It opens the checkpoint once, and remembers short requests, which a search repeats.
    """

    def __init__(self, problem: Problem, job: Job, progress: Progress = silent) -> None:
        self._job, self._progress = job, progress
        self._shape = (problem.tokens, problem.outputs)
        self._distributor = None if job.executor is None else Distributor(job.executor)
        self._checkpoint: Checkpoint | None = None
        self._remembered: dict[bytes, Array] = {}
        if job.checkpoint is not None:
            checkpoint = Checkpoint(job.checkpoint, problem, job.function)
            checkpoint.recognise(self._compute)
            self._checkpoint = checkpoint

    def __call__(self, points: Array) -> Array:
        if len(points) > LARGEST_CHUNK:
            return self._compute(points)
        if (key := points.tobytes()) not in self._remembered:
            self._remembered[key] = self._compute(points)
        return self._remembered[key].copy()

    def _compute(self, points: Array) -> Array:
        job = self._job
        assert job.function is not None, "a graph is evaluated where it is enclosed"
        box = BlackBox(job.function, self._shape, job.batched)
        work = Work(job, points, self._shape, self._checkpoint, self._progress)
        if self._distributor is not None and work.waiting:
            self._distributor.run(box, work)
        while work.waiting:
            chunk = work.next_chunk()
            work.accept(chunk, box.run(points[chunk]))
        return work.values
