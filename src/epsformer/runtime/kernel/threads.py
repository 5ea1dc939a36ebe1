"""Run native code on plain threads that end with the call, so that forking stays safe."""

import threading
from collections.abc import Callable

import numpy as np

from epsformer.runtime.kernel.program import Array

NEXT_TILE, STOP = 0, 1  # the two words that all threads of a call share
ALONE = np.empty(0, np.int64)  # stands for them in a call that needs no other thread
PATIENCE = 0.1  # seconds between looks at Ctrl-C, where waiting for a thread can't be interrupted


def run_together(work: Callable[[Array], None], threads: int, interruptible: bool) -> None:
    """Call ``work(control)`` on ``threads`` threads, which take tiles until none is left.

    Python sees Ctrl-C only outside native code. So if the call is to be ``interruptible`` this
    thread only waits, and on any exception raises the flag that the others poll.
    """
    control = np.zeros(2, np.int64)
    failures: list[Exception] = []
    helpers: list[threading.Thread] = []
    finished = threading.Semaphore(0)  # an interrupted join() would lose track of its thread

    def help_out() -> None:
        try:
            work(control)
        except Exception as error:
            failures.append(error)
            control[STOP] = 1
        finally:
            finished.release()

    try:
        for _ in range(threads if interruptible else threads - 1):
            helper = threading.Thread(target=help_out, name="epsformer-kernel")
            try:
                helper.start()
            except RuntimeError:  # the system has no thread to spare
                break
            helpers.append(helper)
        if not (interruptible and helpers):
            work(control)
        for _ in helpers:
            while not finished.acquire(timeout=PATIENCE):
                pass
    finally:
        control[STOP] = 1
        for helper in helpers:
            helper.join()
    if failures:
        raise failures[0]
