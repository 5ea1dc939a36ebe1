"""Builds a circuit in the first style whose bound meets the tolerance."""

import math
from collections.abc import Iterator
from dataclasses import replace

from epsformer.check.circuit.deriving import specification
from epsformer.check.circuit.probing import tripwire
from epsformer.check.circuit.rounding import Arithmetic
from epsformer.constructions.circuit.attempt import Attempt
from epsformer.constructions.circuit.floor import below_floor
from epsformer.constructions.circuit.gadgets.kit import BeyondFloats
from epsformer.constructions.circuit.passes import Style
from epsformer.errors import EpsformerError
from epsformer.model.data import ModelData
from epsformer.model.plan import Plan
from epsformer.problem import Problem
from epsformer.problem.architecture import WIDE_HEADS, WIDE_UNITS
from epsformer.problem.limits import MAX_HEAD_SIZE
from epsformer.program.recorder import TooLarge
from epsformer.progress import Progress, silent

FEW_TOKENS = 32  # up to this many, picks are worth trying when heads fall short


def build(problem: Problem, progress: Progress = silent) -> ModelData:
    assert problem.eps is not None
    best: tuple[float, Attempt] | None = None
    refusal: EpsformerError | None = None
    for attempt in _attempts(problem):
        if (
            best
            and attempt.log is best[1].log
            and attempt.style.room == 32
            and best[0] > 1e3 * problem.eps
        ):
            continue  # only the least rounding has a chance
        try:
            outcome = attempt.compile(problem.eps, progress)
        except EpsformerError as error:  # another style may be smaller
            refusal = refusal or error
            continue
        if isinstance(outcome, ModelData):
            tripwire(outcome, outcome.certificate.bound)
            return outcome
        best = (outcome, attempt) if best is None or outcome < best[0] else best
    raise below_floor(best[1], best[0]) if best else refusal or AssertionError()


def plan(problem: Problem) -> Plan:
    """The size of the first attempt, which is the last unless eps is near the rounding floor."""
    assert problem.eps is not None
    attempt = next(_attempts(problem))
    try:
        return attempt.plan(problem.eps, silent)
    except BeyondFloats:
        raise below_floor(attempt, math.inf) from None


def _attempts(problem: Problem) -> Iterator[Attempt]:
    """Each style in turn: the shallowest first, and then those that round less."""
    assert problem.eps is not None
    sizes, program = problem.architecture, specification(problem)
    style = Style(
        heads=sizes.heads or WIDE_HEADS,
        head_size=sizes.head_size or MAX_HEAD_SIZE,
        units=sizes.units or WIDE_UNITS,
        causal=problem.causal,
        bits=Arithmetic(problem.dtype).bits,
        slack=max(problem.eps / 64, math.ulp(0)),
    )
    ops, few = {step.op for step in program.steps}, problem.tokens <= FEW_TOKENS
    plain = replace(style, expands=False, attends=not (few and problem.positions))
    try:
        first = Attempt(problem, program, style)
    except EpsformerError as refusal:  # ranges are tighter token by token, and for whole products
        moving = ops & {"total", "mix", "sort", "pick"} or ("mean" in ops and style.units > 4)
        if not moving or isinstance(refusal, TooLarge):
            raise
        try:
            first = Attempt(problem, program, style := plain)
        except EpsformerError:
            raise refusal from None
    yield first
    for room in (32, 4) if style.units > 32 else (4,):
        yield first.restyled(replace(style, careful=True, room=room))
    inexact = "prod" in ops and any(step.op == "unknown" for step in first.program.steps)
    slack = 0.0 if inexact and problem.positions else style.slack
    try:
        last = Attempt(problem, program, replace(plain, careful=True, room=4, slack=slack))
    except EpsformerError:  # too many tokens for that: the first floor stands
        return
    if last.log != first.log:
        yield last
