"""Lays a table's cases along one number, t = a(x) + b(y), of which its result is a function."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from epsformer.constructions.tokens.codes import Array
from epsformer.program.tokens.details import UNDEFINED
from epsformer.program.tokens.values import classes

FINEST = 1e-9  # share of the range of t: cases any closer are one to a network


@dataclass(frozen=True)
class Line:
    """Features are ``first`` at t = ``low``, and change by ``rises`` from ``left`` to ``right``."""

    axes: tuple[Array, ...]
    low: float
    first: Array
    left: Array
    right: Array
    rises: Array
    finest: float

    @property
    def units(self) -> int:
        return 2 * len(self.rises)


@dataclass(frozen=True)
class Clash:
    """Two cases, as places of the first operand, that are too close for their features."""

    places: tuple[int, int]


def along(axes: tuple[Array, ...], labels: NDArray[np.int64], features: Array) -> Line | Clash:
    """``labels`` holds each case's row of ``features``."""
    cases = np.flatnonzero(labels.ravel() != UNDEFINED)
    t = np.sum(np.broadcast_arrays(*np.ix_(*axes)), axis=0).ravel()[cases]
    order = np.argsort(t)
    t, ordered = t[order], labels.ravel()[cases[order]]
    changes = np.flatnonzero(ordered[1:] != ordered[:-1])
    size = max(t[-1] - t[0], 1e-3 * np.abs(t).max()) or 1.0
    tight = t[changes + 1] - t[changes] < FINEST * size
    for some in np.array_split(changes[tight], 1 + tight.sum() // 256):
        jumps = np.abs(features[ordered[some + 1]] - features[ordered[some]]).max(axis=1) > 1e-11
        if jumps.any():
            pair = cases[order[some[jumps][0] + np.arange(2)]]
            return Clash(tuple(np.unravel_index(pair, labels.shape)[0].tolist()))
    changes = changes[~tight]
    rises = np.diff(features[ordered[np.r_[0, changes + 1]]], axis=0)
    left, right = t[changes], t[changes + 1]
    finest = float((right - left).min(initial=size) / size)
    return Line(axes, float(t[0]), features[ordered[0]], left, right, rises, finest)


def best_line(numbers: tuple[Array, Array], labels: NDArray[np.int64], features: Array) -> Line:
    """Sums and differences if they serve, and otherwise every pair of classes in turn."""
    for axes in _sums(numbers, labels):
        corner = along((axes[0][:16], axes[1][:16]), _defined(labels[:16, :16]), features)
        line = corner if isinstance(corner, Clash) else along(axes, labels, features)
        if isinstance(line, Line) and line.finest * 16 * labels.size > 1:
            return line
    x, y = (classes(side)[0].astype(np.float64) for side in (labels, labels.T))
    orders = (x * (y.max() + 1), y), (x, y * (x.max() + 1))
    lines = [along(axes, labels, features) for axes in orders]
    return min((line for line in lines if isinstance(line, Line)), key=lambda line: line.units)


def _defined(labels: NDArray[np.int64]) -> NDArray[np.int64]:
    return labels if labels.max() != UNDEFINED else np.zeros_like(labels)


def _sums(numbers: tuple[Array, Array], labels: NDArray[np.int64]) -> Iterator[tuple[Array, Array]]:
    x, y = numbers
    if not (np.isnan(x).any() or np.isnan(y).any()):
        yield from ((x, y), (x, -y))
    x, y = (classes(side)[0].astype(np.float64) for side in (labels, labels.T))
    yield from ((x, y), (x, -y))
