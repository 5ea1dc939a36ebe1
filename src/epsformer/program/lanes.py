"""Arrays of forms in which up to two axes run over the tokens."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from epsformer.numeric.rational import exact
from epsformer.program.algebra import constant
from epsformer.program.arranging import arrange
from epsformer.program.form import Form
from epsformer.program.matrix import Matrix
from epsformer.program.pairs import Pairs


def objects(forms: Sequence[Form]) -> NDArray[Any]:
    array = np.empty(len(forms), object)
    array[:] = forms
    return array


def along(
    forms: NDArray[Any], axis: int, function: Callable[[list[Form]], Sequence[Form]]
) -> NDArray[Any]:
    """Replace each line of ``forms`` along ``axis`` by ``function`` of it."""
    once = (slice(None if k == axis or step else 1) for k, step in enumerate(forms.strides))
    found = np.apply_along_axis(lambda line: objects(function(list(line))), axis, forms[(*once,)])
    shape = (*forms.shape[:axis], found.shape[axis], *forms.shape[axis + 1 :])
    return np.broadcast_to(found, shape)  # lines that were broadcast stay so


def entrywise(function: Callable[..., Form], *arrays: NDArray[Any]) -> NDArray[Any]:
    """``function`` of the entries, with NumPy's broadcasting."""
    spread = np.broadcast_arrays(*arrays)
    done: dict[tuple[int, ...], Form] = {}  # broadcasting repeats the very same forms
    results = []
    for forms in zip(*(array.flat for array in spread), strict=True):
        key = tuple(map(id, forms))
        if key not in done:
            done[key] = function(*forms)
        results.append(done[key])
    return objects(results).reshape(spread[0].shape)


@dataclass(frozen=True, eq=False)
class Lanes:
    """The index along ``axes[0]`` is the token j, and along ``axes[1]`` the other token i.

    Those axes have length 1 in ``forms``, and every token computes all of the rest. A constant
    holds floats in place of forms, until it is known which of its axes meet the tokens.
    """

    forms: NDArray[Any]
    axes: tuple[int, ...] = ()

    @property
    def is_constant(self) -> bool:
        return self.forms.dtype != object

    def map(self, function: Callable[[Form], Form]) -> "Lanes":
        return Lanes(entrywise(function, self.forms), self.axes)

    def with_rank(self, rank: int) -> "Lanes":
        """The array with axes of length 1 put in front, as broadcasting does."""
        extra = rank - self.forms.ndim
        forms = self.forms.reshape((1,) * extra + self.forms.shape)
        return Lanes(forms, tuple(axis + extra for axis in self.axes))

    def ending_with(self, algebra: Pairs, axis: int) -> "Lanes":
        """The same array, in which ``axis`` is the last of the token axes."""
        if axis == self.axes[-1]:
            return self
        return Lanes(self.map(algebra.swap).forms, self.axes[::-1])

    def gathered(self, algebra: Pairs, axis: int, tokens: Sequence[int] | None = None) -> "Lanes":
        """The array, or its entries ``tokens``, with every token holding all of a token axis."""
        wanted = range(algebra.tokens) if tokens is None else tokens
        algebra.require_positions(len(set(wanted)))
        a = self.ending_with(algebra, axis)
        if len(a.axes) == 2:
            return Lanes(along(a.forms, axis, lambda v: algebra.columns(v[0], wanted)), a.axes[:1])
        return Lanes(along(a.forms, axis, lambda v: [algebra.pick(v[0], j) for j in wanted]))

    def varies(self, axis: int) -> bool:
        """Whether each token holds several entries along ``axis``."""
        return self.forms.shape[axis] > 1 and self.forms.strides[axis] != 0

    def placed(self, algebra: Pairs, axes: tuple[int, ...]) -> "Lanes":
        """The array with the tokens on ``axes``, whose lengths are 1 or the number of tokens."""
        if self.is_constant:
            return Lanes(_tabulated(algebra, self.forms, axes), axes)
        alike = [axis for axis in axes if not self.varies(axis)]
        first = (slice(1 if axis in alike else None) for axis in range(self.forms.ndim))
        a = Lanes(self.forms[(*first, ...)], self.axes)
        for axis in self.axes:
            a = a if axis in axes else a.gathered(algebra, axis)
        for axis in set(axes) - set(alike):
            assert not a.axes, "only shared values can be dealt out to the tokens"
            a = Lanes(along(a.forms, axis, lambda line: [arrange(algebra, line)]), (axis,))
        return Lanes((a.map(algebra.swap) if a.axes and a.axes[0] != axes[0] else a).forms, axes)


def align(algebra: Pairs, arrays: Sequence[Lanes]) -> list[Lanes]:
    """Arrays of one rank, with the tokens on the same axes."""
    rank = max(array.forms.ndim for array in arrays)
    arrays = [array.with_rank(rank) for array in arrays]
    axes = sorted({axis for array in arrays for axis in array.axes})[:2]
    if len(axes) == 1:  # a constant matrix over the tokens brings the second axis
        axes += [
            axis
            for a in arrays
            if a.is_constant and a.forms.shape[axes[0]] > 1
            for axis, length in enumerate(a.forms.shape)
            if axis != axes[0] and length == algebra.tokens
            if all(b.is_constant or not b.varies(axis) for b in arrays)
        ][:1]
    for a in arrays:  # an axis that an array holds whole can become a token axis only on its own
        held = [] if a.is_constant else [axis for axis in axes if a.varies(axis)]
        if held and len({*held, *a.axes} & {*axes}) > 1:
            axes.remove(held[-1])
    return [array.placed(algebra, tuple(sorted(axes))) for array in arrays]


def combine(algebra: Pairs, function: Callable[..., Form], *arrays: Lanes) -> Lanes:
    """``function`` of the entries, with NumPy's broadcasting."""
    aligned = align(algebra, arrays)
    return Lanes(entrywise(function, *(a.forms for a in aligned)), aligned[0].axes)


def _tabulated(algebra: Pairs, values: NDArray[Any], axes: tuple[int, ...]) -> NDArray[Any]:
    """Constants, positions or patterns, by how many of ``axes`` the values lie along."""
    shape = tuple(1 if axis in axes else length for axis, length in enumerate(values.shape))
    lengths = [values.shape[axis] for axis in axes]
    tables = np.moveaxis(values, axes, range(-len(axes), 0)).reshape(-1, *lengths)

    def form(table: NDArray[Any]) -> Form:
        if table.size == 1:
            return constant(exact(table.item()))
        if table.size > algebra.tokens:
            return algebra.pattern(Matrix.of(table))
        own = algebra.position(list(map(exact, table.flat)))
        return own if len(table) > 1 else algebra.other(own)

    return objects(list(map(form, tables))).reshape(shape)
