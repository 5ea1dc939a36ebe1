"""A validated request."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from epsformer.formula.graph import Graph
from epsformer.problem.architecture import NARROW, Architecture
from epsformer.problem.table import Table
from epsformer.program.tokens import TokenProgram

Method = Literal["proof", "compact", "circuit", "fit", "tokens"]
Norm = Literal["sup"] | float
Basis = Literal["proved", "assumed", "sampled"]

GRID_METHODS = ("proof", "compact")  # the others build circuits


@dataclass(frozen=True, eq=False, kw_only=True)
class Problem:
    """A function, the set K on which to approximate it, and how well.

    The function is a ``graph``, a ``table``, a ``token_program`` or else a black box. K is the box
    [``lo``, ``hi``], each (tokens, features), cut by ``condition``; for a table the box is the
    hull of the rows. A black box itself, and how it is called, are a `Job`.
    """

    method: Method
    tokens: int
    features: int
    outputs: int
    lo: NDArray[np.float64]
    hi: NDArray[np.float64]
    norm: Norm
    positions: bool  # whether the model may have a positional encoding
    eps: float | None = None
    mesh: int | None = None
    dtype: str = "float64"
    seed: int = 0
    architecture: Architecture = NARROW  # as asked; a model's own is that of its weights
    causal: bool = False
    shorter: range = range(0)  # the lengths below ``tokens`` that the model also serves

    formula: str | None = None  # as typed, if the function was given as text
    name: str | None = None  # of a callable or a table file
    graph: Graph | None = None
    shorter_graphs: Sequence[Graph] = ()  # the function at each of ``shorter``
    table: Table | None = None
    token_program: TokenProgram | None = None
    where: str | None = None
    condition: Graph | None = None  # ``where``, parsed

    lipschitz: float | None = None

    @property
    def lengths(self) -> range:
        """Every number of tokens that the certificate covers."""
        return range(
            self.shorter.start if self.shorter else self.tokens, self.tokens + 1, self.shorter.step
        )

    def graph_at(self, length: int) -> Graph | None:
        """The function on ``length`` tokens, which must be one of `lengths`."""
        return (
            self.graph if length == self.tokens else self.shorter_graphs[self.shorter.index(length)]
        )

    @property
    def basis(self) -> Basis:
        """What a bound for this function can rest on."""
        if any(f is not None for f in (self.graph, self.table, self.token_program)):
            return "proved"
        return "sampled" if self.lipschitz is None else "assumed"

    @property
    def is_zero_outside(self) -> bool:
        """Whether the certificate covers all inputs, with f taken as 0 outside K."""
        return self.method in GRID_METHODS and self.table is None and not self.positions
