"""One way to build a circuit, from its passes to the checker's verdict."""

import copy
import math
from dataclasses import replace
from typing import Any

import numpy as np

from epsformer.check.circuit import Findings, examine
from epsformer.check.circuit.deriving import certificate, region_of
from epsformer.check.circuit.rounding import OutOfRangeError
from epsformer.constructions.circuit import refusals
from epsformer.constructions.circuit.audit import audit
from epsformer.constructions.circuit.budget import Share, allot
from epsformer.constructions.circuit.gadgets.kit import BeyondFloats, Kit
from epsformer.constructions.circuit.layout import Layout
from epsformer.constructions.circuit.netlist import Netlist
from epsformer.constructions.circuit.passes import Style, optimise
from epsformer.constructions.circuit.rows import Assembly
from epsformer.constructions.circuit.scheduling import Schedule, schedule
from epsformer.constructions.size import sized
from epsformer.errors import CheckError, EpsformerError, InternalError
from epsformer.model.data import ModelData
from epsformer.model.plan import Plan
from epsformer.model.weights import shapes
from epsformer.numeric.rational import Q, up
from epsformer.problem import Problem
from epsformer.program.ranges import find_ranges
from epsformer.program.steps import Program
from epsformer.program.storage import to_json
from epsformer.progress import Progress

BUDGETS = (0.95, 0.4, 0.1)  # of the tolerance, for approximation; rounding takes the rest
SLACK = Q(129, 128)  # claimed over derived, for a checker whose Arb rounds another way
CLAIM_BYTES, UNIT_BYTES = 220, 5  # in the file, for each step and for each unit


class Attempt:
    """``specification`` is the function as a program, before any rule."""

    def __init__(self, problem: Problem, specification: Program, style: Style) -> None:
        self.problem, self.specification, self.style = problem, specification, style
        self.region = region_of(problem)
        self.findings: Findings | None = None  # of the last model that was built
        self.units = 0  # of that model
        try:
            rewriter = optimise(specification, self.region, style)
            self.program, self.log = rewriter.program, rewriter.log
            if problem.causal:
                refusals.require_causal(self.program)
            self.ranges = find_ranges(self.program, self.region)
        except OverflowError:
            raise EpsformerError("a factor in the function overflows float64; rescale it") from None

    def restyled(self, style: Style) -> "Attempt":
        """The same program, for gadgets in another style."""
        twin = copy.copy(self)
        twin.style = style
        return twin

    def compile(self, eps: float, progress: Progress) -> ModelData | float:
        """The model, or else the least bound reached."""
        least = math.inf
        for budget in BUDGETS:
            try:
                data = self._certified(eps, budget, progress)
            except (BeyondFloats, OutOfRangeError):
                break
            if data.certificate.bound <= eps:
                return data
            least = min(least, data.certificate.bound)
            if data.certificate.terms["rounding"] > eps or least > 16 * eps:
                break
        return least

    def plan(self, eps: float, progress: Progress) -> Plan:
        """Raises BeyondFloats if floats cannot hold the circuit."""
        return self._size(self._scheduled(eps, BUDGETS[0], progress)[2])

    def _scheduled(
        self, eps: float, budget: float, progress: Progress
    ) -> tuple[list[Share], Layout, Schedule]:
        problem, program, style = self.problem, self.program, self.style
        netlist = Netlist(problem.tokens, max(problem.features, problem.outputs))
        kit = Kit(netlist, problem.dtype, problem.causal, style.careful)
        spare = min(problem.outputs, style.units // 8)  # for the outputs, in the last block
        room = min(style.room or style.units, style.units - spare)
        try:
            with np.errstate(over="raise", under="ignore"):
                shares = allot(program, self.ranges, budget * eps, problem.dtype, room, progress)
                layout = Layout(program, self.region, self.ranges, shares, kit, style.units, eps)
        except (OverflowError, FloatingPointError) as error:
            raise BeyondFloats("a weight overflows") from error
        if layout.positional is not None and not problem.positions:
            raise refusals.needs_positions(program, layout.positional)
        return shares, layout, schedule(netlist, problem.architecture)

    def _size(self, packed: Schedule) -> Plan:
        sizes, size = packed.architecture, np.dtype(self.problem.dtype).itemsize
        lengths = self.problem.tokens, packed.width, packed.depth, packed.attention
        assert sizes.heads and sizes.head_size and sizes.units
        own, narrow = shapes(*lengths, sizes.heads * sizes.head_size, sizes.units), shapes(*lengths)
        extra = size * sum(math.prod(own[name]) - math.prod(narrow[name]) for name in own)
        extra += CLAIM_BYTES * self.program.live + UNIT_BYTES * sum(b.units for b in packed.blocks)
        plan = sized(
            self.problem,
            depth=packed.depth,
            width=packed.width,
            attention=packed.attention,
            bits=self.style.bits,
            weight_bytes=size,
            extra_bytes=extra + 130 * packed.depth,
        )
        return replace(plan, architecture=sizes)

    def _certified(self, eps: float, budget: float, progress: Progress) -> ModelData:
        problem, (shares, layout, packed) = self.problem, self._scheduled(eps, budget, progress)
        refusals.require_fit(self._size(packed))
        assembly = Assembly(packed)
        weights = assembly.weights(problem.dtype, causal=problem.causal)
        if not all(np.isfinite(tensor).all() for tensor in weights.tensors().values()):
            raise BeyondFloats(f"a weight exceeds the largest {problem.dtype}")
        claims = assembly.resolved({"steps": layout.steps, "outputs": layout.outputs})
        try:
            found = examine(weights, claims, self.program, self.region, self.ranges, progress)
        except OutOfRangeError:
            raise
        except OverflowError as error:
            raise BeyondFloats("an error overflows") from error
        except CheckError as error:
            raise InternalError(f"the checker rejects block {error.block}: {error}") from error
        audit(self.program, shares, found)
        self.findings, self.units = found, sum(draft.units for draft in packed.blocks)
        return ModelData(
            problem=replace(problem, positions=bool(weights.pos.any())),
            weights=weights,
            certificate=certificate(problem, found, SLACK),
            stages=assembly.stages(),
            labels=assembly.labels(),
            claims={"program": to_json(self.program), "log": self.log}
            | _with_errors(claims, found),
        )


def _with_errors(claims: dict[str, Any], found: Findings) -> dict[str, Any]:
    return {
        key: [
            claim | {"error": up(f.error.total * SLACK)}
            for claim, f in zip(claims[key], findings, strict=True)
        ]
        for key, findings in (("steps", found.steps), ("outputs", found.outputs))
    }
