"""The mesh, and the constants that depend on it alone."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from gmpy2 import iroot

from epsformer.check.mesh import Mesh
from epsformer.constructions.blocks import Number, Vector
from epsformer.constructions.size import UNCOUNTED
from epsformer.numeric.rational import Q, rationals
from epsformer.problem import Problem


def least_size(problem: Problem, columns: int) -> int:
    """The coarsest mesh; without positions, the coarsest with so many ``columns``."""
    if problem.positions:
        return 2
    root, exact = iroot(columns, problem.features)
    return max(2, int(root) + (not exact))


@dataclass(frozen=True)
class Grid:
    """``size`` = m cells a side, with strips that cover at most 2^-``strip_bits`` of a cell."""

    problem: Problem
    size: int
    strip_bits: int

    @property
    def width(self) -> int:
        return max(self.problem.features, self.problem.outputs)

    @property
    def columns(self) -> int:
        """B: the number of quantised columns."""
        return self.size**self.problem.features

    @property
    def copies(self) -> int:
        """How many ranges of values the tokens occupy: with positions, one each."""
        return self.problem.tokens if self.problem.positions else 1

    @property
    def form(self) -> Vector:
        """u = (1, m, ..., m^(d-1)). The code of a column z is m·u·z."""
        return {row: self.size**row for row in range(self.problem.features)}

    @property
    def form_sum(self) -> int:
        return (self.columns - 1) // (self.size - 1)

    @property
    def stride(self) -> int:
        """S: what a step in position adds to a code."""
        return self.size * self.form_sum if self.problem.positions else 0

    @property
    def gain(self) -> int:
        """C. With positions, B would leave a swept column in reach of the next token's sweeps."""
        return self.columns + self.problem.positions

    @property
    def sentinel(self) -> int:
        """M, which the filter needs above D + 1 + ln n."""
        return self.width + self.problem.tokens + 1

    @property
    def ramp_bits(self) -> int:
        return max(self.strip_bits + 3, self._pad_bits + 6)

    @property
    def ramp(self) -> Number:
        """ρ, in the unit cube: 2^-``ramp_bits`` of a cell."""
        return Q(1, self.size << self.ramp_bits)

    @cached_property
    def mesh(self) -> Mesh:
        """Cells of one size for all tokens, padded so that K's box is inside the outer cores.

        The pad below is at least 4m ramps. That puts not only the box's ends into cores, but all
        the points that cut its side into m equal parts: the round numbers that people try.
        A lone token without positions gets a spare first cell, which the filter's 0 takes.
        """
        problem, ramp = self.problem, Q(1, 1 << self.ramp_bits)
        lo, hi = rationals(problem.lo), rationals(problem.hi)
        below = np.full(problem.features, ramp * 2**self._pad_bits, object)
        below[0] += problem.tokens == 1 and not problem.positions
        step = (hi - lo).max(axis=0) / (self.size - below - 2 * ramp)
        corner = lo - below * step
        return Mesh(corner, corner + self.size * step, self.size, (ramp, 2 * ramp), 2 * ramp)

    @property
    def pulses(self) -> int:
        """One for each token of each valid cell; at most `UNCOUNTED`."""
        tokens, limit = self.problem.tokens, UNCOUNTED.bit_length()
        if self.problem.features * math.log2(self.size) > limit:
            return UNCOUNTED
        if self.problem.positions:
            countable = tokens * math.log2(self.columns) <= limit
            return min(tokens * self.columns**tokens, UNCOUNTED) if countable else UNCOUNTED
        if min(tokens, self.columns - tokens) > limit:
            return UNCOUNTED
        return min(tokens * math.comb(self.columns, tokens) - (tokens == 1), UNCOUNTED)

    @property
    def attention(self) -> int:
        """The number of blocks with heads; at most `UNCOUNTED`."""
        return min(self.copies * self.columns + (1 if self.problem.positions else 3), UNCOUNTED)

    @property
    def depth(self) -> int:
        """The number of blocks; at most `UNCOUNTED`."""
        d, k = self.problem.features, self.problem.outputs
        count = -(-d // 2) + d * self.copies * self.size + 3 + 2 * -(-k // 4)
        if not self.problem.positions:
            count += 3 + 2 * -(-d // 4) + d + 2 * -(-self.width // 4)
        return min(count + self.attention + self.pulses, UNCOUNTED)

    @property
    def _pad_bits(self) -> int:
        return (4 * self.size - 1).bit_length()
