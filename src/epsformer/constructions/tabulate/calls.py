"""Calling a black box on a chunk of points. This is what runs on an executor's workers."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from epsformer.errors import EpsformerError
from epsformer.problem.results import per_token
from epsformer.problem.values import real_array, shown_point

Array = NDArray[np.float64]

CHUNK_SECONDS = 0.05  # a chunk starts no call after this long, so a crash can lose little


@dataclass(frozen=True)
class Outcome:
    """``values`` (done, n, k) of a chunk's first points and, if the next one failed, why."""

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
        """Evaluate in order until something fails or time is up, and keep what was finished."""
        started = time.perf_counter()
        values = np.empty((len(points), *self.shape))
        done, step = 0, len(points) if self.batched else 1
        failure: str | None = None
        cause: BaseException | None = None
        while done < len(points) and failure is None:
            chunk = points[done : done + step]
            try:
                values[done : done + step] = self._call(chunk)
            except Exception as error:
                if len(chunk) > 1 and not isinstance(error, _WrongResult):
                    # halve the batch until one input is to blame
                    step = len(chunk) // 2
                    continue
                failure, cause = _explain(error, chunk[0]), error
            except BaseException as error:  # Ctrl-C or an exit: the caller saves, then re-raises
                failure, cause = f"the function was stopped by {type(error).__name__}", error
            else:
                finite = np.isfinite(values[done : done + step]).all(axis=(1, 2))
                done += len(chunk) if finite.all() else int(finite.argmin())
                if not finite.all():
                    failure = _not_finite(points[done], values[done])
                if time.perf_counter() - started > CHUNK_SECONDS and not self.batched:
                    break
        seconds = time.perf_counter() - started
        return Outcome(values[:done], seconds, failure, cause)

    def _call(self, chunk: Array) -> Array:
        """(count, n, d) -> (count, n, k). The function gets a copy, which it may overwrite."""
        returned = self.function(chunk.copy() if self.batched else chunk[0].copy())
        what = "the function's result"
        try:
            result = real_array(what, returned)
            if self.batched and result.shape[:1] != chunk.shape[:1]:
                raise _WrongResult(f"{what} has shape {result.shape} for a batch of {len(chunk)}")
            result = per_token(what, result if self.batched else result[None], *chunk.shape[1:])
        except EpsformerError as error:
            raise _WrongResult(str(error)) from None
        if result.shape[1:] != self.shape:
            raise _WrongResult(f"{what} has {result.shape[2]} outputs, not {self.shape[1]}")
        return result


class _WrongResult(Exception):
    """The function returned something other than real numbers of the agreed shape."""


def _explain(error: Exception, x: Array) -> str:
    if isinstance(error, _WrongResult):
        return f"{error}, at x = {shown_point(x)}"
    return f"the function raised {type(error).__name__}: {error}, at x = {shown_point(x)}"


def _not_finite(x: Array, value: Array) -> str:
    kind = "NaN" if np.isnan(value).any() else "an infinity"
    place = f"at x = {shown_point(x)}"
    return f"the function returned {kind} {place}; it must be finite on the whole domain"
