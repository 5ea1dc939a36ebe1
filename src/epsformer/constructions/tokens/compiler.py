"""Builds a token model in the smallest style that the checker accepts."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from epsformer.check.tokens import derive, tripwire
from epsformer.check.tokens.parts import TooMuchWork
from epsformer.constructions.circuit.rows import Assembly
from epsformer.constructions.circuit.scheduling import schedule
from epsformer.constructions.tokens.codes import STYLES, Array, Style, code, power_above
from epsformer.constructions.tokens.heads import Emit, head
from epsformer.constructions.tokens.layout import Layout, Wanted
from epsformer.constructions.tokens.tables import table
from epsformer.constructions.tokens.units import linear
from epsformer.errors import CheckError, EpsformerError, InternalError
from epsformer.model.certificate import Certificate, format_bound
from epsformer.model.data import ModelData
from epsformer.model.plan import Plan
from epsformer.problem import Problem
from epsformer.problem.architecture import WIDE_UNITS
from epsformer.program.tokens import TokenProgram
from epsformer.program.tokens.details import HEADS
from epsformer.program.tokens.limits import MAX_VOCABULARY, TooLarge, check_size
from epsformer.program.tokens.sets import TOKENS
from epsformer.program.tokens.values import identity

MAX_PARAMETERS = 2**26
_LOGIT_GAP = 16  # by which the right label wins
_UNCHECKED = Certificate(
    bound=np.inf, norm="sup", basis="sampled", arithmetic="", terms={}, region=""
)


def build(problem: Problem) -> ModelData:
    """The model and its certificate, or a refusal."""
    fault, best, excused = "", np.inf, problem.dtype == "float32"
    for data, excuse in drafts(problem):
        excused |= excuse
        if data is None:
            continue
        try:
            certificate = derive(data)
        except TooMuchWork as error:
            raise EpsformerError(f"this program is too large to check: {error}") from None
        except CheckError as error:
            fault = str(error)
            continue
        if problem.eps is None or certificate.bound <= problem.eps:
            tripwire(data, certificate.bound)
            return replace(data, certificate=certificate)
        best = min(best, certificate.bound)
    advice = ""
    if problem.dtype == "float32":
        build(replace(problem, dtype="float64"))
        advice = '; dtype="float64" works'
    if best < np.inf:
        raise EpsformerError(
            f"in {problem.dtype}, this program is certified only for eps={format_bound(best)} "
            f"or more{advice}"
        )
    if not excused:
        raise InternalError(f"the checker rejects every model of this program: {fault}")
    raise EpsformerError(f"{problem.dtype} has too few bits for this program ({fault}){advice}")


def plan(problem: Problem) -> Plan:
    """The size of the model that `build` makes."""
    data = build(problem)
    weights = data.weights
    return Plan(
        method="tokens",
        depth=weights.depth,
        width=weights.width,
        bytes=sum(array.nbytes for array in weights.tensors().values()),
        bits=data.certificate.bits,
        architecture=weights.architecture,
    )


def drafts(problem: Problem) -> Iterator[tuple[ModelData | None, bool]]:
    """An unchecked model in each style that fits, and whether it has cause to be short of bits."""
    for style in STYLES:
        try:
            yield _draft(problem, style)
        except EpsformerError:
            if style == STYLES[0]:
                raise
            yield None, True


def _draft(problem: Problem, style: Style) -> tuple[ModelData, bool]:
    program = problem.token_program
    assert program is not None
    sets, units = program.sets, problem.architecture.units or WIDE_UNITS
    layout = Layout(sets, style, problem.dtype, units)
    factors, outputs = _read_out(layout, program)
    steps = (step for step in reversed(range(len(sets.steps))) if layout.is_needed(step))
    for emit in reversed([_gadget(layout, step) for step in steps]):
        emit()
    packed = schedule(layout.netlist, problem.architecture)
    sizes = packed.architecture
    assert sizes.heads and sizes.head_size and sizes.units
    vectors = 2 * packed.depth * sizes.units + 4 * packed.attention * sizes.heads * sizes.head_size
    parameters = packed.width * (vectors + program.start + program.tokens + program.outputs)
    if parameters > MAX_PARAMETERS:
        raise TooLarge(
            f"this program needs {parameters:,} parameters, and the limit is {MAX_PARAMETERS:,}"
        )
    assembly = Assembly(packed)
    embed, reads = (
        np.zeros((program.start + 1, packed.width)),
        np.zeros((factors.shape[1], packed.width)),
    )
    for row, values in layout.embedding.items():
        embed[:, assembly.rows[row]] = values
    for read, form in zip(reads, outputs(), strict=True):
        read[[assembly.rows[row] for row in form]] = list(form.values())
    weights = assembly.weights(problem.dtype, causal=program.causal)
    with np.errstate(over="ignore"):
        embed, unembed = embed.astype(problem.dtype), (factors @ reads).astype(problem.dtype)
    data = ModelData(
        problem=problem,
        weights=replace(weights, embed=embed, unembed=unembed),
        certificate=_UNCHECKED,
        stages=assembly.stages(),
        labels=assembly.labels(),
        claims=assembly.resolved(layout.claims),
    )
    return data, layout.finest < 1e-7 or np.abs(unembed).max() > 1e12


def _read_out(layout: Layout, program: TokenProgram) -> tuple[Array, Wanted]:
    """The logits are these factors times these features: a label's code times the value's."""
    if program.numerical:
        return np.ones((1, 1)), layout.want_number(program.output)
    values = program.sets.values(program.output)
    if layout.style.radix is None:
        check_size(repr(program.name), "values", len(values), MAX_VOCABULARY // 2)
    points = code(len(values), layout.style)
    places = {identity(label): place for place, label in enumerate(program.labels)}
    factors = np.zeros((program.outputs, points.rows.shape[1]))
    factors[[places[identity(value)] for value in values]] = points.rows
    return factors * power_above(_LOGIT_GAP / points.margin), layout.want(
        program.output, points.rows
    )


def _gadget(layout: Layout, step: int) -> Emit:
    op = layout.sets.op(step)
    if op in HEADS:
        return head(layout, step)
    return {"table": table, "linear": linear}.get(op, _input)(layout, step)


def _input(layout: Layout, step: int) -> Emit:
    """The embedding holds the tokens' features, and the positional encoding the indices'."""
    columns = layout.basis(step).T

    def emit() -> None:
        each = zip(columns, layout.labels(step, len(columns)), strict=True)
        layout.forms[step] = [
            layout.embedded(np.r_[column, 0], label)
            if step == TOKENS
            else {layout.netlist.given(np.r_[0, column], label): 1.0}
            for column, label in each
        ]

    return emit
