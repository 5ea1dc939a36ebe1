"""Which steps are functions of one variable."""

from collections.abc import Sequence
from itertools import islice
from typing import Any

from epsformer.numeric.functions import JUMPS
from epsformer.numeric.rational import Q
from epsformer.program.curve import Tabulated
from epsformer.program.curves import dag_of
from epsformer.program.form import Form
from epsformer.program.rules.fusion import Steps, is_open
from epsformer.program.steps import UNLIMITED, Step

Key = tuple[tuple[Any, Q], ...]
"""A linear form up to a factor. The empty one is the variable of a constant."""


class _Key(tuple[tuple[Any, Q], ...]):
    """Hashing a rational is slow, so only the ends count."""

    def __hash__(self) -> int:
        return hash((self[0][0], self[-1][0], int(self[-1][1].p)) if self else ())


def key(form: Form) -> Key:
    terms = sorted(form.terms.items())
    return _Key((v, c / terms[0][1]) for v, c in terms)


def is_switch(step: Step) -> bool:
    """Whether the step can jump."""
    return step.op in ("positive", "where") or (step.op == "curve" and step.detail.name in JUMPS)


def has_pole(step: Step) -> bool:
    """Whether the step may be unbounded at a point."""
    nodes = dag_of(step.detail).nodes if step.op == "curve" else ()
    curves = (node.detail for node in nodes if node.op == "curve" and node.detail.partial)
    return any(curve.name != "power" or curve.parameter < 0 for curve in curves)


class Variables:
    """``of`` maps each step that depends on one linear form to the earliest such form.

    What the condition says of a value is lost inside a curve, so such a value counts as a variable.
    """

    def __init__(self, steps: Steps) -> None:
        self.steps, self._count = steps, 0
        self.of: dict[Any, Key] = {}
        self.update()

    def update(self) -> None:
        """Take in the steps that are new."""
        for name, step in islice(self.steps.items(), self._count, None):
            if (
                is_open(step)
                and step.limits == UNLIMITED
                and not isinstance(step.detail, Tabulated)
            ):
                plain = all(limits == UNLIMITED for limits in step.arg_limits)
                if (variable := self.common(step.args, earliest=plain)) is not None:
                    self.of[name] = variable
        self._count = len(self.steps)

    def common(self, forms: Sequence[Form], *, earliest: bool = True) -> Key | None:
        """The one variable that all of ``forms`` depend on, if there is one."""
        forms = [self._without(form, ()) for form in forms]
        inner = [self.of[v] for form in forms for v in form.terms if v in self.of and earliest]
        for variable in dict.fromkeys([*inner, *(key(form) for form in forms if form.terms), ()]):
            if all(key(self._without(form, variable)) in ((), variable) for form in forms):
                return variable
        return None

    def _without(self, form: Form, variable: Key) -> Form:
        return Form({v: c for v, c in form.terms.items() if self.of.get(v) != variable})

    def groups(self, form: Form) -> dict[Key, Form]:
        """The terms of ``form`` that are functions of each variable."""
        found: dict[Key, dict[Any, Q]] = {}
        for v, c in form.terms.items():
            if variable := self.of.get(v):
                found.setdefault(variable, {})[v] = c
        return {variable: Form(terms) for variable, terms in found.items()}
