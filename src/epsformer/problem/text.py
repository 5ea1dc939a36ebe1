"""A problem in words, and the check that the words say what its graphs do."""

import warnings
from collections.abc import Callable

from epsformer.errors import CheckError, EpsformerError, EpsformerWarning
from epsformer.formula.graph import Graph
from epsformer.formula.parse import parse, parse_condition
from epsformer.formula.render import formula
from epsformer.formula.serialise import to_json
from epsformer.problem.problem import Problem
from epsformer.problem.values import shown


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


def require_faithful_text(problem: Problem) -> None:
    """Raise `CheckError` unless the formula and ``where`` parse to the problem's graphs.

    People read the text and the checker reads the graphs, so a file must not set them apart.
    """
    _require_parses_to(problem.formula, parse, problem.graph)
    _require_parses_to(problem.where, parse_condition, problem.condition)


def _require_parses_to(
    text: str | None, parser: Callable[[str, int, int], Graph], graph: Graph | None
) -> None:
    if text is None or graph is None:
        return
    try:
        with warnings.catch_warnings(action="ignore", category=EpsformerWarning):
            parsed = parser(text, graph.tokens, graph.features)
    except EpsformerError as error:
        raise CheckError(f"the model's text {shown(text)} is not valid: {error}") from None
    if to_json(parsed) != to_json(graph):
        raise CheckError(
            f"the model's text {shown(text)} differs from its expression graph, {formula(graph)}"
        )
