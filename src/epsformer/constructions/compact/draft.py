"""A builder that remembers its runs for the checker, and asks it for the certificate."""

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from epsformer.check.compact import derive
from epsformer.constructions.builder import Builder
from epsformer.model.certificate import Certificate
from epsformer.model.data import ModelData
from epsformer.model.labels import with_interim
from epsformer.problem import Problem

Array = NDArray[Any]


class Draft(Builder):
    """A `compact` model of ``problem`` under construction."""

    def __init__(self, problem: Problem) -> None:
        super().__init__(problem.tokens, max(problem.features, problem.outputs))
        self.problem = problem
        self.claims: dict[str, Any] = {"staircases": [], "lookups": []}

    def descend(
        self, kind: Literal["staircases", "lookups"], row: int, knots: Array, w_2: Array
    ) -> None:
        """Add blocks z += w_2 relu(z_row - knots), highest first. They are given lowest first."""
        self.claims[kind].append([self.depth, self.depth + len(knots)])
        reads = np.arange(self.width) == row
        self.add_run(len(knots), w_1=reads, b_1=0.0 - knots[::-1], w_2=w_2[::-1])

    def certify(self, pos: Array, extras: Mapping[str, Array]) -> ModelData:
        """The finished model, with ``pos`` (1 or n, d). The draft gives up its blocks' memory."""
        problem = self.problem
        weights = self.weights(np.pad(pos, ((0, 0), (0, self.width - problem.features))))
        self._runs.clear()
        unknown = Certificate(
            bound=math.inf, norm="sup", basis="sampled", arithmetic="", terms={}, region=""
        )
        data = ModelData(
            problem=problem,
            weights=weights,
            certificate=unknown,
            stages=self.stages,
            labels=with_interim(self.labels, weights, problem.features),
            claims=self.claims,
            extras=extras,
        )
        return replace(data, certificate=derive(data))
