"""Everything that a model file holds, as plain values."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from numpy.typing import NDArray

from epsformer.model.certificate import Certificate
from epsformer.model.weights import Weights
from epsformer.problem import Problem

FORMAT = 2  # of new models


@dataclass(frozen=True)
class Stage:
    """The blocks ``start`` to ``stop - 1`` and what they are for. Stages tile the depth."""

    name: str
    start: int
    stop: int
    purpose: str


@dataclass(frozen=True)
class RowLabel:
    """Residual row ``row`` holds ``name`` once ``after`` blocks have run, until its next label."""

    row: int
    after: int
    name: str


@dataclass(frozen=True, eq=False, kw_only=True)
class ModelData:
    """Weights, the problem that they solve, and what the checker needs to confirm that.

    ``claims`` (JSON values) and ``extras`` (tensors) belong to the method. The checker reads
    them as hints and trusts none.
    """

    problem: Problem
    weights: Weights
    certificate: Certificate
    stages: tuple[Stage, ...]
    labels: tuple[RowLabel, ...] = ()
    claims: Mapping[str, Any] = field(default_factory=dict)
    extras: Mapping[str, NDArray[Any]] = field(default_factory=dict)
    format: int = FORMAT  # whose rules the claims and the formula's text follow

    def stage_at(self, block: int) -> Stage | None:
        """The stage that holds ``block``."""
        return next((stage for stage in self.stages if stage.start <= block < stage.stop), None)

    def row_names(self, blocks: Iterable[int]) -> Iterator[tuple[str, ...]]:
        """What each residual row holds once each of the ascending counts of ``blocks`` has run."""
        features = self.problem.features if self.problem.token_program is None else 0
        names = [f"x[:, {r}]" if r < features else "0" for r in range(self.weights.width)]
        waiting = sorted(self.labels, key=lambda label: label.after)[::-1]
        current = tuple(names)  # shared until a name changes
        for block in blocks:
            if waiting and waiting[-1].after <= block:
                while waiting and waiting[-1].after <= block:
                    label = waiting.pop()
                    names[label.row] = label.name
                current = tuple(names)
            yield current
