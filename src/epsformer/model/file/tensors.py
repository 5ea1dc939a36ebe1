"""A file's tensors, each taken once, with its shape, type and values checked."""

from collections.abc import Mapping
from dataclasses import astuple
from typing import Any

import numpy as np
from numpy.typing import NDArray

from epsformer.errors import EpsformerError
from epsformer.model.file.encode import EXTRA, GRAPH_ENDS, GRAPHS
from epsformer.model.weights import TENSOR_NAMES, Weights, shapes
from epsformer.problem import Problem
from epsformer.problem.values import shown

MAX_WIDTH = 2**16


class Tensors:
    """The tensors that have not been taken yet."""

    def __init__(self, tensors: Mapping[str, NDArray[Any]]) -> None:
        self._left = dict(tensors)

    def length(self, name: str, axis: int) -> int:
        """The size of a tensor along ``axis``."""
        shape = self._find(name).shape
        if axis >= len(shape):
            raise EpsformerError(f"tensor {name} has too few axes: its shape is {shape}")
        return shape[axis]

    def take(self, name: str, shape: tuple[int, ...], dtype: str) -> NDArray[Any]:
        """A finite tensor of that shape and type."""
        array = self._find(name)
        del self._left[name]
        expect(f"the shape of tensor {name}", shape, array.shape)
        expect(f"the type of tensor {name}", dtype, array.dtype.name)
        if array.size and not (np.isfinite(array.min()) and np.isfinite(array.max())):
            place = np.unravel_index(np.isfinite(array).argmin(), shape)
            raise EpsformerError(
                f"{name}{list(map(int, place))} is {array[place]}, which is not finite"
            )
        return array

    def take_weights(self, problem: Problem) -> Weights:
        """Weights that fit ``problem`` and each other."""
        width, depth = self.length("pos", 1), self.length("ffn.w_1", 0)
        program = problem.token_program
        least = max(problem.features, problem.outputs) if program is None else 1
        if not least <= width <= MAX_WIDTH:
            raise EpsformerError(f"its width must be from {least} to {MAX_WIDTH:,}, got {width:,}")
        heads, head_size, units = astuple(problem.architecture)
        attention = self.length("attn.block", 0)
        positions = problem.tokens + (program is not None)  # the start token has one
        expected = shapes(positions, width, depth, attention, heads * head_size, units)
        arrays: dict[str, Any] = {}
        for field, name in TENSOR_NAMES.items():
            dtype = "int64" if field == "attn_block" else problem.dtype
            arrays[field] = self.take(name, expected[field], dtype)
        if program is not None:
            arrays["embed"] = self.take("embed", (len(program.vocab) + 1, width), problem.dtype)
            arrays["unembed"] = self.take("unembed", (program.outputs, width), problem.dtype)
        fences = np.concatenate([[-1], arrays["attn_block"], [depth]])
        if (fences[:-1] >= fences[1:]).any():
            raise EpsformerError(f"tensor attn.block must ascend through blocks 0 to {depth - 1}")
        return Weights(**arrays, heads=heads, causal=problem.causal)

    def take_graphs(self, count: int) -> list[bytes]:
        """The packed graphs of a callable at ``count`` shorter lengths."""
        packed = self.take(GRAPHS, (self.length(GRAPHS, 0),), "uint8")
        ends = self.take(GRAPH_ENDS, (count,), "int64")
        if ends[0] <= 0 or (ends[:-1] >= ends[1:]).any() or ends[-1] != len(packed):
            raise EpsformerError(f"tensor {GRAPH_ENDS} must ascend to the end of {GRAPHS}")
        return [part.tobytes() for part in np.split(packed, ends[:-1])]

    def extras(self) -> dict[str, NDArray[Any]]:
        """All that are left, which must be the method's own."""
        for name in self._left:
            if not name.startswith(EXTRA):
                raise EpsformerError(f"it has the unexpected tensor {shown(name)}")
        return {name.removeprefix(EXTRA): array for name, array in self._left.items()}

    def _find(self, name: str) -> NDArray[Any]:
        if name not in self._left:
            raise EpsformerError(f"it lacks the tensor {name}")
        return self._left[name]


def expect(what: str, expected: object, actual: object) -> None:
    """Refuse a file whose parts disagree."""
    if expected != actual:
        raise EpsformerError(f"it is inconsistent: {what} should be {expected}, but is {actual}")
