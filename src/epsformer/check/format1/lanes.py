"""Arrays of forms in which at most one axis runs over the tokens."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from numpy.typing import NDArray

from epsformer.program.algebra import Algebra
from epsformer.program.form import Form
from epsformer.program.lanes import along, entrywise


@dataclass(frozen=True, eq=False)
class Lanes:
    """Token j computes index j of ``axis``, which has length 1 in ``forms``.

    Every token computes all of the other axes. With no such axis, all tokens hold the same array.
    """

    forms: NDArray[Any]
    axis: int | None = None

    def map(self, function: Callable[[Form], Form]) -> "Lanes":
        return Lanes(entrywise(function, self.forms), self.axis)

    def with_rank(self, rank: int) -> "Lanes":
        """The array with axes of length 1 put in front, as broadcasting does."""
        extra = rank - self.forms.ndim
        forms = self.forms.reshape((1,) * extra + self.forms.shape)
        return Lanes(forms, None if self.axis is None else self.axis + extra)

    def gathered(self, algebra: Algebra, tokens: Sequence[int] | None = None) -> "Lanes":
        """The array, or its entries ``tokens`` along the axis, held whole by every token."""
        if self.axis is None:
            return self
        wanted = range(algebra.tokens) if tokens is None else tokens
        algebra.require_positions(len(set(wanted)))
        return Lanes(
            along(self.forms, self.axis, lambda a: [algebra.pick(a[0], j) for j in wanted])
        )

    def spread(self, algebra: Algebra, axis: int | None) -> "Lanes":
        """The array with the tokens on ``axis``, whose length is 1 or the number of tokens."""
        if axis == self.axis:
            return self
        whole = self.gathered(algebra)
        if axis is None:
            return whole
        return Lanes(along(whole.forms, axis, lambda line: [algebra.scatter(line)]), axis)


def align(algebra: Algebra, arrays: Sequence[Lanes]) -> list[Lanes]:
    """Arrays of one rank with the tokens on one axis: the first that any of them uses."""
    rank = max(array.forms.ndim for array in arrays)
    arrays = [array.with_rank(rank) for array in arrays]
    axis = min((array.axis for array in arrays if array.axis is not None), default=None)
    return [array.spread(algebra, axis) for array in arrays]


def combine(algebra: Algebra, function: Callable[[Form, Form], Form], a: Lanes, b: Lanes) -> Lanes:
    """``function`` of each pair of entries, with NumPy's broadcasting."""
    a, b = align(algebra, (a, b))
    return Lanes(entrywise(function, a.forms, b.forms), a.axis)
