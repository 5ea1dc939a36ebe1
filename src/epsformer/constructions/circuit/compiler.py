"""Builds a circuit, tightening the budget until the checker's bound meets the tolerance."""

import math
from contextlib import suppress
from dataclasses import replace

import numpy as np

from epsformer.check.circuit import Findings, examine
from epsformer.check.circuit.rounding import Arithmetic
from epsformer.constructions.circuit.budget import allot
from epsformer.constructions.circuit.layout import Layout
from epsformer.constructions.circuit.schedule import Claim
from epsformer.constructions.size import MAX_BYTES, MAX_DEPTH, sized
from epsformer.errors import EpsformerError
from epsformer.model.certificate import format_bound
from epsformer.model.data import ModelData
from epsformer.model.plan import Plan
from epsformer.numeric.rational import Q, nearest, up
from epsformer.problem import Problem
from epsformer.program.lower import lower
from epsformer.program.ranges import find_ranges
from epsformer.program.region import Region
from epsformer.progress import Progress, silent

BUDGETS = (0.95, 0.4, 0.1)  # of the tolerance, for approximation; rounding takes the rest
SLACK = Q(129, 128)  # claimed over derived, for a checker whose Arb rounds another way
FLOOR_WORK = 3000  # steps compiled in search of the floor
CLAIM_BYTES = 130  # in the file, for each block


def build(problem: Problem, progress: Progress = silent) -> ModelData:
    assert problem.eps is not None
    circuit = _Circuit(problem, problem.eps)
    outcome = circuit.compile(progress)
    inexact = any(step.op == "unknown" for step in circuit.program.steps)
    if not isinstance(outcome, ModelData) and inexact and problem.positions:
        with suppress(EpsformerError):  # too many tokens for that: the first floor stands
            by_token = _Circuit(problem, problem.eps, by_token=True)
            circuit, outcome = by_token, by_token.compile(progress)
    if isinstance(outcome, ModelData):
        return outcome
    raise _below_floor(circuit, outcome)


def plan(problem: Problem) -> Plan:
    """The size of the first attempt, which is the last unless eps is near the rounding floor."""
    assert problem.eps is not None
    circuit = _Circuit(problem, problem.eps)
    try:
        return circuit.size(circuit.layout(BUDGETS[0], silent))
    except ArithmeticError:
        raise _below_floor(circuit, math.inf) from None


class _Circuit:
    """``by_token`` multiplies over the tokens one by one: with positions, but more accurately."""

    def __init__(self, problem: Problem, eps: float, *, by_token: bool = False) -> None:
        assert problem.graph is not None
        self.problem, self.eps = problem, eps
        self.slack = 0.0 if by_token else max(eps / 64, math.ulp(0))
        self.region = Region(problem.lo, problem.hi, problem.condition).with_roundings(
            problem.dtype
        )
        try:
            self.program = lower(problem.graph, self.region, self.slack)
            self.ranges = find_ranges(self.program, self.region)
        except OverflowError:
            raise EpsformerError("a factor in the function overflows float64; rescale it") from None
        for index, step in enumerate(self.program.steps[: self.program.live]):
            if step.op == "position" and not problem.positions:
                raise EpsformerError(
                    f"positions=False, but a circuit computes `{self.program.name(index)}` one "
                    "token at a time, and finds each by its position. Leave positions=None, or "
                    'use method="compact"'
                )

    @np.errstate(all="raise", under="ignore")
    def layout(self, budget: float, progress: Progress) -> Layout:
        """Raises ArithmeticError if floats cannot hold the circuit."""
        dtype = self.problem.dtype
        shares = allot(self.program, self.ranges, budget * self.eps, dtype, progress)
        return Layout(self.program, self.region, self.ranges, shares, dtype, self.eps)

    def size(self, layout: Layout) -> Plan:
        schedule, dtype = layout.schedule, self.problem.dtype
        return sized(
            self.problem,
            depth=schedule.depth,
            width=schedule.width,
            attention=schedule.attention,
            bits=Arithmetic(dtype).bits,
            weight_bytes=np.dtype(dtype).itemsize,
            extra_bytes=CLAIM_BYTES * schedule.depth,
        )

    def compile(self, progress: Progress) -> ModelData | float:
        """The model, or else the least bound reached."""
        least = math.inf
        with suppress(ArithmeticError):  # floats cannot hold the circuit
            for budget in BUDGETS:
                data = self._certified(self.layout(budget, progress), progress)
                if data.certificate.bound <= self.eps:
                    return data
                least = min(least, data.certificate.bound)
                if data.certificate.terms["rounding"] > self.eps:
                    break
        return least

    def _certified(self, layout: Layout, progress: Progress) -> ModelData:
        if not (size := self.size(layout)).fits:
            raise EpsformerError(
                f"this circuit would have {size.depth:,} blocks of width {size.width:,} and take "
                f"{size.bytes:,} bytes; the limit is {MAX_DEPTH['circuit']:,} blocks and "
                f"{MAX_BYTES:,} bytes. Use fewer tokens or terms, or a larger eps"
            )
        weights = layout.schedule.weights()
        claims = {"slack": self.slack, "steps": layout.steps, "outputs": layout.outputs}
        found = examine(weights, claims, self.program, self.region, self.ranges, progress)
        return ModelData(
            problem=replace(self.problem, positions=bool(weights.pos.any())),
            weights=weights,
            certificate=found.certificate(self.problem, SLACK),
            stages=layout.schedule.stages(),
            labels=tuple(layout.schedule.labels),
            claims=claims | _with_errors(layout, found),
        )


def _with_errors(layout: Layout, found: Findings) -> dict[str, list[Claim]]:
    pairs = {"steps": (layout.steps, found.steps), "outputs": (layout.outputs, found.outputs)}
    return {
        key: [claim | {"error": up(e.total * SLACK)} for claim, e in zip(*pair, strict=True)]
        for key, pair in pairs.items()
    }


def _below_floor(circuit: _Circuit, reached: float) -> EpsformerError:
    """Bisect the tolerances 1, 2 and 5 times a power of ten for the least that compiles."""
    problem = circuit.problem

    def rung(index: int) -> float:
        return float(f"{(1, 2, 5)[index % 3]}e{index // 3}")

    size = max(nearest(span.magnitude) for span in circuit.ranges.outputs)
    low = math.floor(3 * math.log10(circuit.eps))
    high = math.ceil(3 * math.log10(max(min(2 * reached, size), circuit.eps))) + 1
    floor, guess = None, high - 1
    for _ in range(min(10, FLOOR_WORK // (circuit.program.live + 1))):
        if not (low < guess < high and math.isfinite(rung(guess))):
            break
        attempt = _Circuit(problem, rung(guess), by_token=circuit.slack == 0)
        if isinstance(attempt.compile(silent), ModelData):
            floor, high, guess = rung(guess), guess, guess - 2 if floor is None else low
        else:
            low = guess
        guess = guess if low < guess < high else (low + high) // 2
    advice = "Ask for that, or" if floor else "Raise eps, or"
    advice += ' use dtype="float64"' if problem.dtype == "float32" else " rescale the function"
    if floor is None and not reached < size:
        return EpsformerError(
            f"eps={circuit.eps:g} is below the rounding floor of {problem.dtype} for this "
            f"function, or its values or slopes overflow that type. {advice}"
        )
    figure = f"{floor:g}" if floor else f"about {format_bound(reached, 2)}"
    return EpsformerError(
        f"eps={circuit.eps:g} is below the rounding floor of this function in {problem.dtype}, "
        f"which is {figure}. {advice}"
    )
