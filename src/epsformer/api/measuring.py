"""Checks a fit against its black box, by calling that at the fresh points again."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from epsformer.check.fit.certify import POINTS, UNCHECKED, VALUES
from epsformer.check.verify import verify
from epsformer.constructions.tabulate import Tabulator
from epsformer.model.certificate import Certificate
from epsformer.model.data import ModelData
from epsformer.problem import Job


def measure_again(data: ModelData, function: Callable[[Any], Any]) -> Certificate:
    """As `verify`, with the function's values in place of the saved ones."""
    verify(data)  # first, so that the function is called only at points of its domain
    values = Tabulator(data.problem, Job(function=function))(data.extras[POINTS])
    found = verify(replace(data, extras={**data.extras, VALUES: values}))
    return replace(found, notes=tuple(note for note in found.notes if note != UNCHECKED))
