"""A program: what every token computes, as steps on affine forms of earlier steps.

A step's value is shared by all tokens, or has one number for each token j, or one for each pair of
tokens (j, i). Sums and extremes run over the other token, i.

==============  =========================================================================
``input``       the token's feature ``detail``
``position``    the token's entry of the constant vector ``detail``
``unknown``     a number of which nothing is known but that it lies within ``detail[0]`` of 0
``sum``         a, held as a value of its own; ``detail`` is its name, if the user gave one
``abs``         |a|
``max, min``    of a and b
``select``      a · b, where b is a position with entries 0 and 1
``square``      a²
``product``     a · b
``curve``       the function of one variable ``detail`` at a
``mean, top``   the mean and the maximum of a over the tokens
``pick``        a at token ``detail``; b is the position that is 1 there and 0 elsewhere
``attend``      the mean of a, weighted by exp(Σ q(j) k(i)) and by the `Focus` ``detail``; the
                arguments are a, then each q, then each k
``ranked``      as ``sort``, given b = Σ_i |a - a(i)| and c = 2j + 1 - n
==============  =========================================================================

A circuit has a gadget for each of those. The following have none, so rules must remove them.

==============  =========================================================================
``positive``    1 where a > 0, and otherwise 0
``where``       b where a is 1, and c where a is 0; the other one need not be defined
``prod``        the product of a over the tokens
``sort``        entry j of the sorted values of a
``mix``         Σ_i ``detail``[j, i] · a(i), for a constant `Matrix`
``other``       a(i)
``pattern``     entry (j, i) of the constant `Matrix` ``detail``
``total``       Σ_i a(j, i), or the mean over i if ``detail`` is "mean"
``peak``        max_i a(j, i)
==============  =========================================================================
"""

from dataclasses import dataclass
from typing import Any

from epsformer.formula.graph import Graph
from epsformer.formula.render import describe
from epsformer.numeric.rational import ZERO, Q
from epsformer.program.form import Form

SHARED, OWN, OTHER, PAIR = range(4)
"""A step's kind: whether it depends on no token, on j, on i or on both. Kinds combine by ``|``."""

POINTWISE = (
    *("sum", "abs", "max", "min", "select", "square", "product", "curve"),
    *("positive", "where"),
)

Limits = tuple[Q | None, Q | None]
"""A lower and an upper limit that a value is known to keep on K; None is no limit."""

UNLIMITED: Limits = (None, None)


@dataclass(frozen=True, eq=False)
class Step:
    """A ``detail`` is plain data, or offers ``to_json()`` and ``text(*operands)``."""

    op: str
    args: tuple[Form, ...]
    detail: Any = None
    source: int = 0  # the graph node that first needed this step
    kind: int = OWN
    arg_limits: tuple[Limits, ...] = ()
    limits: Limits = UNLIMITED
    clearance: Q = ZERO  # on K, a curve's argument is at least this far from 0

    @property
    def uniform(self) -> bool:
        """Whether all tokens share the value."""
        return self.kind == SHARED

    @property
    def operands(self) -> list[Any]:
        """The steps that this one reads."""
        return list({variable: None for form in self.args for variable in form.terms})


@dataclass(frozen=True, eq=False, kw_only=True)
class Program:
    """Forms name steps by index. The outputs need the first ``live`` steps.

    The steps from there to ``needed`` cancelled out of the result, but must still be defined for
    f to be. Any later steps only serve to state ``facts``.
    """

    tokens: int
    steps: tuple[Step, ...]
    live: int
    needed: int
    outputs: tuple[Form, ...]
    graph: Graph | None = None  # what it was read from, for naming sub-expressions
    facts: tuple[Form, ...] = ()  # each is at least 0 on K, at all tokens
    names: tuple[tuple[str, Form], ...] = ()  # the user's, for values that the outputs need

    def name(self, index: int) -> str:
        """The user's words for step ``index``: the sub-expression that it belongs to."""
        if self.graph is not None:
            return describe(self.graph, self.steps[index].source)
        return next((text for text, form in self.names if index in form.terms), f"v{index}")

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
