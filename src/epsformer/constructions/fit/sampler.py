"""The black box, with each point evaluated once and the calls counted."""

import numpy as np

from epsformer.check.fit.fresh import FEWEST
from epsformer.constructions.magnitude import require_moderate
from epsformer.constructions.tabulate import Tabulator
from epsformer.errors import EpsformerError
from epsformer.numeric.functions import Array
from epsformer.problem import Job, Problem
from epsformer.problem.values import shown_point
from epsformer.progress import Progress

DEFAULT_CALLS = 1_000_000
DEFAULT_PATIENCE = 50_000  # calls, after which slow progress is refused


class Sampler:
    """(count, n, d) -> (count, n, k).

    A value from a checkpoint counts as a call too, so that resuming changes no decision.
    ``reached`` is the error of the latest fit and its place, for a refusal to name.
    """

    def __init__(self, problem: Problem, job: Job, progress: Progress) -> None:
        require_moderate("the domain's ends", [problem.lo, problem.hi], "fit")
        self.limit = job.max_calls or DEFAULT_CALLS
        self.patience = job.max_calls or DEFAULT_PATIENCE
        self.reached: tuple[float, Array] | None = None
        self._shape = (problem.tokens, problem.outputs)
        self._tabulate = Tabulator(problem, job, progress)
        self._known: dict[bytes, bytes] = {}

    @property
    def calls(self) -> int:
        """So far, with the one that found the shape of the result."""
        return len(self._known) + 1

    @property
    def left(self) -> int:
        return self.limit - self.calls

    def __call__(self, points: Array, reserve: int = FEWEST) -> Array:
        """Refuses if that would leave fewer than ``reserve`` calls, for the fresh points."""
        keys = [point.tobytes() for point in points]
        new = {key: index for index, key in enumerate(keys) if key not in self._known}
        if new:
            if len(new) + reserve > self.left:
                raise EpsformerError(
                    f"the fit needs more than max_calls={self.limit:,} calls. After "
                    f"{self.calls:,}, {self.state()}. Raise max_calls or eps; a checkpoint keeps "
                    "the finished calls"
                )
            values = self._tabulate(points[list(new.values())])
            require_moderate("the function's values", values, "fit")
            self._known.update(zip(new, (value.tobytes() for value in values), strict=True))
        return np.frombuffer(b"".join(self._known[key] for key in keys)).reshape(-1, *self._shape)

    def state(self) -> str:
        """How far the work has come, as a clause."""
        if self.reached is None:
            return "there is no first fit yet whose error could be measured"
        return f"the error reached is {self.reached[0]:.2g}, at x = {shown_point(self.reached[1])}"
