"""The black box as a function from a few variables to a few numbers."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from epsformer.check.mesh.points import uniform
from epsformer.constructions.fit.sampler import Sampler
from epsformer.errors import EpsformerError
from epsformer.numeric.functions import Array
from epsformer.problem import Problem
from epsformer.problem.limits import MAX_FIT_INPUTS
from epsformer.problem.values import shown_point

_PROBES = 4  # random samples on which a guess about the tokens is tried
_TOKENS = 8  # of each sample
_SAME = 0.3  # of eps: values that are closer count as equal


@dataclass(frozen=True, eq=False)
class View:
    """The variables are the entries of x whose range is more than a point.

    If f treats ``each`` token alone and alike, they are those of one token. If it does, or its
    result is ``shared`` by all tokens, the numbers are one token's outputs. Both are guesses, which
    the fresh points test.
    """

    problem: Problem
    sampler: Sampler
    each: bool
    shared: bool

    @classmethod
    def of(cls, problem: Problem, sampler: Sampler, suspects: Array) -> "View":
        """The simplest view that a few random samples and the ``suspects`` allow."""
        n, lo, hi = problem.tokens, problem.lo, problem.hi
        each = shared = n == 1
        if n > 1 and (lo < hi).sum(axis=1).max() <= MAX_FIT_INPUTS:
            probes = np.clip(lo + (hi - lo) * uniform(problem.seed, _PROBES, *lo.shape), lo, hi)
            points, near = np.concatenate([probes, suspects]), _SAME * (problem.eps or 0.0)
            values = sampler(points)
            shared = bool(np.ptp(values, axis=1).max() <= near)
            if (lo == lo[0]).all() and (hi == hi[0]).all():
                tried = np.unique(np.linspace(0, n - 1, _TOKENS).astype(int))
                alone = sampler(points[:, tried].reshape(-1, 1, lo.shape[1]).repeat(n, axis=1))
                each = bool(np.abs(alone[:, 0].ravel() - values[:, tried].ravel()).max() <= near)
        view = cls(problem, sampler, each, shared)
        if len(view.entries) > MAX_FIT_INPUTS:
            raise EpsformerError(
                f"method 'fit' takes a function of up to {MAX_FIT_INPUTS} inputs, or one that "
                "treats each token alone and alike, on one domain; this one has "
                f"{len(view.entries):,} inputs. Fix some (lo = hi), or write it as a formula"
            )
        if not each and not problem.positions:
            raise EpsformerError(
                "positions=False, but the function does not treat each token alone, and a fit "
                "finds the others by their positions. Leave positions out"
            )
        return view

    @cached_property
    def entries(self) -> NDArray[np.intp]:
        """Each variable's index in the flattened sample."""
        return np.flatnonzero((self.problem.lo < self.problem.hi)[: 1 if self.each else None])

    @property
    def box(self) -> tuple[Array, Array]:
        return self.problem.lo.ravel()[self.entries], self.problem.hi.ravel()[self.entries]

    def samples(self, points: Array) -> Array:
        """(count, variables) -> (count, n, d)."""
        x = self.problem.lo.reshape(1, -1).repeat(len(points), axis=0)
        x[:, self.entries] = points
        x = x.reshape(-1, *self.problem.lo.shape)
        return x[:, :1].repeat(self.problem.tokens, axis=1) if self.each else x

    def variables(self, samples: Array) -> Array:
        """(count, n, d) -> (any count, variables): the points that the samples hold."""
        size = self.problem.features if self.each else self.problem.lo.size
        return samples.reshape(-1, size)[:, self.entries]

    def numbers(self, values: Array) -> Array:
        """(count, n, k) -> (count, numbers)."""
        return values[:, 0] if self.each or self.shared else values.reshape(len(values), -1)

    def __call__(self, points: Array) -> Array:
        """(count, variables) -> (count, numbers)."""
        return self.numbers(self.sampler(self.samples(points)))

    def place(self, point: Array) -> str:
        return f"x = {shown_point(self.samples(point[None])[0])}"
