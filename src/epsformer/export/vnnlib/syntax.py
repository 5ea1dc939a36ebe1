"""An instance as text. VNN-LIB asserts the negation of a property, so "unsat" means that it holds.

Version 2.0 declares tensors and version 1.0 scalars, and no parser reads both.
"""

import textwrap
from collections.abc import Callable
from decimal import Decimal
from typing import SupportsFloat

import numpy as np

from epsformer.export.facts import facts
from epsformer.export.vnnlib.extremes import Array
from epsformer.export.vnnlib.instances import Instance
from epsformer.model.data import ModelData


def heading(data: ModelData) -> str:
    """Comment lines that describe the model, in printable ASCII and of bounded length."""
    lines = [line.encode("ascii", "backslashreplace").decode() for line in facts(data)]
    return "".join(
        f"; {part}\n" for line in lines for part in textwrap.wrap(line, 98, max_lines=20)
    )


def version_2(instance: Instance, dtype: str) -> str:
    """The query in VNN-LIB 2.0, for a network of element type ``dtype``."""
    graph = instance.objective.graph
    return (
        "(vnnlib-version <2.0>)\n\n(declare-network model\n"
        f"  (declare-input X {dtype} [1, {graph.tokens}, {graph.features}])\n"
        f"  (declare-output Y {dtype} [1, {graph.tokens}, {graph.outputs}])\n)\n"
    ) + _assertions(instance, lambda letter, token, entry, _: f"{letter}[0, {token}, {entry}]")


def version_1(instance: Instance) -> str:
    """The query in VNN-LIB 1.0. Entries are numbered token by token."""
    graph = instance.objective.graph
    return "".join(
        f"(declare-const {letter}_{index} Real)\n"
        for letter, size in (("X", graph.features), ("Y", graph.outputs))
        for index in range(graph.tokens * size)
    ) + _assertions(instance, lambda letter, token, entry, size: f"{letter}_{token * size + entry}")


def witness_2(x: Array, y: Array, dtype: str) -> str:
    """A tool's answer in VNN-LIB 2.0: each tensor's name, type and shape, then an entry a line."""
    lines = ["sat"]
    for letter, values in (("X", x), ("Y", y)):
        lines.append(f"{letter} {dtype} [1,{values.shape[0]},{values.shape[1]}]")
        lines += map(_number, values.ravel())
    return "\n".join([*lines, ""])


def witness_1(x: Array, y: Array) -> str:
    """A tool's answer in VNN-LIB 1.0: a list of scalars and their values."""
    entries = [
        f"({letter}_{index} {_number(value)})"
        for letter, values in (("X", x), ("Y", y))
        for index, value in enumerate(values.ravel())
    ]
    return "sat\n(" + "\n ".join(entries) + ")\n"


def _assertions(instance: Instance, name: Callable[[str, int, int, int], str]) -> str:
    objective, lines = instance.objective, [""]
    for token, feature in np.ndindex(instance.lo.shape):
        x = name("X", token, feature, objective.graph.features)
        lines.append(f"(assert (>= {x} {_number(instance.lo[token, feature])}))")
        lines.append(f"(assert (<= {x} {_number(instance.hi[token, feature])}))")
    y = name("Y", objective.token, objective.output, objective.graph.outputs)
    relation = ">=" if objective.sign > 0 else "<="
    return "\n".join([*lines, "", f"(assert ({relation} {y} {_number(instance.threshold)}))", ""])


def _number(value: SupportsFloat) -> str:
    """Every digit, and no exponent: the same number whether it is read as a real or as a float.

    >>> _number(-2.0), _number(2.0**-20)
    ('-2.0', '0.00000095367431640625')
    """
    digits = format(Decimal(float(value) + 0.0), "f")
    return digits if "." in digits else digits + ".0"
