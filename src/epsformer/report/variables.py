"""The variables that a page can show, and how each is read from the stream."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from epsformer.check import tokens as checked
from epsformer.check.tokens.stream import line_through
from epsformer.errors import CheckError
from epsformer.model.data import ModelData
from epsformer.report.script import Array, plain_list, sparse
from epsformer.report.tokens import text
from epsformer.text import clip

MAX_VARIABLES = 2000
MAX_DIRECTIONS = 40  # of one that is shown as numbers

_NAME = 160


@dataclass(frozen=True, eq=False)
class Shown:
    """``coded`` is the checker's variable of a token model, which knows the values' codes."""

    name: str
    block: int
    directions: Array
    parents: tuple[str, ...]
    coded: Any = None

    def for_script(self) -> dict[str, Any]:
        """The directions; for a token model, also the codes, or the line that numbers lie on."""
        if self.coded is None:
            return {"directions": sparse(self.directions[None, :MAX_DIRECTIONS])}
        if self.coded.real and len(self.directions):
            values = np.array(self.coded.values, np.float64)
            offset, slope, _ = line_through(values, self.coded.codes)
            scale = slope / (slope @ slope)
            line = (scale @ self.directions)[None, None], np.array([[-offset @ scale]])
            return {"directions": sparse(*line)}
        # Rounding leaves dust in the codes of a rotated model, which would only fill the page.
        codes = self.coded.codes
        codes = np.where(np.abs(codes) > 1e-9 * np.abs(codes).max(initial=0.0), codes, 0.0)
        return {
            "directions": sparse(self.directions[None]),
            "codes": sparse(codes[None]),
            "texts": list(map(text, self.coded.values)),
        }

    def read(self, stream: Array) -> dict[str, Any]:
        """What the script would find in ``stream`` (tokens, D)."""
        if self.coded is None:
            return {"values": list(map(plain_list, self.directions[:MAX_DIRECTIONS] @ stream.T))}
        values = self.coded.decode(stream[1:])
        if self.coded.real and len(self.directions):
            return {"values": [["NaN", *plain_list(values)]]}
        return {"texts": ["", *map(text, values)]}


def mechanism(data: ModelData) -> tuple[list[Shown], dict[str, Any] | None]:
    """The variables and the diagram. Weights that the checker refuses have neither."""
    if data.problem.token_program is None:
        return [], None
    try:
        found = checked.variables(data)[:-1][:MAX_VARIABLES]
    except CheckError:
        return [], None
    return [Shown(v.name, v.block, v.directions, v.parents, v) for v in found], None


def in_outline(variables: list[Shown]) -> list[dict[str, Any]]:
    places = {variable.name: place for place, variable in enumerate(variables)}
    return [
        {
            "name": clip(variable.name, _NAME),
            "block": variable.block,
            "size": len(variable.directions),
            "parents": [places[name] for name in variable.parents if name in places][:60],
        }
        for variable in variables
    ]
