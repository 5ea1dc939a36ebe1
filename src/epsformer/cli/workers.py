"""Worker processes for a function in a Python file."""

import multiprocessing
import os
import signal
from collections.abc import Callable, Iterator
from concurrent.futures import Executor, Future, ProcessPoolExecutor
from contextlib import contextmanager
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
        """Workers start here, and inherit the mask: so Ctrl-C is silent in one that is starting."""
        if not hasattr(signal, "pthread_sigmask"):
            return super().submit(fn, *args, **kwargs)
        mask = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
        try:
            return super().submit(fn, *args, **kwargs)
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
            workers = set(multiprocessing.active_children()) - others
            pool.shutdown(wait=False, cancel_futures=True)
            for worker in workers:
                worker.terminate()
            raise
