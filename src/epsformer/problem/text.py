"""A problem in words, for display."""

import numpy as np

from epsformer.formula.render import formula
from epsformer.problem.problem import Problem
from epsformer.text import counted


def function_text(problem: Problem) -> str:
    """The formula as typed or as traced; for a table or a black box, what it is."""
    if problem.formula is not None:
        return problem.formula
    if problem.graph is not None:
        return formula(problem.graph)
    if problem.table is not None:
        kind = f"a table of {counted(len(problem.table.inputs), 'row')}"
    else:
        kind = "a black box"
    return kind if problem.name is None else f"{problem.name} ({kind})"


def box_text(problem: Problem) -> str:
    """The box of the domain, exactly, and as briefly as its repetitions allow."""
    sides = np.stack([problem.lo, problem.hi], axis=-1)
    if (sides == sides[0, 0]).all():
        text = str(sides[0, 0].tolist())
    elif (sides == sides[0]).all():
        text = f"by feature: {str(sides[0].tolist())[1:-1]}"
    else:
        text = f"by token and feature: {str(sides.tolist())[1:-1]}"
    return text.replace(".0,", ",").replace(".0]", "]")
