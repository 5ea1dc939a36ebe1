"""A problem in words, for display."""

import numpy as np

from epsformer.formula.render import formula
from epsformer.problem.architecture import Architecture
from epsformer.problem.problem import Problem
from epsformer.text import counted


def function_text(problem: Problem) -> str:
    """The formula as typed or as traced; for a table or a black box, what it is."""
    if problem.formula is not None:
        return problem.formula
    if problem.graph is not None:
        length = f"  # as traced on {problem.tokens:,} tokens" if problem.shorter else ""
        return formula(problem.graph) + length
    if problem.token_program is not None:
        return f"{problem.token_program.name} (a token program)"
    if problem.table is not None:
        kind = f"a table of {counted(len(problem.table.inputs), 'row')}"
    else:
        kind = "a black box"
    return kind if problem.name is None else f"{problem.name} ({kind})"


def lengths_text(lengths: range) -> str:
    """
    >>> lengths_text(range(8, 9)), lengths_text(range(1, 65)), lengths_text(range(2, 9, 2))
    ('8', '1..64', '2..8 in steps of 2')
    """
    if len(lengths) == 1:
        return str(lengths[0])
    return f"{lengths[0]}..{lengths[-1]}" + f" in steps of {lengths.step}" * (lengths.step > 1)


def architecture_text(sizes: Architecture) -> str:
    """
    >>> architecture_text(Architecture(2, 1, 4))
    '2 heads of size 1, 4 units a block'
    """
    heads, units = counted(sizes.heads or 0, "head"), counted(sizes.units or 0, "unit")
    return f"{heads} of size {sizes.head_size}, {units} a block"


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
