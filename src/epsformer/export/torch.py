"""A model as a PyTorch module."""

from typing import Any

from epsformer.export.refusals import require_floats, require_library
from epsformer.model.data import ModelData


def to_torch(data: ModelData) -> Any:
    """A trainable `torch.nn.Module` with a copy of the weights.

    It maps (batch, n, d) to (batch, n, k), or a token model's ids (batch, n) to its logits.
    """
    require_floats(data, "PyTorch")
    require_library("torch", extra="torch", package="torch")
    from epsformer.export.torch_module import TokenTransformer, Transformer

    kind = Transformer if data.problem.token_program is None else TokenTransformer
    return kind(data.weights, data.problem)
