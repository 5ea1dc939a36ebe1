"""Collects blocks, stages and row labels into `Weights`."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from epsformer.constructions.blocks import Block, Number, Vector
from epsformer.model.data import RowLabel, Stage
from epsformer.model.weights import Weights, shapes
from epsformer.numeric.rational import ZERO, nearest, rational

_FEED_FORWARD = ("w_1", "b_1", "w_2", "b_2")


class Builder:
    """A model under construction.

    With ``exact`` the tensors are object arrays of rationals; otherwise each weight is rounded
    to the nearest float64.

    >>> builder = Builder(tokens=2, width=1)
    >>> with builder.stage("shift", "Add one."):
    ...     builder.add(Block(bias={0: 1}))
    >>> builder.weights().b_2, builder.stages[0].stop
    (array([[1.]]), 1)
    """

    def __init__(self, tokens: int, width: int, *, exact: bool = False) -> None:
        self.tokens, self.width, self.exact = tokens, width, exact
        self.depth = 0
        self.stages: tuple[Stage, ...] = ()
        self.labels: tuple[RowLabel, ...] = ()
        self._blocks: list[tuple[int, Block]] = []
        self._runs: list[tuple[int, int, dict[str, ArrayLike]]] = []

    @contextmanager
    def stage(self, name: str, purpose: str) -> Iterator[None]:
        """Name the blocks added inside. A stage with no blocks is left out."""
        start = self.depth
        yield
        if self.depth > start:
            self.stages += (Stage(name, start, self.depth, purpose),)

    def label(self, row: int, name: str) -> None:
        """Say what ``row`` holds after the blocks added so far."""
        self.labels += (RowLabel(row, self.depth, name),)

    def add(self, *blocks: Block) -> None:
        """Append blocks."""
        self._blocks.extend(enumerate(blocks, self.depth))
        self.depth += len(blocks)

    def add_run(
        self, count: int, *, w_1: ArrayLike, b_1: ArrayLike, w_2: ArrayLike, b_2: ArrayLike = 0
    ) -> None:
        """Append ``count`` blocks without attention. The arrays are copied once, by `weights`.

        They broadcast to (count, 4, D), (count, 4), (count, D, 4) and (count, D).
        """
        run = dict(zip(_FEED_FORWARD, (w_1, b_1, w_2, b_2), strict=True))
        self._runs.append((self.depth, self.depth + count, run))
        self.depth += count

    def weights(self, pos: ArrayLike = 0) -> Weights:
        """All the blocks so far, with the positional encoding ``pos`` (broadcasts to (n, D))."""
        attending = [(index, block) for index, block in self._blocks if block.heads]
        sizes = shapes(self.tokens, self.width, self.depth, len(attending))
        arrays: dict[str, Any] = {name: self._zeros(shape) for name, shape in sizes.items()}
        arrays["attn_block"] = np.array([index for index, _ in attending], np.int64)
        arrays["pos"][...] = np.frompyfunc(self._number, 1, 1)(pos)
        for start, stop, run in self._runs:
            for name, values in run.items():
                arrays[name][start:stop] = values
        for index, block in self._blocks:
            self._put(arrays["b_2"][index], block.bias)
            for slot, unit in enumerate(block.units):
                self._put(arrays["w_1"][index, slot], unit.read)
                self._put(arrays["w_2"][index, :, slot], unit.write)
                arrays["b_1"][index, slot] = self._number(unit.bias)
        for layer, (_, block) in enumerate(attending):
            for slot, head in enumerate(block.heads):
                self._put(arrays["w_q"][layer, slot], head.query)
                self._put(arrays["w_k"][layer, slot], head.key)
                self._put(arrays["w_v"][layer, slot], head.value)
                self._put(arrays["w_o"][layer, slot], head.write)
                arrays["b_q"][layer, slot] = self._number(head.bias)
        return Weights(**arrays)

    def _zeros(self, shape: tuple[int, ...]) -> NDArray[Any]:
        return np.full(shape, ZERO, object) if self.exact else np.zeros(shape)

    def _number(self, value: Number) -> Number:
        exact = rational(value)
        return exact if self.exact else nearest(exact)

    def _put(self, target: NDArray[Any], vector: Vector) -> None:
        for row, value in vector.items():
            target[row] = self._number(value)
