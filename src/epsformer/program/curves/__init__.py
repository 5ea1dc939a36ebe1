"""Any expression in one variable as a curve: its values, ranges and Taylor models."""

from epsformer.program.curves.dag import Line
from epsformer.program.curves.expression import Expression, dag_of
from epsformer.program.curves.sketch import Sketch

__all__ = ["Expression", "Line", "Sketch", "dag_of"]
