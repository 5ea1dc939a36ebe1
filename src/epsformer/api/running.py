"""Choosing a runtime, and feeding it a batch in pieces so that memory stays bounded."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import cached_property, partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from epsformer.errors import EpsformerError, warn
from epsformer.model.data import ModelData
from epsformer.model.weights import Weights
from epsformer.problem.values import choice
from epsformer.runtime import reference
from epsformer.text import counted

Array = NDArray[Any]

RUNTIMES = ("auto", "kernel", "reference", "multiprecision")
MAX_SCORES = 2**25  # attention scores that the reference pass may hold at once
_PIECE_VALUES = 2**20


def reference_step(weights: Weights, tokens: int) -> int:
    """How many samples the reference pass may take at once."""
    scores = weights.heads * tokens**2 if len(weights.attn_block) else 0
    if scores > MAX_SCORES:
        raise EpsformerError(
            f"the reference pass holds every attention score, and {tokens:,} tokens are too many "
            f"for that: with {counted(weights.heads, 'head')} the limit is "
            f"{math.isqrt(MAX_SCORES // weights.heads):,}. Call the model itself"
        )
    return max(1, _PIECE_VALUES // max(scores, tokens * _widest(weights)))


def _widest(weights: Weights) -> int:
    return max(weights.width, weights.units, weights.heads * weights.head_size)


class Runner:
    """Runs a model on accepted inputs (batch, n, d), which it rounds to the model's type.

    The result is the first ``outputs`` rows of the stream, by default as many as the problem has.
    """

    def __init__(self, data: ModelData, outputs: int | None = None) -> None:
        if outputs is not None:
            data = replace(data, problem=replace(data.problem, outputs=outputs))
        self._data = data
        self._dtype = data.weights.pos.dtype
        self._outputs = data.problem.outputs
        self._default = "multiprecision" if data.certificate.needs_multiprecision else "kernel"
        tokens, ends = data.problem.tokens, max(data.problem.features, self._outputs)
        self._step = max(1, _PIECE_VALUES // (tokens * ends))  # the kernel holds no batch's stream
        # A number as an object takes many times the bytes.
        self._object_step = max(1, _PIECE_VALUES // (16 * tokens * data.weights.width))

    def __call__(self, x: Array, runtime: str) -> Array:
        runtime = self._default if runtime == "auto" else self._confirm(runtime)
        if runtime == "kernel":
            if len(x) == 1:
                return self._kernel(np.ascontiguousarray(x, self._dtype), self._outputs)
            return self._in_pieces(lambda x: self._kernel(x, self._outputs), x, self._step)
        if runtime == "reference":
            forward = partial(reference.forward, self._data.weights, outputs=self._outputs)
            with np.errstate(all="ignore"):
                return self._in_pieces(forward, x, reference_step(self._data.weights, x.shape[1]))
        from epsformer.runtime import multiprecision

        return self._in_pieces(partial(multiprecision.forward, self._data), x, self._object_step)

    def ideal(self, x: Array) -> Array:
        """The output of a `proof` model's idealised network."""
        from epsformer.runtime import ideal

        return self._in_pieces(partial(ideal.forward, self._data), x, self._object_step)

    @cached_property
    def _kernel(self) -> Callable[[Array, int], Array]:
        from epsformer.runtime.kernel import Kernel

        return Kernel(self._data.weights)

    def _confirm(self, runtime: str) -> str:
        choice("runtime", runtime, RUNTIMES)
        if self._default == "multiprecision" and runtime != "multiprecision":
            warn(
                f"the certificate needs {self._data.certificate.bits} bits and runtime "
                f"{runtime!r} has 53: the output may be far off"
            )
        return runtime

    def _in_pieces(self, forward: Callable[[Array], Array], x: Array, step: int) -> Array:
        if len(x) == 0:
            return np.empty((*x.shape[:2], self._outputs), self._dtype)
        first = forward(np.ascontiguousarray(x[:step], self._dtype))
        if len(x) <= step:
            return np.ascontiguousarray(first)
        y = np.empty((len(x), *first.shape[1:]), first.dtype)
        y[:step] = first
        for start in range(step, len(x), step):
            piece = slice(start, start + step)
            y[piece] = forward(np.ascontiguousarray(x[piece], self._dtype))
        return y
