"""Checks a circuit against its program, step by step."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from epsformer.check.circuit import folds, heads, kinks
from epsformer.check.circuit.cases import Cases
from epsformer.check.circuit.finishing import finish
from epsformer.check.circuit.machine import Machine, index
from epsformer.check.circuit.spline import spline
from epsformer.check.circuit.tape import Tape
from epsformer.check.circuit.value import Error, Outcome, Value
from epsformer.errors import CheckError
from epsformer.model.certificate import format_bound
from epsformer.model.weights import Weights
from epsformer.numeric.rational import ONE, Q, Span, exact, up
from epsformer.program.curves.cover import precise
from epsformer.program.form import Form
from epsformer.program.ranges import Ranges
from epsformer.program.region import Region
from epsformer.program.steps import Program
from epsformer.progress import Progress, silent


@dataclass(frozen=True)
class Finding:
    """What the weights were shown to keep, for one step or one output."""

    value: Value
    args: Sequence[Value]
    outcome: Outcome
    fault: Q  # the largest miss of a weight beyond its rounding; it is part of the error

    @property
    def error(self) -> Error:
        return self.value.error


@dataclass(frozen=True)
class Findings:
    steps: list[Finding]
    outputs: list[Finding]
    machine: Machine
    notes: tuple[str, ...]  # on where the bounds apply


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
            walk.found.append(walk.step(number, claim))
        outputs = [walk.output(row, claim) for row, claim in enumerate(claims["outputs"])]
    walk.machine.require_all_explained()
    progress("certifying", program.live, program.live)
    return Findings(walk.found, outputs, walk.machine, ranges.notes)


class _Walk:
    def __init__(self, machine: Machine, program: Program, ranges: Ranges) -> None:
        self.machine, self.program, self.ranges = machine, program, ranges
        self.found: list[Finding] = []
        self.cases: dict[int, Cases] = {}
        self.excess: tuple[int, Outcome] | None = None  # the last step to compare

    def step(self, number: int, claim: Any) -> Finding:
        step, truth = self.program.steps[number], self.ranges.results[number]
        tape = Tape(self.machine)
        args = list(map(self._value, step.args, self.ranges.arguments[number]))
        if "constant" in claim:
            level = exact(claim["constant"])
            outcome = Outcome(Form({}, level), Error.of(curves=truth.shifted(-level).magnitude))
        else:
            outcome = self._gadget(tape, number, claim, args)
        value = Value(outcome.form, truth, self._error(number, claim, outcome, args))
        if "move to" in claim:
            moved = kinks.copy(tape, claim["move to"], value)
            own, value = outcome.own + (moved.error - value.error), moved
            outcome = Outcome(value.form, own, outcome.slopes, outcome.either)
        value = Value(value.form, truth, value.error.rounded_up())
        _require_within(claim, value.error, tape, lambda: f"`{self.program.name(number)}`")
        return Finding(value, args, outcome, tape.fault)

    def _error(self, number: int, claim: Any, outcome: Outcome, args: Sequence[Value]) -> Error:
        step = self.program.steps[number]
        if "cuts" in claim and step.op == "curve" and "move to" not in claim:
            cases = Cases.of(self.program, self.ranges, number, claim["cuts"], outcome, args[0])
            self.cases[number] = cases
            return cases.worst
        if "by cases" in claim and step.op == "product" and "constant" not in claim:
            side, curve = claim["by cases"][:2]
            if curve not in self.cases or curve not in step.args[index(side, 2, "factor")].terms:
                raise CheckError("a product is claimed by the cases of no curve in it")
            return outcome.own + self.cases[curve].product(
                number, side, step.args[side].terms[curve], args
            )
        return outcome.error([arg.error for arg in args])

    def output(self, row: int, claim: Any) -> Finding:
        tape = Tape(self.machine)
        value = given = self._value(self.program.outputs[row], self.ranges.outputs[row])
        for copy in claim["copies"]:
            value = (finish if copy.get("finishing") else kinks.copy)(tape, copy, value)
        depth = self.machine.weights.depth
        last = self.machine.atom(index(row, self.machine.weights.width, "row"), 2 * depth)
        stray = tape.mismatch(Form.of(last), value.form)
        error = value.error + Error.of(rounding=tape.charge(stray, max(last[1] // 2, 0)))
        _require_within(claim, error, tape, lambda: f"output {row}")
        outcome = Outcome(Form.of(last), error - given.error, (ONE,))
        return Finding(Value(outcome.form, value.truth, error), [given], outcome, tape.fault)

    def _value(self, form: Form, truth: Span) -> Value:
        parts = [(c, self.found[v].value) for v, c in form.terms.items()]
        error = sum((value.error.scaled(c) for c, value in parts), Error())
        return Value(Form.combine(((c, v.form) for c, v in parts), form.constant), truth, error)

    def _gadget(self, tape: Tape, number: int, claim: Any, args: Sequence[Value]) -> Outcome:
        step = self.program.steps[number]
        match step.op:
            case "input":
                return Outcome(Form.of((step.detail, -1)), Error())
            case "position":
                row = index(claim["row"], self.machine.weights.width, "row")
                if row < self.machine.region.lo.shape[1]:
                    raise CheckError("a position is claimed in an input row", 0)
                pairs = zip(self.machine.weights.pos[:, row], step.detail, strict=True)
                miss = max(abs(exact(held) - wanted) for held, wanted in pairs)
                tape.compare(miss, self.ranges.results[number].magnitude)
                return Outcome(Form.of((row, -1)), Error.of(rounding=tape.charge(miss, 0)))
            case "sum":
                return Outcome(args[0].form, Error(), (ONE,))
            case "abs":
                return kinks.absolute(tape, claim, *args)
            case "max" | "min":
                if not (self.excess and self.excess[0] == number - 1 and self.program.twin(number)):
                    self.excess = number, kinks.excess(tape, claim, *args)
                return kinks.extreme(step.op, args[0], args[1], self.excess[1])
            case "select":
                return kinks.select(tape, claim, *args)
            case "square":
                return folds.add_square(tape, claim, args, [ONE])
            case "product":
                return folds.add_product(tape, claim, *args)
            case "curve":
                return spline(tape, claim, step.detail, args[0], self.ranges.supports[number])
            case "mean":
                return heads.mean(tape, claim, *args)
            case "top" | "pick":
                return heads.sharp(tape, claim, args[0], args[1] if step.op == "pick" else None)
            case "attend":
                return heads.attend(tape, claim, step.detail, *args)
            case "ranked":
                return heads.ranked(tape, claim, *args)
        raise CheckError(f"no gadget computes a step of kind {step.op!r}")


def _require_within(claim: Any, error: Error, tape: Tape, name: Callable[[], str]) -> None:
    if "error" in claim and error.total > exact(claim["error"]):
        raise CheckError(
            f"{name()} is claimed to within {format_bound(claim['error'])}, but the weights show "
            f"only {format_bound(up(error.total))}",
            tape.suspect[1],
        )
