"""Passes choose which rules to call. They are not trusted, and may change freely.

Each takes a `Rewriter` and the `Style` of the circuit. Their order here is their order of work.
"""

from epsformer.constructions.circuit.passes import curves, cusps, pointwise, tokens
from epsformer.constructions.circuit.passes.rewriter import Rewriter, Style
from epsformer.errors import InternalError
from epsformer.program.region import Region
from epsformer.program.rewrite import UNBUILT, Inapplicable
from epsformer.program.rules import replay
from epsformer.program.steps import Program
from epsformer.program.storage import to_json

__all__ = ["PASSES", "Rewriter", "Style", "optimise"]

PASSES = [
    tokens.whole_prefix,
    curves.early,
    pointwise.branches,
    tokens.attention,
    tokens.pairs,
    tokens.means,
    tokens.sorting,
    tokens.linear_maps,
    pointwise.powers,
    pointwise.softmax,
    curves.late,
    tokens.products,
    cusps.cut,
    tokens.causal_picks,
    tokens.many_picks,
    pointwise.positions,
    pointwise.long_sums,
]


def optimise(program: Program, region: Region, style: Style) -> Rewriter:
    """Its ``program`` has a gadget for each step, and its ``log`` the calls that lead there."""
    rewriter = Rewriter(program, region)
    for run in PASSES:
        run(rewriter, style)
    try:  # the checker is given what the rules make of the log, whatever a pass has done
        program = replay(program, region, rewriter.log)
    except Inapplicable as condition:
        raise InternalError(
            f"a pass logged a call for which it is false that {condition}"
        ) from None
    if to_json(program) != to_json(rewriter.program):
        raise InternalError("a pass changed the program other than by its logged rules")
    rewriter.program = program
    for index, step in enumerate(program.steps[: program.needed]):
        if step.op in UNBUILT:
            raise InternalError(f"no pass removed the {step.op} step of `{program.name(index)}`")
    return rewriter
