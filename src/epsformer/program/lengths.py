"""Showing that a function, read at each of several lengths, is one program.

On m tokens a program means this: its tables and matrices are cut to their first m entries, and its
sums and extremes run over m tokens. A pick of a later token is arbitrary, so must not matter.
"""

from collections.abc import Callable, Sequence
from typing import Any

from epsformer.errors import EpsformerError
from epsformer.formula.graph import Graph
from epsformer.numeric.rational import ONE, ZERO
from epsformer.program import lines
from epsformer.program.algebra import RECIPROCAL, constant
from epsformer.program.curve import EXP, Curve
from epsformer.program.elaborate import elaborate
from epsformer.program.form import Form
from epsformer.program.pairs import Pairs
from epsformer.program.steps import OTHER, OWN, POINTWISE, Program, Step
from epsformer.program.storage import to_json

MAX_UNROLLED = 10_000  # steps, for a length at which the two normal forms differ


class _Entries(Pairs):
    """For single entries of x. A softmax of one entry is 1, whichever score it has."""

    def multiply(self, a: Form, b: Form) -> Form:
        for factor, inverse in ((a, b), (b, a)):
            if factor.terms and (found := self.single(inverse)) and found[1].detail == RECIPROCAL:
                scale, unit = self.normalise(factor)
                if unit == found[1].args[0]:
                    return constant(scale * found[0])
        return super().multiply(a, b)

    def curve(self, curve: Curve, a: Form) -> Form:
        if (
            curve == Curve("log")
            and (found := self.single(a))
            and (found[0], found[1].detail) == (1, EXP)
        ):
            return found[1].args[0]
        return constant(ONE) if curve == EXP and a == Form() else super().curve(curve, a)


def one_program(longest: Graph, graphs: Sequence[Graph]) -> Program:
    """The program of ``longest``, elaborated so that it means each of the shorter graphs too."""
    try:
        return _compared(longest, graphs, means=False)
    except _Differs:
        return _compared(longest, graphs, means=True)


class _Differs(EpsformerError):
    pass


def _compared(longest: Graph, graphs: Sequence[Graph], *, means: bool) -> Program:
    program = elaborate(longest, means=means)
    for graph in graphs:
        length, own = graph.tokens, elaborate(graph, means=means)
        if to_json(_cut(program, length), whole=True) == to_json(own, whole=True):
            continue
        work = sum(length ** step.kind.bit_count() for p in (program, own) for step in p.steps)
        algebra = _Entries(1)
        if work > MAX_UNROLLED or _unroll(algebra, program, length) != _unroll(
            algebra, own, length
        ):
            raise _Differs(
                f"the function on {length} token{'s' * (length > 1)} could not be shown to be the "
                f"program that it is on {program.tokens}, so one model cannot serve both. It may "
                "use the number of tokens, as sum(x), len(x) and x[-1] do; use means, extremes or "
                "causal operations, or give one length"
            )
    return program


def _arbitrary(algebra: Pairs, index: int) -> Form:
    return algebra.record("unknown", detail=(ZERO, index))


def _cut(program: Program, length: int) -> Program:
    algebra, forms = Pairs(length), dict[int, Form]()
    for index, step in enumerate(program.steps[: program.live]):
        detail = step.detail[:length] if step.op == "position" else step.detail
        detail = detail.cut(length) if step.op in ("mix", "pattern") else detail
        if step.op == "pick" and detail >= length:
            forms[index] = _arbitrary(algebra, index)
        else:
            forms[index] = algebra.make(step.op, [a.substituted(forms) for a in step.args], detail)
    return algebra.finish([form.substituted(forms) for form in program.outputs])


def _unroll(algebra: Pairs, program: Program, length: int) -> list[Form]:
    """Each output at each token, in terms of the single entries of x."""
    values: dict[tuple[int, int, int], Form] = {}

    def at(form: Form, j: int, i: int) -> Form:
        kinds = {v: program.steps[v].kind for v in form.terms}
        return form.substituted(
            {v: values[v, j * bool(k & OWN), i * bool(k & OTHER)] for v, k in kinds.items()}
        )

    for index, step in enumerate(program.steps[: program.live]):
        for j in range(length if step.kind & OWN else 1):
            for i in range(length if step.kind & OTHER else 1):
                values[index, j, i] = _entry(algebra, step, index, (j, i, length), at)
    return [at(form, j, 0) for form in program.outputs for j in range(length)]


def _entry(
    algebra: Pairs, step: Step, index: int, place: tuple[int, int, int], at: Callable[..., Form]
) -> Form:
    (j, i, length), op, detail = place, step.op, step.detail
    if op in POINTWISE:
        return algebra.make(op, [at(arg, j, i) for arg in step.args], detail)
    match op:
        case "input":
            return algebra.record(op, detail=(j, detail))
        case "position":
            return constant(detail[j])
        case "pattern":
            return constant(detail.values[detail.index[j, i]])
        case "other":
            return at(step.args[0], i, 0)
        case "pick":
            return at(step.args[0], detail, 0) if detail < length else _arbitrary(algebra, index)
    places: Any = ((j, k) if op in ("total", "peak") else (k, 0) for k in range(length))
    line = [at(step.args[0], *where) for where in places]
    if op == "mix":
        return Form.combine((c, line[k]) for k, c in detail.row(j).items() if k < length)
    if op == "sort":
        return lines.sort_line(algebra, line)[j]
    return lines.reduce_line(
        algebra, {"total": detail or "sum", "peak": "max", "top": "max"}.get(op, op), line
    )
