"""Checks a circuit step by step, and states the certificate that results."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from epsformer.check.circuit import folds, heads, kinks
from epsformer.check.circuit.machine import Machine, index
from epsformer.check.circuit.rounding import Arithmetic
from epsformer.check.circuit.series import precise
from epsformer.check.circuit.spline import spline
from epsformer.check.circuit.tape import Tape
from epsformer.check.circuit.value import CAUSES, Error, Value
from epsformer.errors import CheckError
from epsformer.model.certificate import Certificate, format_bound
from epsformer.model.data import ModelData
from epsformer.model.weights import Weights
from epsformer.numeric.rational import ONE, Q, Span, exact, up
from epsformer.problem import Problem
from epsformer.program.form import Form
from epsformer.program.lower import lower
from epsformer.program.ranges import Ranges, find_ranges
from epsformer.program.region import Region
from epsformer.program.steps import Program
from epsformer.progress import Progress, silent


@dataclass(frozen=True)
class Findings:
    """The error of each step, and of each output, that the weights were shown to keep."""

    steps: list[Error]
    outputs: list[Error]

    def certificate(self, problem: Problem, slack: Q = ONE) -> Certificate:
        """The worst output's error, times ``slack``."""
        worst = max(self.outputs, key=lambda error: error.total).scaled(slack).rounded_up()
        region = "the closed domain" + (" where the condition holds" if problem.where else "")
        if problem.where and problem.dtype == "float32":  # rounding can carry a point out of K
            region += " for the input as rounded to float32"
        return Certificate(
            bound=up(worst.total),
            norm="sup",
            basis="proved",
            arithmetic=problem.dtype,
            bits=Arithmetic(problem.dtype).bits,
            terms=dict(zip(CAUSES, map(up, worst.shares), strict=True)),
            region=region,
            notes=(heads.EXP_ASSUMPTION,),
        )


def derive(data: ModelData) -> Certificate:
    """The certificate that the weights support, if they support every claim."""
    problem, claims = data.problem, data.claims
    if problem.graph is None or data.weights.pos.dtype.name != problem.dtype:
        raise CheckError("a circuit needs its function, and weights of its stated type")
    if data.weights.pos.any() and not problem.positions:
        raise CheckError("the model is stated to use no positions, but its encoding is not zero", 0)
    region = Region(problem.lo, problem.hi, problem.condition).with_roundings(problem.dtype)
    program = lower(problem.graph, region, claims["slack"])
    ranges = find_ranges(program, region)
    return examine(data.weights, claims, program, region, ranges).certificate(problem)


def examine(
    weights: Weights,
    claims: Mapping[str, Any],
    program: Program,
    region: Region,
    ranges: Ranges,
    progress: Progress = silent,
) -> Findings:
    """Bound every step's error. A claim with an "error" fails if the bound is larger."""
    ops = [step.op for step in program.steps[: program.live]]
    if [claim["op"] for claim in claims["steps"]] != ops:
        raise CheckError("the model was not built from the operations of this function")
    if len(claims["outputs"]) != len(program.outputs):
        raise CheckError(f"the function has {len(program.outputs)} outputs, unlike the model")
    walk = _Walk(Machine(weights, region), program, ranges)
    with precise():
        for number, claim in enumerate(claims["steps"]):
            progress("certifying", number, program.live)
            walk.step(number, claim)
        outputs = [walk.output(row, claim) for row, claim in enumerate(claims["outputs"])]
    walk.machine.require_all_explained()
    progress("certifying", program.live, program.live)
    return Findings([value.error for value in walk.values], outputs)


class _Walk:
    def __init__(self, machine: Machine, program: Program, ranges: Ranges) -> None:
        self.machine, self.program, self.ranges = machine, program, ranges
        self.values: list[Value] = []
        self.excess: tuple[int, tuple[Form, Error]] | None = None  # the last step to compare

    def step(self, number: int, claim: Any) -> None:
        step, truth = self.program.steps[number], self.ranges.results[number]
        tape = Tape(self.machine)
        args = list(map(self._value, step.args, self.ranges.arguments[number]))
        if "constant" in claim:
            level = exact(claim["constant"])
            form, error = Form({}, level), Error.of(curves=truth.shifted(-level).magnitude)
        else:
            form, error = self._gadget(tape, number, claim, args)
        value = Value(form, truth, error)
        if "move to" in claim:
            value = kinks.copy(tape, claim["move to"], value)
        self.values.append(Value(value.form, truth, value.error.rounded_up()))
        _require_within(
            claim, self.values[-1].error, tape, lambda: f"`{self.program.name(number)}`"
        )

    def output(self, row: int, claim: Any) -> Error:
        tape = Tape(self.machine)
        value = self._value(self.program.outputs[row], self.ranges.outputs[row])
        for copy in claim["copies"]:
            value = kinks.copy(tape, copy, value)
        depth = self.machine.weights.depth
        last = self.machine.atom(index(row, self.machine.weights.width, "row"), 2 * depth)
        stray = self.machine.size(Form.of(last) - value.form)
        error = value.error + Error.of(rounding=tape.charge(stray, max(last[1] // 2, 0)))
        _require_within(claim, error, tape, lambda: f"output {row}")
        return error

    def _value(self, form: Form, truth: Span) -> Value:
        parts = [(c, self.values[v]) for v, c in form.terms.items()]
        error = sum((value.error.scaled(c) for c, value in parts), Error())
        return Value(Form.combine(((c, v.form) for c, v in parts), form.constant), truth, error)

    def _gadget(
        self, tape: Tape, number: int, claim: Any, args: Sequence[Value]
    ) -> tuple[Form, Error]:
        step = self.program.steps[number]
        match step.op:
            case "input":
                return Form.of((step.detail, -1)), Error()
            case "position":
                row = index(claim["row"], self.machine.weights.width, "row")
                if row < self.program.graph.features:
                    raise CheckError("a position is claimed in an input row", 0)
                pairs = zip(self.machine.weights.pos[:, row], step.detail, strict=True)
                miss = max(abs(exact(held) - wanted) for held, wanted in pairs)
                return Form.of((row, -1)), Error.of(rounding=tape.charge(miss, 0))
            case "sum":
                return args[0].form, args[0].error
            case "abs":
                return kinks.absolute(tape, claim, *args)
            case "max" | "min":
                if not (self.excess and self.excess[0] == number - 1 and self.program.twin(number)):
                    self.excess = number, kinks.excess(tape, claim, *args)
                return kinks.extreme(step.op, args[0], args[1], self.excess[1])
            case "select":
                return kinks.select(tape, claim, *args)
            case "square" | "product":
                rule = folds.add_square if step.op == "square" else folds.add_product
                error = rule(tape, claim, *args)
                return tape.form(claim["row"]), error
            case "curve":
                return spline(tape, claim, step.detail, args[0], self.ranges.supports[number])
            case "mean" | "top" | "pick":
                key = None if step.op == "mean" else args[-1]
                return heads.attend(tape, claim, step.op, args[0], key)
        raise CheckError(f"no gadget computes a step of kind {step.op!r}")


def _require_within(claim: Any, error: Error, tape: Tape, name: Callable[[], str]) -> None:
    if "error" in claim and error.total > exact(claim["error"]):
        raise CheckError(
            f"{name()} is claimed to within {format_bound(claim['error'])}, but the weights show "
            f"only {format_bound(up(error.total))}",
            tape.suspect[1],
        )
