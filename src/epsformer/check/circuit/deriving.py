"""From a circuit's function and claims to its program, its findings and its certificate."""

from typing import Any

from epsformer.check import format1
from epsformer.check.circuit.claims import typed
from epsformer.check.circuit.heads import EXP_ASSUMPTION
from epsformer.check.circuit.rounding import Arithmetic
from epsformer.check.circuit.value import CAUSES
from epsformer.check.circuit.walk import Findings, examine
from epsformer.errors import CheckError
from epsformer.model.certificate import Certificate
from epsformer.model.data import ModelData
from epsformer.numeric.rational import ONE, Q, up
from epsformer.problem import Problem
from epsformer.program import listing as words
from epsformer.program.elaborate import elaborate
from epsformer.program.lengths import one_program
from epsformer.program.ranges import find_ranges
from epsformer.program.region import Region
from epsformer.program.rewrite import UNBUILT, Inapplicable
from epsformer.program.rules import replay
from epsformer.program.steps import Program
from epsformer.program.storage import to_json


def region_of(problem: Problem) -> Region:
    region = Region(problem.lo, problem.hi, problem.condition, varying=bool(problem.shorter))
    return region.with_roundings(problem.dtype)


def specification(problem: Problem) -> Program:
    """The function as a program, which is shown to mean it at every length."""
    assert problem.graph is not None
    if len(problem.shorter_graphs) != len(problem.shorter) or (problem.shorter and problem.where):
        raise CheckError("a range of lengths needs the function at each, and no condition")
    if problem.shorter:
        return one_program(problem.graph, problem.shorter_graphs)
    return elaborate(problem.graph, problem.condition)


def program_of(data: ModelData) -> tuple[Program, Any]:
    """The program that the model's rules make of its function, and the claims about its steps."""
    problem, claims = data.problem, typed(data.claims)
    if problem.graph is None:
        raise CheckError("a circuit needs its function")
    if data.format == 1:
        program = format1.lower(problem.graph, region_of(problem), claims["slack"])
        return program, typed(format1.upgraded(claims))
    foreign = "the model was not built from the operations of this function"
    try:
        program = replay(specification(problem), region_of(problem), claims["log"])
    except Inapplicable as condition:
        raise CheckError(f"{foreign}: it does not hold that {condition}") from None
    if any(step.op in UNBUILT for step in program.steps[: program.needed]):
        raise CheckError(foreign)
    return program, claims


def inspect(data: ModelData) -> tuple[Program, Findings]:
    """The program, and what the weights are shown to keep of each of its steps."""
    problem, weights = data.problem, data.weights
    if weights.pos.dtype.name != problem.dtype or weights.tokens != problem.tokens:
        raise CheckError("a circuit needs weights of its stated type and length")
    if weights.pos.any() and not problem.positions:
        raise CheckError("the model is stated to use no positions, but its encoding is not zero", 0)
    if weights.causal != problem.causal:
        raise CheckError("the model's mask is not the stated one")
    (program, claims), region = program_of(data), region_of(problem)
    found = examine(weights, claims, program, region, find_ranges(program, region))
    if "program" in claims and claims["program"] != to_json(program):
        raise CheckError("the stored program is not the one that the rules make of the function")
    return program, found


def derive(data: ModelData) -> Certificate:
    """The certificate that the weights support, if they support every claim."""
    return certificate(data.problem, inspect(data)[1])


def listing(data: ModelData) -> list[str]:
    """The model's program in words, as its rules make it of its function."""
    return words.listing(program_of(data)[0])


def certificate(problem: Problem, found: Findings, slack: Q = ONE) -> Certificate:
    """The worst output's error, times ``slack``."""
    worst = max((output.error for output in found.outputs), key=lambda error: error.total)
    worst = worst.scaled(slack).rounded_up()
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
        notes=(EXP_ASSUMPTION, *found.notes),
    )
