"""Getting many values of a black box: in this process or on an executor, with a checkpoint."""

from epsformer.constructions.tabulate.calls import Array, BlackBox
from epsformer.constructions.tabulate.checkpoint import Checkpoint
from epsformer.constructions.tabulate.distribute import distribute
from epsformer.constructions.tabulate.job import LARGEST_CHUNK, Job
from epsformer.problem import Problem
from epsformer.progress import Progress, silent


class Tabulator:
    """(count, n, d) -> (count, n, k): the problem's black box at some points, finite or refused.

    It opens the checkpoint once, and remembers short requests, which a search repeats.
    """

    def __init__(self, problem: Problem, progress: Progress = silent) -> None:
        self._problem, self._progress = problem, progress
        self._checkpoint: Checkpoint | None = None
        self._remembered: dict[bytes, Array] = {}
        if problem.checkpoint is not None:
            checkpoint = Checkpoint(problem.checkpoint, problem)
            checkpoint.recognise(self._compute)
            self._checkpoint = checkpoint

    def __call__(self, points: Array) -> Array:
        if len(points) > LARGEST_CHUNK:
            return self._compute(points)
        if (key := points.tobytes()) not in self._remembered:
            self._remembered[key] = self._compute(points)
        return self._remembered[key].copy()

    def _compute(self, points: Array) -> Array:
        problem = self._problem
        assert problem.function is not None, "a graph is evaluated where it is enclosed"
        box = BlackBox(problem.function, (problem.tokens, problem.outputs), problem.batched)
        job = Job(problem, points, self._checkpoint, self._progress)
        if problem.executor is not None and job.waiting:
            distribute(problem.executor, box, job)
        while job.waiting:
            chunk = job.next_chunk()
            job.accept(chunk, box.run(points[chunk]))
        return job.values
