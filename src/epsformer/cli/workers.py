"""Worker processes for a function in a Python file."""

import multiprocessing
import os
import signal
from collections.abc import Callable, Iterator
from concurrent.futures import Executor, Future, InvalidStateError, ProcessPoolExecutor
from contextlib import contextmanager, suppress
from functools import update_wrapper
from typing import Any

from epsformer.cli.functions import load_function


class Portable:
    """A function that is pickled as its file and name, so that even a lambda reaches a worker."""

    def __init__(self, path: str, name: str) -> None:
        self._reference = os.path.abspath(path), name
        self._function = load_function(path, name)
        update_wrapper(self, self._function, updated=())

    def __call__(self, x: Any) -> Any:
        return self._function(x)

    def __reduce__(self) -> tuple[Any, ...]:
        return load_function, self._reference


class _Pool(ProcessPoolExecutor):
    def submit(self, fn: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Future[Any]:
        with _ctrl_c_held():  # workers start here and inherit this, so none dies half started
            future = super().submit(fn, *args, **kwargs)

        def fail(exception: BaseException | None) -> None:
            # Once workers are stopped, Python 3.11 fails even cancelled futures, with a traceback.
            with suppress(InvalidStateError):
                Future.set_exception(future, exception)

        future.set_exception = fail  # type: ignore[method-assign]
        return future


@contextmanager
def _ctrl_c_held() -> Iterator[None]:
    if not hasattr(signal, "pthread_sigmask"):
        yield
        return
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)


@contextmanager
def worker_pool(count: int) -> Iterator[Executor]:
    """``count`` processes. They leave Ctrl-C to this one, which stops them if the block fails."""
    others = set(multiprocessing.active_children())
    context = multiprocessing.get_context("spawn")
    with _Pool(count, context, signal.signal, (signal.SIGINT, signal.SIG_IGN)) as pool:
        try:
            yield pool
        except BaseException:
            for worker in set(multiprocessing.active_children()) - others:
                worker.terminate()
            raise
