"""Tries rules on a program, and keeps the log of those that it applies."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from epsformer.errors import EpsformerError
from epsformer.program import rules
from epsformer.program.form import Form
from epsformer.program.pairs import NeedsLength
from epsformer.program.region import Region
from epsformer.program.rewrite import UNBUILT, Inapplicable, Site, sweep
from epsformer.program.steps import Program

Option = Sequence[Any]
"""A rule's name, and then its parameters."""


@dataclass(frozen=True)
class Style:
    """The largest sizes that the circuit may have, and how it goes about its work."""

    heads: int
    head_size: int
    units: int
    causal: bool
    bits: int  # of a weight's significand
    slack: float  # the error that a product over the tokens may trade; 0 goes token by token
    attends: bool = True  # whether to use real heads, where picks would do too
    expands: bool = True  # whether to multiply out products, which may then cancel
    careful: bool = False  # see `Kit`
    room: int | None = None  # the most units of a block that one gadget takes


class Rewriter:
    def __init__(self, program: Program, region: Region) -> None:
        self.program, self.region = program, region
        self.log: list[list[rules.Call]] = []

    def has(self, *ops: str) -> bool:
        return any(step.op in ops for step in self.program.steps)

    def apply(
        self,
        ops: Sequence[str],
        options: Callable[[Site], Iterable[Option]],
        accept: Callable[[Site, Form], bool] = lambda site, result: True,
        *,
        last: bool = False,
    ) -> None:
        """One sweep, with the first of its ``options`` that works at each site of ``ops``.

        With ``last``, these options are the last chance for a step that no gadget computes.
        """
        program, calls = self.program, list[rules.Call]()
        idle = range(program.needed, len(program.steps) * (self.region.condition is None))

        def make(site: Site) -> Form:
            fixed = False
            for name, *parameters in (
                options(site) if site.op in ops and site.index not in idle else ()
            ):
                try:
                    result = rules.RULES[name](site, *parameters)
                except (Inapplicable, NeedsLength) as failure:
                    fixed = isinstance(failure, NeedsLength)
                    continue
                if accept(site, result):
                    calls.append([site.index, name, *parameters])
                    return result
            if fixed and last and site.op in UNBUILT:
                raise EpsformerError(
                    f"`{program.name(site.index)}` cannot be built for a range of lengths in this "
                    'architecture: it handles the tokens one by one. Try architecture="wide", or '
                    "give one length"
                )
            return site.unchanged()

        if "output" in ops or self.has(*ops):
            sweep(program, self.region, make)  # a trial: what fails may leave steps behind
        if calls:
            self.log.append(calls)
            self.program = rules.replay(program, self.region, [calls])

    def everywhere(self, ops: Sequence[str], *names: str, last: bool = False) -> None:
        """The first of some rules without parameters that applies."""
        self.apply(ops, lambda site: [[name] for name in names], last=last)
