"""The residual stream as atoms: an atom is the float that one row holds between two writes.

Time counts sublayers: block b attends at time 2b and feeds forward at time 2b + 1. The atom
(row, t) is what the write at time t left in the row, and (row, -1) is what the row starts with.
An atom is known once a rule has bounded it. Reading one that is not known fails the check.
"""

from bisect import bisect_left
from typing import Any

import numpy as np
from numpy.typing import NDArray

from epsformer.check.circuit.rounding import Arithmetic, Load
from epsformer.errors import CheckError
from epsformer.model.weights import Weights
from epsformer.numeric.rational import ORIGIN, ZERO, Q, Span, exact
from epsformer.program.form import Form
from epsformer.program.region import Region

Atom = tuple[int, int]


def index(value: Any, length: int, what: str) -> int:
    """A claim's index, which Python must not read from the end."""
    if type(value) is not int or not 0 <= value < length:
        raise CheckError(f"a claim names {what} {value!r}, but there are {length}")
    return value


class Machine:
    def __init__(self, weights: Weights, region: Region) -> None:
        self.weights = weights
        self.arithmetic = Arithmetic(weights.pos.dtype.name)
        self.layers = weights.layers()
        self.seen_units = np.zeros(weights.b_1.shape, bool)
        self.seen_values = np.zeros(weights.b_q.shape, bool)  # by channel
        self.seen_scores = np.zeros(weights.b_q.shape, bool)
        self.scoring = weights.w_q.any(axis=2) | weights.w_k.any(axis=2) | (weights.b_q != 0)
        self.peaks: dict[tuple[int, int], Q] = {}  # (block, unit) -> its largest computed value
        self.noises: dict[Atom, Q] = {}  # at least the rounding of the sum that made the atom
        self.patterns: dict[Any, Any] = {}  # what the heads' rules have worked out
        self.region = region

        written = np.zeros((2 * weights.depth, weights.width), bool)
        written[1::2] = weights.w_2.any(axis=2) | (weights.b_2 != 0)
        written[2 * weights.attn_block] = weights.w_o.any(axis=1)
        self._writes = [np.flatnonzero(times).tolist() for times in written.T]

        features = region.lo.shape[1]
        if weights.pos[:, :features].any():
            raise CheckError("the positional encoding changes an input row", 0)
        lo, hi = weights.pos.min(axis=0).astype(float), weights.pos.max(axis=0).astype(float)
        lo[:features], hi[:features] = region.lo.min(axis=0), region.hi.max(axis=0)
        self._known = {(r, -1): Span(exact(lo[r]), exact(hi[r])) for r in range(weights.width)}

    def atom(self, row: int, time: int) -> Atom:
        """What ``row`` holds just before ``time``."""
        earlier = bisect_left(self._writes[row], time)
        return row, self._writes[row][earlier - 1] if earlier else -1

    def span(self, atom: Atom) -> Span:
        if atom not in self._known:
            self._confirm_clearing(*atom)
        return self._known[atom]

    def learn(self, atom: Atom, span: Span) -> None:
        self.arithmetic.require_finite(span.magnitude, max(atom[1] // 2, 0))
        self._known[atom] = span

    def size(self, form: Form) -> Q:
        """A bound on |form|."""
        terms = (abs(c) * self.span(atom).magnitude for atom, c in form.terms.items())
        return sum(terms, abs(form.constant))

    def within(self, form: Form, span: Span | None = None) -> Span:
        """An interval that holds ``form``, from its atoms and from ``span``, which holds it too."""
        found = Span(form.constant, form.constant)
        for atom, c in form.terms.items():
            found = found + self.span(atom).scaled(c)
        both = span and Span(max(span.lo, found.lo), min(span.hi, found.hi))
        return both if both and both.width >= 0 else found

    def read(self, vector: NDArray[Any], time: int) -> tuple[Form, Load]:
        """The dot product of ``vector`` and the rows at ``time``, and the load of computing it."""
        terms = {self.atom(r, time): exact(vector[r]) for r in np.flatnonzero(vector).tolist()}
        return Form(terms), sum((Load.term(c, self.span(a)) for a, c in terms.items()), Load())

    def require_clean(self, atom: Atom, block: int) -> None:
        if self.span(atom) != ORIGIN:
            raise CheckError(f"row {atom[0]} should be 0 here, but still holds a value", block)

    def require_all_explained(self) -> None:
        """A stray unit or head could overflow, and 0 times infinity would spoil every row."""
        for row, times in enumerate(self._writes):
            for time in times:
                self.span((row, time))
        w = self.weights
        for block, unit in np.argwhere((w.w_1.any(axis=2) | (w.b_1 != 0)) & ~self.seen_units):
            raise CheckError(f"no claim explains unit {unit}", int(block))
        stray = (w.w_v.any(axis=2) & ~self.seen_values) | (self.scoring & ~self.seen_scores)
        for layer, channel in np.argwhere(stray):
            head = channel // w.head_size
            raise CheckError(f"no claim explains head {head}", int(w.attn_block[layer]))

    def _confirm_clearing(self, row: int, time: int) -> None:
        """z - relu(z) + relu(-z) is exactly 0 in floats too, since only two terms are not 0."""
        w, block = self.weights, time // 2
        units = np.flatnonzero(w.w_2[block, row])
        reads = w.w_1[block, units]
        if not (
            time % 2 == 1
            and sorted(reads[:, row]) == [-1, 1]
            and np.count_nonzero(reads) == 2
            and (w.w_2[block, row, units] == -reads[:, row]).all()
            and not w.b_1[block, units].any()
            and w.b_2[block, row] == 0
        ):
            raise CheckError(f"no claim explains what is written to row {row}", block)
        self.seen_units[block, units] = True
        self._known[row, time] = Span(ZERO, ZERO)
