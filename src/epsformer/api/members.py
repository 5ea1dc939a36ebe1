"""What can be read off a model."""

from typing import Any

from epsformer.api.listing import program_lines
from epsformer.model.certificate import Certificate
from epsformer.model.data import ModelData, Stage
from epsformer.model.weights import Weights
from epsformer.problem import Architecture, Method


class Members:
    """The properties of `Model`."""

    __slots__ = ("_data",)

    _data: ModelData

    @property
    def data(self) -> ModelData:
        """Everything that the model's file holds."""
        return self._data

    @property
    def certificate(self) -> Certificate:
        return self._data.certificate

    @property
    def weights(self) -> Weights:
        """Read-only arrays; ``weights.tensors()`` has them under their names in the file."""
        return self._data.weights

    @property
    def stages(self) -> tuple[Stage, ...]:
        """Ranges of blocks, in order, and what each is for."""
        return self._data.stages

    @property
    def depth(self) -> int:
        """L, the number of blocks."""
        return self._data.weights.depth

    @property
    def width(self) -> int:
        """D, the number of rows in the residual stream."""
        return self._data.weights.width

    @property
    def architecture(self) -> Architecture:
        """The heads, their size, and the feed-forward units of each block."""
        return self._data.weights.architecture

    @property
    def causal(self) -> bool:
        """Whether token j attends to tokens 0 to j only."""
        return self._data.weights.causal

    @property
    def lengths(self) -> range:
        """The numbers of tokens that the model takes and the certificate covers."""
        return self._data.problem.lengths

    @property
    def vocab(self) -> tuple[Any, ...] | None:
        """The tokens that a token model reads; None for a model of numbers."""
        program = self._data.problem.token_program
        return None if program is None else program.vocab

    @property
    def program(self) -> str:
        """The steps that a circuit or a token model computes, as text to read."""
        return "\n".join(program_lines(self._data))

    @property
    def tokens(self) -> int:
        """The longest of `lengths`."""
        return self._data.problem.tokens

    @property
    def features(self) -> int:
        return self._data.problem.features

    @property
    def outputs(self) -> int:
        return self._data.problem.outputs

    @property
    def method(self) -> Method:
        return self._data.problem.method
