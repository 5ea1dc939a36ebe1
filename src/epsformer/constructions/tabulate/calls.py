"""Calling a black box on a chunk of points. This is what runs on an executor's workers."""

import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]


def show(x: Array) -> str:
    """An input as text that can be pasted into Python, shortened if it is long."""
    return str(x.tolist()) if x.size <= 64 else f"[{x.ravel()[:64].tolist()}, ...]"


@dataclass(frozen=True)
class Outcome:
    """``values`` (done, n, k) of a chunk's first points and, if it stopped early, why."""

    values: Array
    seconds: float
    failure: str | None = None
    cause: BaseException | None = None


@dataclass(frozen=True)
class BlackBox:
    """A user's function with results of ``shape`` (n, k), for one input or for a batch."""

    function: Callable[[Array], Any]
    shape: tuple[int, int]
    batched: bool

    def run(self, points: Array) -> Outcome:
        """Evaluate in order until something fails, and keep what was finished before that."""
        started = time.perf_counter()
        values = np.empty((len(points), *self.shape))
        done, step = 0, len(points) if self.batched else 1
        failure, cause = None, None
        while done < len(points) and failure is None:
            chunk = points[done : done + step]
            try:
                values[done : done + step] = self._call(chunk)
            except Exception as error:
                if len(chunk) > 1:  # halve the batch until one input is to blame
                    step, cause = len(chunk) // 2, error
                    continue
                failure, cause = _explain(error, chunk[0]), error
            except BaseException as error:  # Ctrl-C or an exit: the caller saves, then re-raises
                failure, cause = f"the function was stopped by {type(error).__name__}", error
            else:
                finite = np.isfinite(values[done : done + step]).all(axis=(1, 2))
                done += len(chunk) if finite.all() else int(finite.argmin())
                if not finite.all():
                    failure, cause = not_finite(points[done], values[done]), None
        seconds = time.perf_counter() - started
        return Outcome(values[:done], seconds, failure, cause if failure else None)

    def run_remotely(self, points: Array) -> Outcome:
        """`run`, without the user's exception, which may not survive pickling."""
        outcome = self.run(points)
        if isinstance(outcome.cause, KeyboardInterrupt):
            return replace(outcome, cause=KeyboardInterrupt())
        return replace(outcome, cause=None)

    def _call(self, chunk: Array) -> Array:
        """(count, n, d) -> (count, n, k). The function gets a copy, which it may overwrite."""
        result = np.asarray(self.function(chunk.copy() if self.batched else chunk[0].copy()))
        if result.dtype.kind not in "biuf":
            raise _WrongResult(f"values of type {result.dtype}, where real numbers were expected")
        tokens, outputs = self.shape
        batch = (len(chunk),) if self.batched else ()
        layouts = {(tokens, outputs): tokens, (1, outputs): 1, (outputs,): 1}
        if outputs == 1:
            layouts |= {(tokens,): tokens, (): 1}
        for layout, rows in layouts.items():
            if result.shape == (*batch, *layout):
                return result.reshape(len(chunk), rows, outputs)
        raise _WrongResult(f"shape {result.shape}, where {(*batch, *self.shape)} was expected")


class _WrongResult(Exception):
    """The function returned something other than real numbers of the agreed shape."""


def _explain(error: Exception, x: Array) -> str:
    if isinstance(error, _WrongResult):
        return f"the function returned {error}, at x = {show(x)}"
    return f"the function raised {type(error).__name__}: {error}, at x = {show(x)}"


def not_finite(x: Array, value: Array) -> str:
    """The message for a NaN or an infinity in ``value``, the function's result at ``x``."""
    kind = "NaN" if np.isnan(value).any() else "an infinity"
    return f"the function returned {kind} at x = {show(x)}; it must be finite on the whole domain"
