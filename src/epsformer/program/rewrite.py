"""Applying rules. A sweep makes every step anew, in order, and some of them by a rule."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from epsformer.numeric.rational import Q, Span
from epsformer.program.form import Form
from epsformer.program.naming import respelled
from epsformer.program.pairs import Pairs
from epsformer.program.ranges import find_ranges
from epsformer.program.region import Region
from epsformer.program.steps import Program
from epsformer.program.storage import digest


class Inapplicable(Exception):
    """A rule's side condition does not hold."""


@dataclass(frozen=True, eq=False)
class Site:
    """A step that a rule may replace, with its arguments as already made anew in ``algebra``.

    After the steps, each output is a site too, with the ``op`` "output".
    """

    algebra: Pairs
    region: Region
    index: int
    op: str
    args: tuple[Form, ...]
    detail: Any

    def unchanged(self) -> Form:
        if self.op == "output":
            return self.args[0]
        return self.algebra.make(self.op, self.args, self.detail)

    def require(self, holds: object, condition: str) -> None:
        if not holds:
            raise Inapplicable(condition)

    def expect(self, *ops: str) -> None:
        self.require(self.op in ops, f"the step is one of {', '.join(ops)}")

    def spans(self, *forms: Form) -> list[Span]:
        """The range of each form on the region."""
        program = self.algebra.finish(forms)
        ready = all(step.op not in UNBUILT for step in program.steps[: program.live])
        self.require(ready, "the operands can be enclosed")
        return find_ranges(program, self.region, program.live).outputs

    def remainder(self, radius: Q, *context: Any) -> Form:
        """An unknown within ``radius`` of 0, which this step shares with no other."""
        owner = [self.op, *map(self.algebra.signature, self.args), *context]
        return self.algebra.record("unknown", detail=(radius, digest(owner)))


UNBUILT = ("positive", "where", "prod", "sort", "mix", "other", "pattern", "total", "peak")
"""The steps that only a rule can deal with."""


def sweep(program: Program, region: Region, make: Callable[[Site], Form]) -> Program:
    """The program in which each step and output is ``make`` of its site."""
    algebra = Pairs(program.tokens, program.graph, varying=region.varying)
    forms: dict[int, Form] = {}

    def visit(index: int, op: str, args: tuple[Form, ...], detail: Any) -> Form:
        made = tuple(arg.substituted(forms) for arg in args)
        return make(Site(algebra, region, index, op, made, detail))

    guarded = None
    for index, step in enumerate(program.steps):
        if index == program.needed:  # the later steps need not be defined
            guarded = dict(algebra.guarded)
        algebra.source = step.source
        forms[index] = visit(index, step.op, step.args, step.detail)
    guarded = dict(algebra.guarded) if guarded is None else guarded
    for fact in program.facts:
        algebra.assume(fact.substituted(forms))
    algebra.guarded = guarded
    algebra.source = len(program.graph.nodes) - 1 if program.graph else 0
    ends = enumerate(program.outputs, len(program.steps))
    outputs = [visit(index, "output", (form,), None) for index, form in ends]
    names = ((text, form.substituted(forms)) for text, form in program.names)
    algebra.names = list(respelled(names, algebra.equal))
    return algebra.finish(outputs)
