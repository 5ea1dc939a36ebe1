"""The steps of a program. Each gives one number for each token, from affine forms of earlier ones.

==============  =========================================================================
``input``       the token's feature ``detail``
``position``    the token's entry of the constant vector ``detail``
``unknown``     a number of which nothing is known but that it lies within ``detail`` of 0
``sum``         a, named so that a long sum need not be held all at once
``abs``         |a|
``max, min``    of a and b
``select``      a · b, where b is a position with entries 0 and 1
``square``      a²
``product``     a · b
``curve``       the `Curve` ``detail`` at a
``mean, top``   the mean and the maximum of a over the tokens
``pick``        a at token ``detail``; b is the position that is 1 there and 0 elsewhere
==============  =========================================================================
"""

from dataclasses import dataclass
from typing import Any

from epsformer.formula.graph import Graph
from epsformer.formula.render import describe
from epsformer.numeric.rational import ZERO, Q
from epsformer.program.form import Form

ACROSS_TOKENS = ("mean", "top", "pick")

Limits = tuple[Q | None, Q | None]
"""A lower and an upper limit that a value is known to keep on K; None is no limit."""

UNLIMITED: Limits = (None, None)


@dataclass(frozen=True, eq=False)
class Step:
    op: str
    args: tuple[Form, ...]
    detail: Any
    source: int  # the graph node that first needed this step
    uniform: bool  # the same for every token
    arg_limits: tuple[Limits, ...] = ()
    limits: Limits = UNLIMITED
    clearance: Q = ZERO  # on K, a curve's argument is at least this far from 0

    @property
    def operands(self) -> list[Any]:
        """The steps that this one reads."""
        return list({variable: None for form in self.args for variable in form.terms})


@dataclass(frozen=True, eq=False)
class Program:
    """Forms name steps by index. The outputs need the first ``live`` steps.

    The later steps cancelled out of the result, but must still be defined for f to be.
    """

    graph: Graph
    steps: tuple[Step, ...]
    live: int
    outputs: tuple[Form, ...]

    def name(self, index: int) -> str:
        """The user's sub-expression that step ``index`` belongs to."""
        return describe(self.graph, self.steps[index].source)

    def last_uses(self, count: int) -> dict[int, int]:
        """Step -> its last reader among the first ``count`` steps, or ``count`` for an output's."""
        last = {v: index for index, step in enumerate(self.steps[:count]) for v in step.operands}
        return last | {v: count for form in self.outputs for v in form.terms}

    def twin(self, index: int) -> bool:
        """Whether step ``index`` is the min or max of the pair that the step before compared."""
        if not 0 < index < self.live:
            return False
        first, second = self.steps[index - 1 : index + 1]
        return {first.op, second.op} == {"max", "min"} and first.args == second.args
