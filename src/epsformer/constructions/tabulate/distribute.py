"""Running a job's chunks on an executor."""

from concurrent.futures import CancelledError, Executor, Future, wait
from queue import SimpleQueue

from epsformer.constructions.tabulate.calls import Array, BlackBox, Outcome
from epsformer.constructions.tabulate.job import Indices, Job
from epsformer.errors import EpsformerError

PENDING_CHUNKS = 512  # submitted and not yet finished
GRACE_SECONDS = 1  # after Ctrl-C, for running chunks to finish


def distribute(executor: Executor, box: BlackBox, job: Job) -> None:
    """Run the chunks in any order. Whatever stops the run, finished chunks are kept."""
    _result(_submit(executor, box, job.points[:0]))  # fails at once if the function cannot travel
    pending: dict[Future[Outcome], Indices] = {}
    finished: SimpleQueue[Future[Outcome]] = SimpleQueue()
    try:
        while pending or job.waiting:
            while job.waiting and len(pending) < PENDING_CHUNKS and finished.empty():
                chunk = job.next_chunk()
                future = _submit(executor, box, job.points[chunk])
                pending[future] = chunk
                future.add_done_callback(finished.put)
            future = finished.get()
            job.accept(pending[future], _result(future))
            del pending[future]
    except BaseException as error:
        started = [future for future in pending if not future.cancel()]
        if job.checkpoint is not None:
            try:
                wait(started, timeout=None if isinstance(error, EpsformerError) else GRACE_SECONDS)
            finally:
                for future in started:
                    if future.done() and not future.cancelled() and future.exception() is None:
                        job.keep(pending[future], future.result())
        raise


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
