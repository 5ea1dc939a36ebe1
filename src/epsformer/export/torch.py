"""A model as a PyTorch module."""

from typing import Any

from epsformer.export.refusals import require_floats, require_library
from epsformer.model.data import ModelData


def to_torch(data: ModelData) -> Any:
    """A trainable `torch.nn.Module`, (batch, n, d) -> (batch, n, k), with a copy of the weights."""
    require_floats(data, "PyTorch")
    require_library("torch", extra="torch", package="torch")
    from epsformer.export.torch_module import Transformer

    return Transformer(data.weights, data.problem)
