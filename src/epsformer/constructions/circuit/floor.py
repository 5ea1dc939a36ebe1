"""The refusal of a tolerance below the rounding floor, with one that compiles."""

import math
from dataclasses import replace

from epsformer.constructions.circuit.attempt import Attempt
from epsformer.errors import EpsformerError
from epsformer.model.certificate import format_bound
from epsformer.model.data import ModelData
from epsformer.numeric.rational import Q, nearest
from epsformer.program.form import Form
from epsformer.progress import silent

FLOOR_WORK = 2000  # steps compiled in search of the floor; eight units count as one more


def below_floor(attempt: Attempt, reached: float) -> EpsformerError:
    """Bisect the tolerances 1, 2 and 5 times a power of ten for the least that compiles."""
    problem, eps = attempt.problem, attempt.problem.eps
    assert eps is not None

    def rung(index: int) -> float:
        return float(f"{(1, 2, 5)[index % 3]}e{index // 3}")

    cause = _cause(attempt)
    size = max(nearest(span.magnitude) for span in attempt.ranges.outputs)
    low = math.floor(3 * math.log10(eps))
    high = math.ceil(3 * math.log10(max(min(2 * reached, size), eps))) + 1
    floor, guess = None, high - 1
    for _ in range(min(8, FLOOR_WORK // (attempt.program.live + attempt.units // 8 + 1))):
        if not (low < guess < high and math.isfinite(rung(guess))):
            break
        if isinstance(_at(attempt, rung(guess)).compile(rung(guess), silent), ModelData):
            floor, high, guess = rung(guess), guess, guess - 2 if floor is None else low
        else:
            low = guess
        guess = guess if low < guess < high else (low + high) // 2
    advice = "Ask for that, or" if floor else "Raise eps, or"
    advice += ' use dtype="float64"' if problem.dtype == "float32" else " rescale the function"
    if floor is None and not reached < size:
        return EpsformerError(
            f"eps={eps:g} is below the rounding floor of {problem.dtype} for this "
            f"function, or its values or slopes overflow that type. {cause}{advice}"
        )
    figure = f"{floor:g}" if floor else f"about {format_bound(reached, 2)}"
    return EpsformerError(
        f"eps={eps:g} is below the rounding floor of this function in {problem.dtype}, "
        f"which is {figure}. {cause}{advice}"
    )


def _cause(attempt: Attempt) -> str:
    """Follows the largest share of the error back from the outputs, to where it is made."""
    program, found = attempt.program, attempt.findings
    if found is None:
        computed = [k for k, step in enumerate(program.steps[: program.live]) if step.args]
        if not computed:
            return ""
        spans = [[attempt.ranges.results[k], *attempt.ranges.arguments[k]] for k in computed]
        sizes = [max(span.magnitude for span in own) for own in spans]
        return (
            f"The largest values are those in `{program.name(computed[sizes.index(max(sizes))])}`. "
        )
    row = max(range(len(found.outputs)), key=lambda k: found.outputs[k].error.total)
    finding, index = found.outputs[row], None
    forms: tuple[Form, ...] = (program.outputs[row],)
    steepest: tuple[Q, int | None] = (Q(100), None)
    while True:
        shares = [
            (slope * abs(c) * found.steps[v].error.total, v, slope)
            for form, slope in zip(forms, finding.outcome.slopes, strict=False)
            for v, c in form.terms.items()
        ]
        own = finding.outcome.own.total
        if not shares or (largest := max(shares))[0] <= own:
            break
        steepest = max(steepest, (largest[2], index), key=lambda pair: pair[0])
        if not program.steps[largest[1]].args:
            break
        index = largest[1]
        finding, forms = found.steps[index], program.steps[index].args
    if index is None:
        return "It comes from writing the output. "
    source, through = program.name(index), steepest[1] and program.name(steepest[1])
    magnified = f", which `{through}` magnifies" if through and through != source else ""
    return f"Most of it comes from `{source}`{magnified}. "


def _at(attempt: Attempt, eps: float) -> Attempt:
    """Only a long product's program depends on the tolerance."""
    if attempt.style.slack and any(step.op == "prod" for step in attempt.specification.steps):
        style = replace(attempt.style, slack=max(eps / 64, math.ulp(0)))
        return Attempt(attempt.problem, attempt.specification, style)
    return attempt
