"""The variables that a page can show, and how each is read from the stream."""

from typing import Any

import numpy as np

from epsformer.check.tokens.parts import line_through
from epsformer.errors import EpsformerError
from epsformer.interpret import Variable, circuit
from epsformer.model.data import ModelData
from epsformer.report.diagram import diagram
from epsformer.report.script import Array, plain_list, sparse
from epsformer.report.target import fit_of
from epsformer.report.tokens import text
from epsformer.text import clip

MAX_DEPTH = 1000  # of a circuit to draw: rows are reused, so edges grow with its square
MAX_VARIABLES = 1000
MAX_DIRECTIONS = 40  # of one that is shown as numbers

_NAME, _PARENTS = 160, 60


def mechanism(data: ModelData) -> tuple[list[Variable], dict[str, Any] | None]:
    """The variables and the diagram. A grid model has neither, nor do weights that fail a check."""
    if data.weights.depth > MAX_DEPTH or (data.problem.method == "fit" and not fit_of(data)):
        return [], None
    try:
        found = circuit(data)
        edges = found.edges
    except EpsformerError:
        return [], None
    every = list(found.variables.values())
    kept = set(sorted(every, key=lambda variable: not variable.named)[:MAX_VARIABLES])
    variables = [variable for variable in every if variable in kept]
    drawn = diagram(edges, [variable.components for variable in variables], data.stages)
    for node in drawn["nodes"]:
        node["variables"].sort(key=lambda place: not variables[place].named)
    return variables, drawn


def in_outline(variables: list[Variable]) -> list[dict[str, Any]]:
    places = {variable.name: place for place, variable in enumerate(variables)}
    return [
        {
            "name": clip(variable.name, _NAME),
            "block": variable.block,
            "isMidway": is_midway(variable),
            "size": len(variable.directions),
            "parents": [places[name] for name in variable.parents if name in places][:_PARENTS],
        }
        for variable in variables
    ]


def is_midway(variable: Variable) -> bool:
    """Whether it is read between a block's heads and its units, which may clear it again."""
    return variable.time % 2 == 0


def for_script(variable: Variable) -> dict[str, Any]:
    """An affine map of the stream to its numbers; or its directions, and its values' codes."""
    if (affine := _affine(variable)) is not None:
        return {"directions": sparse(affine[0][None], affine[1][None])}
    # Rounding leaves dust in the codes of a rotated model, which would only fill the page.
    codes = variable.coded.codes
    codes = np.where(np.abs(codes) > 1e-9 * np.abs(codes).max(initial=0.0), codes, 0.0)
    return {
        "directions": sparse(variable.directions[None]),
        "codes": sparse(codes[None]),
        "texts": list(map(text, variable.coded.values)),
    }


def read(variable: Variable, stream: Array) -> dict[str, Any]:
    """What the script would find in ``stream`` (tokens, D)."""
    if (affine := _affine(variable)) is not None:
        return {"values": list(map(plain_list, affine[0] @ stream.T + affine[1][:, None]))}
    return {"texts": ["", *map(text, variable.decode(stream))]}


def _affine(variable: Variable) -> tuple[Array, Array] | None:
    """The matrix and the offset that give its numbers. None if it takes values from a set."""
    coded = variable.coded
    if variable.offset is not None:
        return variable.directions[:MAX_DIRECTIONS], variable.offset[:MAX_DIRECTIONS]
    if not (coded.real and len(variable.directions)):
        return None
    start, slope, _ = line_through(np.array(coded.values, np.float64), coded.codes)
    scale = slope / (slope @ slope)
    return (scale @ variable.directions)[None], np.array([-start @ scale])
