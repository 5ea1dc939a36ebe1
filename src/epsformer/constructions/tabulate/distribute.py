"""Running chunks on an executor.

Executors differ in ways that `concurrent.futures` leaves open. Dask's reuses the result of a call
with equal arguments, retries only a call that raises, and never marks a future as running, so that
``cancel`` stops a chunk in mid-flight.
"""

import time
from concurrent.futures import CancelledError, Executor, Future, wait
from dataclasses import replace
from queue import SimpleQueue
from uuid import uuid4

from epsformer.constructions.tabulate.calls import Array, BlackBox, Outcome
from epsformer.constructions.tabulate.work import Indices, Work
from epsformer.errors import EpsformerError

FEWEST_PENDING, MOST_PENDING = 8, 512  # chunks that are submitted and not known to be running
PROMPT_SECONDS = 0.1  # a chunk that is back this soon after its own work has not queued
GRACE_SECONDS = 1  # after Ctrl-C, for running chunks to finish


class ChunkError(Exception):
    """The function failed on a worker. The one argument is the chunk's `Outcome`."""

    def __str__(self) -> str:
        return str(self.args[0].failure)


def run_remotely(box: BlackBox, points: Array, ticket: str) -> Outcome:
    """`BlackBox.run`, without the user's exception, which may not survive pickling.

    No two calls have the same ``ticket``, so none is answered from an executor's memory.
    """
    outcome = box.run(points)
    if isinstance(outcome.cause, KeyboardInterrupt):
        return replace(outcome, cause=KeyboardInterrupt())
    if outcome.failure is not None:
        raise ChunkError(replace(outcome, cause=None))
    return outcome


class Distributor:
    """Keeps the executor busy with a short queue, since what is queued may have to be waited for.

    The queue grows while chunks come back without having waited, and shrinks otherwise.
    """

    def __init__(self, executor: Executor) -> None:
        self._executor = executor
        self._window, self._tried = FEWEST_PENDING, False

    def run(self, box: BlackBox, work: Work) -> None:
        """Run the chunks in any order. Whatever stops the run, finished chunks are kept."""
        if not self._tried:  # fails at once if the function cannot travel
            _outcome(self._submit(box, work.points[:0]))
            self._tried = True
        pending: dict[Future[Outcome], tuple[Indices, float]] = {}
        finished: SimpleQueue[Future[Outcome]] = SimpleQueue()
        try:
            while pending or work.waiting:
                while work.waiting and finished.empty() and self._has_room(list(pending)):
                    chunk = work.next_chunk()
                    future = self._submit(box, work.points[chunk])
                    pending[future] = chunk, time.perf_counter()
                    future.add_done_callback(finished.put)
                future = finished.get()
                (chunk, sent), outcome = pending[future], _outcome(future)
                if work.waiting:
                    self._adapt(time.perf_counter() - sent, outcome.seconds)
                work.accept(chunk, outcome)
                del pending[future]
        except BaseException as error:
            patience = None if isinstance(error, EpsformerError) else GRACE_SECONDS
            _wind_up({future: chunk for future, (chunk, _) in pending.items()}, work, patience)
            raise

    def _has_room(self, pending: list[Future[Outcome]]) -> bool:
        return len(pending) < self._window or sum(not f.running() for f in pending) < self._window

    def _adapt(self, away: float, busy: float) -> None:
        step = 1 if away <= 2 * busy + PROMPT_SECONDS else -1
        self._window = min(max(self._window + step, FEWEST_PENDING), MOST_PENDING)

    def _submit(self, box: BlackBox, points: Array) -> Future[Outcome]:
        try:
            return self._executor.submit(run_remotely, box, points, uuid4().hex)
        except Exception as error:
            raise _executor_failure(error) from error


def _wind_up(pending: dict[Future[Outcome], Indices], work: Work, patience: float | None) -> None:
    """Cancel what is known not to have started, and save what the rest brings."""
    tells = any(future.running() for future in pending)
    started = [future for future in pending if not (tells and future.cancel())]
    if work.checkpoint is None:
        return
    try:
        wait(started, timeout=patience)
    finally:
        for future in started:
            if future.done() and not future.cancelled():
                error = future.exception()
                if error is None or isinstance(error, ChunkError):
                    work.keep(pending[future], _outcome(future))


def _outcome(future: Future[Outcome]) -> Outcome:
    try:
        return future.result()
    except ChunkError as error:
        return error.args[0]
    except (Exception, CancelledError) as error:
        raise _executor_failure(error) from error


def _executor_failure(error: BaseException) -> EpsformerError:
    advice = ""
    if "pickle" in str(error).lower():
        advice = ". Worker processes need a function defined at the top level of a module"
    return EpsformerError(
        f"the executor could not run the function: {type(error).__name__}: {error}{advice}"
    )
