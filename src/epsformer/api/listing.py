"""A model's program, in words."""

from importlib import import_module

from epsformer.errors import EpsformerError
from epsformer.model.data import ModelData
from epsformer.problem.problem import GRID_METHODS


def program_lines(data: ModelData) -> list[str]:
    """The steps that the weights compute, one a line."""
    if data.problem.token_program is not None:
        return data.problem.token_program.listing().split("\n")
    method = data.problem.method
    if method in GRID_METHODS:
        raise EpsformerError(
            f"a model of method {method!r} looks its outputs up, and has no program: its stages "
            "say what the blocks do"
        )
    return list(import_module(f"epsformer.check.{method}").listing(data))
