"""Any expression in one variable as a curve: its values, ranges and Taylor models."""

from epsformer.program.curves.dag import Line
from epsformer.program.curves.expression import Expression, Sketch, curve_from_json, dag_of

__all__ = ["Expression", "Line", "Sketch", "curve_from_json", "dag_of"]
