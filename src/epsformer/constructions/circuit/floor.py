"""The refusal of a tolerance below the rounding floor, with one that compiles."""

import math
from dataclasses import replace

from epsformer.constructions.circuit.attempt import Attempt
from epsformer.errors import EpsformerError
from epsformer.model.certificate import format_bound
from epsformer.model.data import ModelData
from epsformer.numeric.rational import nearest
from epsformer.progress import silent

FLOOR_WORK = 3000  # steps compiled in search of the floor


def below_floor(attempt: Attempt, reached: float) -> EpsformerError:
    """Bisect the tolerances 1, 2 and 5 times a power of ten for the least that compiles."""
    problem, eps = attempt.problem, attempt.problem.eps
    assert eps is not None

    def rung(index: int) -> float:
        return float(f"{(1, 2, 5)[index % 3]}e{index // 3}")

    size = max(nearest(span.magnitude) for span in attempt.ranges.outputs)
    low = math.floor(3 * math.log10(eps))
    high = math.ceil(3 * math.log10(max(min(2 * reached, size), eps))) + 1
    floor, guess = None, high - 1
    for _ in range(min(10, FLOOR_WORK // (attempt.program.live + 1))):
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
            f"function, or its values or slopes overflow that type. {advice}"
        )
    figure = f"{floor:g}" if floor else f"about {format_bound(reached, 2)}"
    return EpsformerError(
        f"eps={eps:g} is below the rounding floor of this function in {problem.dtype}, "
        f"which is {figure}. {advice}"
    )


def _at(attempt: Attempt, eps: float) -> Attempt:
    """Only a long product's program depends on the tolerance."""
    if attempt.style.slack and any(step.op == "prod" for step in attempt.specification.steps):
        style = replace(attempt.style, slack=max(eps / 64, math.ulp(0)))
        return Attempt(attempt.problem, attempt.specification, style)
    return attempt
