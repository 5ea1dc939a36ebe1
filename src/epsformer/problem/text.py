"""A problem in words, for display."""

from epsformer.formula.render import formula
from epsformer.problem.problem import Problem


def function_text(problem: Problem) -> str:
    """The formula as typed or as traced; for a table or a black box, what it is."""
    if problem.formula is not None:
        return problem.formula
    if problem.graph is not None:
        return formula(problem.graph)
    if problem.table is not None:
        rows = len(problem.table.inputs)
        kind = f"a table of {rows:,} row{'s' if rows > 1 else ''}"
    else:
        kind = "a black box"
    return kind if problem.name is None else f"{problem.name} ({kind})"
