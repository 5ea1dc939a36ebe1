"""Getting many values of the function: in this process or on an executor, with a checkpoint."""

from collections.abc import Callable
from concurrent.futures import CancelledError, Executor, Future, wait
from queue import SimpleQueue

import numpy as np
from numpy.typing import NDArray

from epsformer.constructions.tabulate.calls import Array, BlackBox, Outcome, not_finite
from epsformer.constructions.tabulate.checkpoint import Checkpoint
from epsformer.errors import EpsformerError
from epsformer.formula.evaluate import evaluate
from epsformer.formula.graph import Graph
from epsformer.problem import Problem
from epsformer.problem.values import shown_point
from epsformer.progress import Progress, silent

TASK = "evaluating the function"
GRAPH_ENTRIES = 1 << 21  # floats that one chunk of a graph's evaluation may hold
LARGEST_CHUNK = 4096
CHUNK_SECONDS = 0.05  # quick calls are grouped into chunks of about this long
PENDING_CHUNKS = 512  # submitted to an executor and not yet finished
RECHECKED = 3  # saved values that are computed again, to recognise the function

Indices = NDArray[np.intp]
Keep = Callable[[Indices, Outcome], None]


def tabulate(problem: Problem, points: Array, progress: Progress = silent) -> Array:
    """(count, n, d) -> (count, n, k): the problem's function at ``points``, finite or refused."""
    return Tabulator(problem, progress)(points)


class Tabulator:
    """Called as `tabulate` is, but opens the checkpoint once, and remembers short requests."""

    def __init__(self, problem: Problem, progress: Progress = silent) -> None:
        self._problem = problem
        self._progress = progress
        self._checkpoint: Checkpoint | None = None
        self._seconds_per_call = np.inf
        self._remembered: dict[bytes, Array] = {}
        if problem.graph is None and problem.checkpoint is not None:
            checkpoint = Checkpoint(problem.checkpoint, problem)
            self._recognise(checkpoint)
            self._checkpoint = checkpoint

    def __call__(self, points: Array) -> Array:
        if len(points) > LARGEST_CHUNK:
            return self._compute(points)
        if (key := points.tobytes()) not in self._remembered:
            self._remembered[key] = self._compute(points)
        return self._remembered[key].copy()

    def _compute(self, points: Array) -> Array:
        problem = self._problem
        values = np.full((len(points), problem.tokens, problem.outputs), np.nan)
        if problem.graph is not None:
            return self._evaluate(problem.graph, points, values)
        if problem.function is None:
            raise EpsformerError("the function is not at hand: a model file does not keep it")
        if self._checkpoint is not None:
            values = self._checkpoint.recall(points)
        missing = np.flatnonzero(np.isnan(values[:, 0, 0]))
        done = len(points) - len(missing)

        def keep(indices: Indices, outcome: Outcome) -> None:
            nonlocal done
            finished = indices[: len(outcome.values)]
            values[finished] = outcome.values
            if self._checkpoint is not None:
                self._checkpoint.save(points[finished], outcome.values)
            self._seconds_per_call = outcome.seconds / max(1, len(finished))
            done += len(finished)

        def accept(indices: Indices, outcome: Outcome) -> None:
            keep(indices, outcome)
            if outcome.cause is not None and not isinstance(outcome.cause, Exception):
                raise outcome.cause
            if outcome.failure is not None:
                raise EpsformerError(outcome.failure) from outcome.cause
            self._progress(TASK, done, len(points))

        box = BlackBox(problem.function, (problem.tokens, problem.outputs), problem.batched)
        if problem.executor is None:
            start = 0
            while start < len(missing):
                chunk = missing[start : start + self._chunk_size(len(points))]
                accept(chunk, box.run(points[chunk]))
                start += len(chunk)
        elif len(missing):
            self._distribute(problem.executor, box, points, missing, accept, keep)
        return values

    def _evaluate(self, graph: Graph, points: Array, values: Array) -> Array:
        step = max(1, GRAPH_ENTRIES // sum(int(np.prod(node.shape)) for node in graph.nodes))
        for start in range(0, len(points), step):
            with np.errstate(all="ignore"):
                values[start : start + step] = evaluate(graph, points[start : start + step])
            self._progress(TASK, min(start + step, len(points)), len(points))
        for bad in np.flatnonzero(~np.isfinite(values).all(axis=(1, 2)))[:1]:
            raise EpsformerError(not_finite(points[bad], values[bad]))
        return values

    def _chunk_size(self, count: int) -> int:
        """Batches depend on the count alone, so that a function sees the same ones anywhere."""
        if self._problem.batched:
            return min(LARGEST_CHUNK, max(64, count // 32))
        if self._checkpoint is not None and self._problem.executor is None:
            return 1
        quick = CHUNK_SECONDS / max(self._seconds_per_call, 1e-9)
        return max(1, int(min(LARGEST_CHUNK, count / 32, quick)))

    def _distribute(
        self,
        executor: Executor,
        box: BlackBox,
        points: Array,
        missing: Indices,
        accept: Keep,
        keep: Keep,
    ) -> None:
        """Run the chunks in any order. Whatever stops the run, finished chunks are kept."""
        _result(_submit(executor, box, points[:0]))  # fails at once if the function cannot travel
        pending: dict[Future[Outcome], Indices] = {}
        finished: SimpleQueue[Future[Outcome]] = SimpleQueue()
        start = 0
        try:
            while pending or start < len(missing):
                while start < len(missing) and len(pending) < PENDING_CHUNKS:
                    chunk = missing[start : start + self._chunk_size(len(points))]
                    future = _submit(executor, box, points[chunk])
                    pending[future] = chunk
                    future.add_done_callback(finished.put)
                    start += len(chunk)
                future = finished.get()
                accept(pending.pop(future), _result(future))
        except BaseException as error:
            started = [future for future in pending if not future.cancel()]
            if self._checkpoint is not None:
                wait(started, timeout=None if isinstance(error, EpsformerError) else 1)
                for future in started:
                    if future.done() and not future.cancelled() and future.exception() is None:
                        keep(pending[future], future.result())
            raise

    def _recognise(self, checkpoint: Checkpoint) -> None:
        points = checkpoint.some_inputs(RECHECKED)
        for x, saved, fresh in zip(points, checkpoint.recall(points), self(points), strict=True):
            if np.abs(saved - fresh).max() > 1e-9 * np.abs(saved).max():
                raise checkpoint.foreign(
                    f"at x = {shown_point(x)} it holds {shown_point(saved)}, "
                    f"but the function gives {shown_point(fresh)}"
                )


def _submit(executor: Executor, box: BlackBox, points: Array) -> Future[Outcome]:
    try:
        return executor.submit(box.run_remotely, points)
    except Exception as error:
        raise _executor_failure(error) from error


def _result(future: Future[Outcome]) -> Outcome:
    try:
        return future.result()
    except (Exception, CancelledError) as error:
        raise _executor_failure(error) from error


def _executor_failure(error: BaseException) -> EpsformerError:
    advice = ""
    if "pickle" in str(error).lower():
        advice = ". Worker processes need a function defined at the top level of a module"
    return EpsformerError(
        f"the executor could not run the function: {type(error).__name__}: {error}{advice}"
    )
