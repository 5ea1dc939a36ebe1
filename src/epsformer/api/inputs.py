"""What a model accepts as input, and whether its certificate covers that input."""

from collections.abc import Callable
from functools import cached_property
from operator import le
from typing import Any

import numpy as np
from numpy.typing import NDArray

from epsformer.errors import EpsformerError, warn
from epsformer.formula.evaluate import satisfies
from epsformer.problem import Problem
from epsformer.problem.text import lengths_text
from epsformer.problem.values import real_array, shown_point

Array = NDArray[Any]

_SHORT = 64  # up to this many numbers, Python compares faster than NumPy starts
_CHUNK_VALUES = 2**16


class InputCheck:
    """Refuses what a model cannot run, and warns, once, of what its certificate leaves out.

    ``place`` gives the words for the sample with a given index.
    """

    def __init__(self, problem: Problem, place: Callable[[int], str] = "sample {}".format) -> None:
        self._problem = problem
        self._place = place
        self._shape = (problem.tokens, problem.features)
        self._shorter = {(n, problem.features) for n in problem.shorter}
        self._dtype = np.dtype(problem.dtype)
        self._largest = float(np.finfo(self._dtype).max)
        self._watch(not problem.is_zero_outside)

    def _watch(self, watching: bool) -> None:
        """Set the box that inputs are compared with: K's, or else that of all finite numbers."""
        problem = self._problem
        lo, hi = np.full(self._shape, -self._largest), np.full(self._shape, self._largest)
        if watching and problem.table is None:
            lo, hi = -_round_up(-problem.lo, self._dtype), _round_up(problem.hi, self._dtype)
        self._lo, self._hi = lo, hi
        self._inner = float(lo.max()), float(hi.min())
        self._lists = (lo.ravel().tolist(), hi.ravel().tolist()) if lo.size <= _SHORT else None
        self._box_decides = not watching or (problem.condition is None and problem.table is None)
        self._watching = watching

    def accept(self, x: object) -> tuple[Array, bool]:
        """x as finite numbers (batch, n, d), not copied, and whether it was a single sample."""
        if type(x) is not np.ndarray or x.dtype is not self._dtype:
            x = real_array("x", x)
        single = x.ndim == 2
        batch = x[None] if single else x
        if batch.shape[1:] != self._shape and batch.shape[1:] not in self._shorter:
            raise EpsformerError(self._wrong_shape(x.shape))
        if len(batch) and not (self._plainly_in_box(batch) and self._plainly_covered(batch)):
            self._inspect(batch)
        return batch, single

    def one(self, x: object) -> Array:
        """x as one finite sample (n, d)."""
        batch, _ = self.accept(x)
        if len(batch) != 1:
            raise EpsformerError(f"expected one sample, of shape {self._shape}, got {batch.shape}")
        return batch[0].astype(np.float64)

    def _plainly_in_box(self, batch: Array) -> bool:
        """A quick test that allocates nothing, and fails on a NaN."""
        if len(batch) == 1 and self._lists is not None:
            values = batch.ravel().tolist()
            return all(map(le, self._lists[0], values)) and all(map(le, values, self._lists[1]))
        return self._inner[0] <= float(batch.min()) and float(batch.max()) <= self._inner[1]

    def _plainly_covered(self, batch: Array) -> bool:
        """A quick test of what, besides the box, bounds the region."""
        if self._box_decides:
            return True
        return len(batch) == 1 and bool(self._within_cut(batch.astype(np.float64))[0])

    def _inspect(self, batch: Array) -> None:
        stray = None
        step = max(1, _CHUNK_VALUES // self._sample_cost)
        for start in range(0, len(batch), step):
            with np.errstate(over="ignore"):
                chunk = batch[start : start + step].astype(np.float64)
            finite = np.abs(chunk) <= self._largest
            if not finite.all():
                sample, token, feature = np.argwhere(~finite)[0]
                raise EpsformerError(
                    f"x must be finite in {self._dtype}, but {self._place(start + sample)} has "
                    f"{batch[start + sample, token, feature]} at token {token}, feature {feature}"
                )
            if self._watching and stray is None and not (covered := self._covers(chunk)).all():
                stray = start + int(covered.argmin())
        if stray is not None:
            message = self._outside(stray, batch[stray])
            self._watch(False)
            warn(message)

    @cached_property
    def _sample_cost(self) -> int:
        """The size of the largest array that the inspection of one sample makes."""
        nodes = () if self._problem.condition is None else self._problem.condition.nodes
        return max([self._lo.size, *(int(np.prod(node.shape)) for node in nodes)])

    def _in_box(self, x: Array) -> Array:
        n = x.shape[-2]
        return np.asarray(((self._lo[:n] <= x) & (x <= self._hi[:n])).all(axis=(-2, -1)))

    def _covers(self, x: Array) -> Array:
        in_box = self._in_box(x)
        return np.asarray(in_box if self._box_decides else in_box & self._within_cut(x))

    def _within_cut(self, x: Array) -> Array:
        """(batch,): whether each sample meets the condition, or else is a row of the table."""
        if self._problem.condition is not None:
            return satisfies(self._problem.condition, x)
        keys, rows = self._keys(x), self._rows
        return rows.take(rows.searchsorted(keys), mode="clip") == keys

    @cached_property
    def _rows(self) -> Array:
        assert self._problem.table is not None
        return np.sort(self._keys(self._problem.table.inputs))

    def _keys(self, x: Array) -> Array:
        """(batch,): each sample's bytes, with -0 as 0 and, without positions, tokens in order."""
        x = np.ascontiguousarray(x + 0.0)
        tokens = x.view(f"S{x.shape[2] * x.itemsize}")[..., 0]
        if not self._problem.positions:
            tokens = np.sort(tokens, axis=1)
        return tokens.view(f"S{x[0].nbytes}")[:, 0]

    def _outside(self, index: int, sample: Array) -> str:
        if self._problem.table is not None:
            reason = "is not a row of the table"
        elif self._in_box(sample):
            reason = f"is outside the set where {self._problem.where}"
        else:
            reason = "is outside the domain"
        return (
            f"{self._place(index)}, x = {shown_point(sample)}, {reason}: the certificate says "
            "nothing about its output. Later such samples are not reported"
        )

    def _wrong_shape(self, shape: tuple[int, ...]) -> str:
        n, d = self._shape
        if self._shorter:
            return (
                f"x must have shape (batch, n, {d}), or (n, {d}) for one sample, where n is a "
                f"certified length, {lengths_text(self._problem.lengths)}; got {shape}"
            )
        message = f"x must have shape (batch, {n}, {d}), or ({n}, {d}) for one sample, got {shape}"
        if len(shape) in (1, 2) and (shape[-1] == n * d or (len(shape) == 1 and n * d == 1)):
            message += f": try x.reshape(-1, {n}, {d})"
        return message


def _round_up(values: Array, dtype: np.dtype[Any]) -> Array:
    """The least numbers of ``dtype`` that are no less than ``values``, as float64."""
    with np.errstate(over="ignore"):
        nearest = values.astype(dtype)
        above = np.where(nearest < values, np.nextafter(nearest, dtype.type(np.inf)), nearest)
    return np.minimum(above, np.finfo(dtype).max).astype(np.float64)
