"""Lays a program's gadgets out in blocks and rows.

A value is an affine form over rows, so sums and scalings cost no block. A row is released when
no value that is still needed mentions it.
"""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from epsformer.constructions.circuit import heads, kinks, squares
from epsformer.constructions.circuit.budget import Share
from epsformer.constructions.circuit.naming import OUTPUT, PURPOSES, Names
from epsformer.constructions.circuit.schedule import Claim, Schedule
from epsformer.constructions.circuit.spline import add_spline
from epsformer.numeric.rational import exact, nearest
from epsformer.program.form import Form
from epsformer.program.ranges import Ranges
from epsformer.program.region import Region
from epsformer.program.steps import Program

LONGEST_FORM = 4  # rows; a longer max or min moves to a row of its own


class Layout:
    """``schedule`` holds the blocks, and ``steps`` and ``outputs`` the claims about them."""

    def __init__(
        self,
        program: Program,
        region: Region,
        ranges: Ranges,
        shares: Sequence[Share],
        dtype: str,
        eps: float,
    ) -> None:
        graph = program.graph
        self.schedule = Schedule(graph.tokens, max(graph.features, graph.outputs), dtype)
        self._program, self._ranges, self._names = program, ranges, Names(program)
        self._forms: dict[int, Form] = {}
        self._holders: Counter[int] = Counter()  # row -> the needed values that mention it
        self._excess: int | None = None  # the row that a max or min left for its twin

        last_use = program.last_uses(program.live)
        self.steps: list[Claim] = []
        for index, share in enumerate(shares):
            self.steps.append(self._step(index, share))
            for variable in program.steps[index].operands:
                if last_use[variable] == index:
                    self._drop(self._forms.pop(variable))
        inputs = np.maximum(-region.lo, region.hi).max(axis=0)
        self.outputs = self._write_outputs(inputs * float(np.finfo(dtype).eps) > eps / 256)

    def _hold(self, form: Form) -> Form:
        self._holders.update(form.terms.keys())
        return form

    def _drop(self, form: Form) -> None:
        self._holders.subtract(form.terms.keys())
        self.schedule.release(*(row for row in form.terms if not self._holders[row]))

    def _step(self, index: int, share: Share) -> Claim:
        step, schedule = self._program.steps[index], self.schedule
        schedule.subject = self._names.steps[index]
        if step.op in PURPOSES:
            schedule.task = (self._names.stage(index), PURPOSES[step.op])
        inherited, self._excess = self._excess, None
        claim: Claim
        if share.constant:
            level = nearest(self._ranges.results[index].middle)
            claim, form = {"constant": level}, Form({}, exact(level))
        elif step.op in ("max", "min"):
            claim, form = self._compare(index, inherited)
        else:
            claim, form = self._gadget(index, share)
        self._hold(form)
        if form.terms and (step.op == "sum" or len(form.terms) > LONGEST_FORM):
            claim["move to"], moved = self._move(form, schedule.subject)
            self._drop(form)
            form = self._hold(moved)
        if inherited is not None:
            self._drop(Form.of(inherited))
        self._forms[index] = form
        return {"op": step.op} | claim

    def _move(self, form: Form, name: str) -> tuple[Claim, Form]:
        claim = kinks.copy(self.schedule, form, row := self.schedule.take())
        self.schedule.label(row, name)
        return claim, Form.of(row)

    def _compare(self, index: int, row: int | None) -> tuple[Claim, Form]:
        step, claim = self._program.steps[index], {}
        a, b = (form.substituted(self._forms) for form in step.args)
        if row is None:
            claim = kinks.positive_part(self.schedule, a - b)
            row = claim["row"]
            self.schedule.label(row, f"relu({self._names.form(step.args[0] - step.args[1])})")
            if self._program.twin(index + 1):
                self._hold(Form.of(row))
                self._excess = row
        return claim, b + Form.of(row) if step.op == "max" else a - Form.of(row)

    def _gadget(self, index: int, share: Share) -> tuple[Claim, Form]:
        step, schedule = self._program.steps[index], self.schedule
        args = [form.substituted(self._forms) for form in step.args]
        spans, form = self._ranges.arguments[index], None
        match step.op:
            case "input":
                return {}, Form.of(step.detail)
            case "sum":
                return {}, args[0]
            case "position":
                claim: Claim = {"row": schedule.take_position(step.detail)}
            case "abs":
                claim = kinks.absolute(schedule, args[0])
            case "select":
                claim, form = kinks.select(schedule, args[0], spans[0], args[1])
            case "square":
                claim = squares.add_square(
                    schedule, schedule.take(), args[0], spans[0], share.tolerance
                )
            case "product":
                claim = squares.add_product(schedule, schedule.take(), args, spans, share.tolerance)
            case "mean":
                claim = heads.mean(schedule, args[0])
            case "top":
                claim = heads.top(schedule, args[0], share.tolerance)
            case "pick":
                claim = heads.pick(schedule, *args)
            case _:
                assert share.spline is not None
                claim = add_spline(schedule, args[0], share.spline)
        row = claim["rows"][0] if step.op == "curve" else claim["row"]
        name = schedule.subject
        if step.op == "select" and claim["lo"]:
            name = f"{self._names.factor(step.args[0].shifted(-exact(claim['lo'])))}*"
            name += self._names.factor(step.args[1])
        elif "head" in claim and args[0].constant != 0:
            form = Form.of(row).shifted(args[0].constant)
            name += f" - {nearest(args[0].constant):.6g}".replace("- -", "+ ")
        schedule.label(row, name)
        return claim, form or Form.of(row)

    def _write_outputs(self, coarse: np.ndarray) -> list[Claim]:
        """Row j gains output j less what it holds. A ``coarse`` input would swamp the sum that way.

        Such a row is cleared first, and an output that reads a row about to change is set aside.
        """
        schedule, outputs = self.schedule, self._program.outputs
        schedule.task = OUTPUT
        forms = [form.substituted(self._forms) for form in outputs]
        changing = [row for row, form in enumerate(forms) if form != Form.of(row)]
        cleared = {row for row in changing if row < len(coarse) and coarse[row]}
        claims: list[Claim] = [{"copies": []} for _ in forms]
        for row in changing:
            if any(
                r in forms[row].terms for r in changing if r < row or (r == row and r in cleared)
            ):
                claim, forms[row] = self._move(forms[row], f"output {row}")
                claims[row]["copies"].append(claim)
        for row in changing:
            if row in cleared:
                schedule.clear(row)
            held = Form.of(row) if row < len(coarse) and row not in cleared else Form()
            claims[row]["copies"].append(kinks.copy(schedule, forms[row] - held, row))
            schedule.label(row, f"output {row}")
        return claims
