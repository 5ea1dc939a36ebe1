"""Picks a gadget for each step of a program, which gives a netlist and the claims about it.

A value is an affine form over rows, so sums and scalings cost no block.
"""

from collections.abc import Sequence

from epsformer.constructions.circuit.budget import Share
from epsformer.constructions.circuit.gadgets import heads, kinks, squares
from epsformer.constructions.circuit.gadgets.kit import Kit
from epsformer.constructions.circuit.gadgets.outputs import write_outputs
from epsformer.constructions.circuit.gadgets.spline import add_spline
from epsformer.constructions.circuit.netlist import Claim, Netlist
from epsformer.errors import InternalError
from epsformer.numeric.rational import Span, exact, nearest
from epsformer.program.form import Form
from epsformer.program.listing import bracketed
from epsformer.program.naming import Names
from epsformer.program.ranges import Ranges
from epsformer.program.region import Region
from epsformer.program.steps import Program

LONGEST_FORM = 4  # rows; in narrow blocks, a longer max or min moves to a row of its own

PURPOSES = {
    "sum": "Gather a sum in one row.",
    "abs": "Take the absolute value, exactly, as two ReLUs.",
    "max": "Compare two values, exactly, with one ReLU.",
    "min": "Compare two values, exactly, with one ReLU.",
    "select": "Keep a value at some positions only.",
    "square": "Square by folding: k units divide the error by (k + 1)².",
    "product": "Multiply, as a difference of two squares.",
    "curve": "Tabulate the function with ReLUs, then correct it between the knots.",
    "mean": "Average over the tokens with a uniform head.",
    "top": "Find the largest value over the tokens with a sharp head.",
    "pick": "Give one token's value to all, with a head that attends to its position.",
    "attend": "Take a weighted mean over the tokens with one head.",
    "ranked": "Give each token the value of its own rank, with a sharp head.",
}
_LINEAR = ("input", "position", "sum", "select", "mean", "pick")


class Layout:
    """``steps`` and ``outputs`` are the claims. A block has ``units`` units."""

    def __init__(
        self,
        program: Program,
        region: Region,
        ranges: Ranges,
        shares: Sequence[Share],
        kit: Kit,
        units: int,
        eps: float,
    ) -> None:
        self._program, self._ranges, self._names = program, ranges, Names(program)
        self._kit, self._forms, self._units = kit, dict[int, Form](), units
        self._excess: int | None = None  # the row that a max or min left for its twin
        self.netlist: Netlist = kit.netlist
        self.positional: int | None = None  # the first step that needs positions
        boxes = zip(region.lo.min(axis=0), region.hi.max(axis=0), strict=True)
        inputs = [Span(exact(lo), exact(hi)) for lo, hi in boxes]
        kit.reach |= dict.fromkeys(range(kit.netlist.reserved), 0.0)
        kit.reach |= {row: nearest(span.magnitude) for row, span in enumerate(inputs)}

        self.steps: list[Claim] = []
        linear: list[bool] = []
        for index, share in enumerate(shares):
            step = program.steps[index]
            plain = step.op in _LINEAR or (step.op == "attend" and len(step.args) == 1)
            linear.append(plain and all(linear[v] for v in step.operands))
            kit.linear, kit.room = linear[-1], share.room
            self.steps.append(self._step(index, share))
            if self.positional is None and kit.netlist.starts:
                self.positional = index
        kit.netlist.task = ("output", "Write the result to the first rows.")
        forms = [self._rows(form) for form in program.outputs]
        self.outputs = write_outputs(kit, forms, ranges.outputs, inputs, units, eps)

    def _rows(self, form: Form) -> Form:
        return form.substituted(self._forms)

    def _step(self, index: int, share: Share) -> Claim:
        step, kit, span = self._program.steps[index], self._kit, self._ranges.results[index]
        kit.subject = self._names.steps[index]
        if step.op in PURPOSES:
            kit.netlist.task = (self._names.stage(index), PURPOSES[step.op])
        inherited, self._excess = self._excess, None
        claim: Claim
        if share.constant:
            level = nearest(span.middle)
            claim, form = {"constant": level}, Form({}, exact(level))
        elif step.op in ("max", "min"):
            claim, form = self._compare(index, inherited)
        else:
            claim, form = self._gadget(index, share)
        long = len(form.terms) > max(LONGEST_FORM, self._units // 4)
        if (step.op == "sum" and (form.terms or step.detail)) or long:
            row = kit.row(nearest(span.magnitude))
            claim["move to"] = kinks.copy(
                kit, form, None if kit.careful else span, row, kit.subject
            )
            form = Form.of(row)
        self._forms[index] = form
        return {"op": step.op, **claim, **share.cases}

    def _compare(self, index: int, row: int | None) -> tuple[Claim, Form]:
        step, claim = self._program.steps[index], {}
        (a, b), (first, second) = map(self._rows, step.args), self._ranges.arguments[index]
        if row is None:
            label = f"relu({self._names.form(step.args[0] - step.args[1])})"
            whole = step.op == "max" and b == Form()
            claim = kinks.positive_part(
                self._kit, a - b, first - second, self._kit.subject if whole else label
            )
            row = claim["row"]
            self._excess = row if self._program.twin(index + 1) else None
        return claim, b + Form.of(row) if step.op == "max" else a - Form.of(row)

    def _gadget(self, index: int, share: Share) -> tuple[Claim, Form]:
        step, kit = self._program.steps[index], self._kit
        args, spans = list(map(self._rows, step.args)), self._ranges.arguments[index]
        match step.op:
            case "input":
                return {}, Form.of(step.detail)
            case "sum":
                return {}, args[0]
            case "position":
                claim: Claim = {"row": kit.position(list(map(nearest, step.detail)), kit.subject)}
            case "abs":
                claim = kinks.absolute(kit, args[0], spans[0])
            case "select":
                ends = kinks.gate(kit, spans[0])
                words = step.args[0].shifted(-ends.lo), step.args[1]
                label = "*".join(bracketed(self._names.form(form)) for form in words)
                return kinks.select(kit, args[0], ends, args[1], label)
            case "square":
                terms = [(1.0, spans[0])]
                claim = squares.add_squares(kit, kit.row(), args, terms, share.tolerance)
            case "product":
                if share.cases:  # the steep factor's error may be large, where the other is small
                    spans = tuple(span.widened(span.width / 32) for span in spans)
                claim = squares.add_product(kit, kit.row(), args, spans, share.tolerance)
            case "curve":
                assert share.spline is not None
                claim = add_spline(kit, args[0], spans[0], share.spline)
                return claim, Form.of(claim["rows"][0])
            case "mean":
                claim = heads.mean(kit, args[0], spans[0])
            case "top":
                claim = heads.top(kit, args[0], spans[0], share.tolerance)
            case "pick":
                claim = heads.pick(kit, args[0], spans[0], args[1])
            case "attend":
                claim = heads.attend(kit, step.detail, args, spans)
            case "ranked":
                claim = heads.ranked(kit, args[0], spans[0], args[1], args[2])
            case _:
                raise InternalError(f"no gadget computes a step of kind {step.op!r}")
        form = Form.of(claim["row"])
        return claim, form.shifted(args[0].constant) if "seat" in claim else form
