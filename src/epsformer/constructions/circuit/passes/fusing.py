"""Which expressions in one variable become one curve: those that need to, or are cheaper so."""

from collections import Counter

import numpy as np

from epsformer.constructions.circuit.passes.cusps import is_steep
from epsformer.constructions.circuit.passes.rewriter import Style
from epsformer.constructions.circuit.passes.staging import span_of, staged
from epsformer.constructions.circuit.passes.variables import (
    Key,
    Variables,
    has_pole,
    is_switch,
    key,
)
from epsformer.numeric.interval import Interval
from epsformer.numeric.rational import nearest
from epsformer.program.algebra import RECIPROCAL
from epsformer.program.curve import EXP, ROOT
from epsformer.program.curves.enclosure import plain_range
from epsformer.program.curves.evaluation import estimates
from epsformer.program.form import Form
from epsformer.program.region import Region
from epsformer.program.rewrite import Inapplicable
from epsformer.program.rules.fusion import as_expression, behind
from epsformer.program.steps import PAIR, Program

CURVE = 15.0
NARROW = {"square": 5.0, "product": 7.0, "curve": CURVE}  # blocks; the other steps are exact
WIDE = {"square": 8.0, "product": 8.0, "curve": CURVE}  # any two in a row are deeper than a curve
ROOM = 64  # units for each function, from which depth is all that counts
SAMPLES = 2048
SWELLING = 1e3  # of an intermediate over the result, beyond which only a curve is accurate

Group = tuple[int, Form, Form]
"""The number of an argument, some of its terms, and the variable that they depend on."""


class Planner:
    """An ``early`` one leaves what a rule for softmax or attention may still want to see."""

    def __init__(self, program: Program, region: Region, style: Style, *, early: bool) -> None:
        self.program, self.region, self.early = program, region, early
        self.variables = Variables(dict(enumerate(program.steps)))
        self.steps = self.variables.steps
        ends = [
            step.args
            for k, step in enumerate(program.steps[: program.live])
            if k not in self.variables.of
        ]
        forms = [*program.outputs, *(form for args in ends for form in args)]
        parts = {key(part) for form in forms for part in self.variables.groups(form).values()}
        self.readers = Counter(v for part in parts for v, _ in part)
        self.alone = {part[0][0] for part in parts if len(part) == 1}
        self.wide = style.units >= ROOM * len(parts)
        self.careful = style.careful
        self._worth: dict[Key, bool] = {}

    def plan(self) -> dict[int, list[Group]]:
        """By site. From the outputs back, so that a step that is absorbed plans nothing."""
        program, found, wanted = self.program, dict[int, list[Group]](), set[int]()
        sites: list[tuple[int, tuple[Form, ...]]]
        sites = [(k, (form,)) for k, form in enumerate(program.outputs, len(program.steps))]
        sites += [(k, program.steps[k].args) for k in reversed(range(program.live))]
        for index, args in sites:
            if index < program.live and index not in wanted:
                continue
            for number, form in enumerate(args):
                for variable, part in self.variables.groups(form).items():
                    for chosen in self._choose(part, Form(dict(variable))):
                        if read := self._variable(chosen, Form(dict(variable))):
                            found.setdefault(index, []).append((number, chosen, read))
                            form = form - chosen
                            wanted.update(read.terms)
                wanted.update(form.terms)
        return found

    def _variable(self, part: Form, earliest: Form) -> Form | None:
        """None if the part is already one curve of its best variable."""
        variable = staged(self.program, self.region, self.steps, part, earliest)
        return variable if len(behind(self.steps, part, variable.terms)) > 1 else None

    def _inside(self, part: Form, variable: Form) -> list[int] | None:
        try:
            return behind(self.steps, part, variable.terms)
        except Inapplicable:
            return None

    def _choose(self, part: Form, variable: Form) -> list[Form]:
        """The whole sum but for its exact terms, or else those terms that gain on their own."""
        cones = {v: self._inside(Form.of(v), variable) or [] for v in part.terms}
        jumpy = [v for v in cones if any(is_switch(self.steps[k]) for k in cones[v])]
        costs = {v: min(self._cost(cones[v]), CURVE) for v in cones}
        costly = Form({v: c for v, c in part.terms.items() if costs[v] or v in jumpy})
        if len(costly.terms) > 1:
            shared = sum(costs[v] / max(self.readers[v], 1) for v in costly.terms)
            steep = any(self._steep(cones[v]) for v in costly.terms)
            singular = sum(any(has_pole(self.steps[k]) for k in cones[v]) for v in costly.terms)
            gains = shared > CURVE and (singular > 1 or not steep)
            if (jumpy or gains) and self._is_worth(costly, variable, sum(costs.values())):
                return [costly]
        singles = (Form({v: c}) for v, c in costly.terms.items())
        return [single for single in singles if self._gains(single, variable)]

    def _cost(self, indices: list[int]) -> float:
        ops = [self.steps[k].op for k in indices]
        cost = sum((WIDE if self.wide else NARROW).get(op, 0.0) for op in ops)
        kinks = self.wide and cost and {"abs", "max", "min"} & {*ops} and not self._steep(indices)
        return cost + (WIDE["square"] if kinks else 0.0)

    def _steep(self, indices: list[int]) -> bool:
        return any(self.steps[k].op == "curve" and is_steep(self.steps[k].detail) for k in indices)

    def _gains(self, single: Form, variable: Form) -> bool:
        """Kinks before a lone curve stay exact. What is computed anyway costs nothing."""
        [index], inside = single.terms, self._inside(single, variable) or []
        if any(is_switch(self.steps[k]) for k in inside):
            return len(inside) > 1 and self._is_worth(single, variable, 0.0)
        if self._cost(inside) == self._cost([index]):
            return False
        known = {*variable.terms, *(self.alone - {index})}
        cost = self._cost(behind(self.steps, single, known))
        return cost >= CURVE and self._is_worth(single, variable, cost)

    def _is_worth(self, part: Form, variable: Form, cost: float) -> bool:
        """Unless the curve would wind so often that steps which cost that much are cheaper."""
        if (name := key(part)) not in self._worth:
            self._worth[name] = self._judge(part, variable, cost)
        return self._worth[name]

    def _judge(self, part: Form, variable: Form, cost: float) -> bool:
        try:
            dag = as_expression(self.steps, part, variable).dag
        except Inapplicable:
            return False
        inside = [self.steps[k] for k in behind(self.steps, part, variable.terms)]
        if any(map(is_switch, inside)):
            return True
        curves = [step.detail for step in inside if step.op == "curve"]
        if self.early and (not curves or any(map(self._exponential, part.terms))):
            return False
        if len(inside) == 2 and [c.name for c in curves] == ["power"] * 2 and self.early:
            return False  # 1/sqrt(u) becomes a plain power
        waves = any(curve.name in ("sin", "cos") for curve in curves)
        if (
            not (waves or len(inside) > 6 or self.careful)
            or (span := span_of(self.program, self.region, variable)) is None
        ):
            return True
        t = np.linspace(nearest(span.lo), nearest(span.hi), SAMPLES + 1)
        values = [value for value, _ in estimates(dag, t)]
        size = np.abs(values[-1]).max()
        tame = plain_range(dag, Interval(t[:-1], t[1:])).defined.all()
        if not (tame and np.abs(values[1:]).max() <= SWELLING * max(size, 1)):
            return True
        if self.careful:  # one spline for a steep whole can round more than its gentle parts do
            return False
        bends = np.diff(values[-1], 4)
        bends = np.sign(bends[np.abs(bends) > 1e-11 * size])
        return bool(CURVE + np.count_nonzero(np.diff(bends)) <= cost + 8)

    def _exponential(self, index: int) -> bool:
        """Whether the step is an exponential, or a multiple of one that is also used alone."""
        step = self.steps[index]
        if step.kind == PAIR and (step.op == "square" or step.detail == RECIPROCAL):
            bases = (EXP, ROOT) if step.op == "square" else (EXP,)  # a weight or a score, perhaps
            if len(step.operands) == 1 and self.steps[step.operands[0]].detail in bases:
                return True
        shared = self.alone.intersection(step.operands) if step.op == "product" else ()
        return any(self.steps[k].detail == EXP for k in (index, *shared))
