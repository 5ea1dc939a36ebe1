"""Finds branches that meet, where kinks are cheaper than a curve or no one curve would do."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from epsformer.constructions.circuit.passes.rewriter import Option, Rewriter
from epsformer.constructions.circuit.passes.variables import Variables
from epsformer.program.form import Form
from epsformer.program.rewrite import Inapplicable, Site
from epsformer.program.rules.fusion import behind, is_open
from epsformer.program.rules.meeting import is_sign, joined
from epsformer.program.steps import Step

FAILURES = 400  # after which the remaining switches are taken to be real jumps
MAX_CONE = 96  # steps behind a test. Each join multiplies all of them out.
SIMPLE = 12  # steps of a function of one variable that is better as kinks than as a curve


def join(rewriter: Rewriter) -> None:
    program = rewriter.program
    if not any(map(is_sign, program.steps)):
        return
    switched = set[int]()
    for index, step in enumerate(program.steps):
        if is_sign(step) or (is_open(step) and not switched.isdisjoint(step.operands)):
            switched.add(index)
    sites = {k for k, step in enumerate(program.steps) if not switched.isdisjoint(step.operands)}
    joiner = _Joiner()

    def options(site: Site) -> Iterator[Option]:
        if (site.index in sites or site.op == "output") and (joins := joiner.joins(site)):
            yield ["join_branches", *joins]

    rewriter.apply([*{step.op for step in program.steps}, "output"], options)


class _Joiner:
    def __init__(self) -> None:
        self.failures = 0
        self.variables: Variables | None = None

    def joins(self, site: Site) -> list[list[Any]]:
        """Each switch in turn that can be taken out of an argument."""
        self.variables = self.variables or Variables(site.algebra.steps)
        found = []
        for number, form in enumerate(site.args):
            for switch in self._switches(site, form, self.variables):
                [test] = site.algebra.steps[switch].args
                for pivot in sorted(test.terms)[: 4 * (self.failures < FAILURES)]:
                    try:
                        form = joined(site, form, switch, pivot)
                    except Inapplicable:
                        self.failures += form.terms.keys() != {switch}
                        continue
                    found.append([number, switch, pivot])
                    break
        return found

    def _switches(self, site: Site, form: Form, variables: Variables) -> list[str]:
        """Those behind ``form``, but not inside a function of one variable that needs a curve."""
        steps, found, waiting = site.algebra.steps, set[str](), set(form.terms)
        variables.update()
        with suppress(Inapplicable):
            names = behind(steps, form, ())
            for name in reversed(names):
                if name in waiting:
                    variable = variables.of.get(name)
                    inside = behind(steps, Form.of(name), dict(variable)) if variable else []
                    if is_sign(steps[name]) or _simple([steps[k] for k in inside]):
                        found.add(name)
                        waiting.update(steps[name].operands)
            switches = (name for name in names if name in found and is_sign(steps[name]))
            return [v for v in switches if len(behind(steps, Form.of(v), ())) <= MAX_CONE]
        return []


def _simple(steps: list[Step]) -> bool:
    """Whether a switch times a line is the most that these steps multiply."""
    curves = any(step.op == "curve" and not is_sign(step) for step in steps)
    products = sum(step.op in ("square", "product") for step in steps)
    return len(steps) <= SIMPLE and not curves and products <= 2
