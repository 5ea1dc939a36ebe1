"""One block, written sparsely: only the weights that are not zero."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

Number = Any
"""An int, a float or an exact rational."""

Vector = Mapping[int, Number]
"""Residual row -> coefficient."""


@dataclass(frozen=True)
class Unit:
    """z += write · relu(read·z + bias)."""

    read: Vector
    bias: Number
    write: Vector


@dataclass(frozen=True, kw_only=True)
class Head:
    """z += write · Σ_i softmax_i[(query·z + bias)(key·z_i)] (value·z_i). With no key: the mean."""

    value: Vector
    write: Vector
    query: Vector = field(default_factory=dict)
    bias: Number = 0
    key: Vector = field(default_factory=dict)


@dataclass(frozen=True)
class Block:
    """At most two ``heads``, then at most four ``units`` and z += ``bias``."""

    units: tuple[Unit, ...] = ()
    bias: Vector = field(default_factory=dict)
    heads: tuple[Head, ...] = ()
