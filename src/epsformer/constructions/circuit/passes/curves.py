"""Passes over functions of one variable: bring their parts together, and make each one curve."""

from collections.abc import Iterator
from typing import Any

from epsformer.constructions.circuit.passes.fusing import Planner
from epsformer.constructions.circuit.passes.gathering import gather
from epsformer.constructions.circuit.passes.joining import join
from epsformer.constructions.circuit.passes.rewriter import Option, Rewriter, Style
from epsformer.program.form import Form
from epsformer.program.rewrite import Site
from epsformer.program.rules.parameters import form_parameter

ROUNDS = 3  # a curve's variable may itself have terms to fuse


def early(rewriter: Rewriter, style: Style) -> None:
    """Before any range is needed, and while each `where` is whole."""
    if rewriter.has("positive"):
        rewriter.everywhere(["product", "where"], "as_kink")
    gather(rewriter)
    join(rewriter)
    _fuse(rewriter, style, early=True)


def late(rewriter: Rewriter, style: Style) -> None:
    """What the rules for softmax and attention have left."""
    _fuse(rewriter, style, early=False)


def _fuse(rewriter: Rewriter, style: Style, *, early: bool) -> None:
    for _ in range(ROUNDS):
        before = len(rewriter.log)
        _sweep(rewriter, Planner(rewriter.program, rewriter.region, style, early=early))
        if len(rewriter.log) == before:
            return


def _sweep(rewriter: Rewriter, planner: Planner) -> None:
    """The plan numbers the steps as they are, and the rule names them as they are made anew."""
    plan = planner.plan()
    forms: dict[int, Form] = {}

    def options(site: Site) -> Iterator[Option]:
        groups: list[Any] = []
        for number, part, variable in plan.get(site.index, []):
            names = sorted(part.substituted(forms).terms)
            groups.append([number, names, form_parameter(variable.substituted(forms).linear)])
        if groups:
            yield ["fuse", *groups]
        forms[site.index] = site.unchanged()

    def accept(site: Site, result: Form) -> bool:
        forms[site.index] = result
        return True

    if plan:
        rewriter.apply([*{step.op for step in rewriter.program.steps}, "output"], options, accept)
