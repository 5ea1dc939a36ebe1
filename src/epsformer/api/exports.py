"""A model's methods that hand it to other tools. Each imports its tool only when called."""

from typing import Any

from epsformer.api.building import build
from epsformer.api.members import Members
from epsformer.errors import EpsformerError
from epsformer.files import PathLike
from epsformer.problem.request import make_request
from epsformer.problem.values import path_name, shown


class Exports(Members):
    """The exports of `Model`."""

    __slots__ = ()

    def to_torch(self) -> Any:
        """An ordinary, trainable ``torch.nn.Module``."""
        from epsformer.export.torch import to_torch

        return to_torch(self._data)

    def to_lens(self) -> Any:
        """A TransformerLens model."""
        from epsformer.export.lens import to_lens

        return to_lens(self._data)

    def to_onnx(self, path: PathLike, *, unroll: bool | None = None) -> None:
        """Write an ONNX graph: nodes for each block if ``unroll``, else one ``Scan``."""
        from epsformer.export.onnx import to_onnx

        to_onnx(self._data, path_name("path", path), unroll=unroll)

    def to_hf(self, path: PathLike) -> None:
        """Write a folder that ``transformers.AutoModel.from_pretrained`` loads."""
        from epsformer.export.hf import to_hf

        to_hf(self._data, path_name("path", path))

    def to_vnnlib(
        self,
        path: PathLike,
        *,
        instances: int = 16,
        seed: int = 0,
        timeout: int = 300,
        small: "Exports | bool" = True,
    ) -> None:
        """Write a verification benchmark with known answers.

        ``small`` is the model of an easier tier. True adds a standard one unless this model is
        a small ReLU network in float32, and False adds none.
        """
        from epsformer.export.vnnlib import is_small_tier, to_vnnlib

        if not isinstance(small, Exports | bool):
            raise EpsformerError(f"small must be a Model, True or False, got {shown(small)}")
        path = path_name("path", path)
        tier = small._data if isinstance(small, Exports) else None
        if small is True and not is_small_tier(self._data):
            request = make_request(
                "x * mean(x)", tokens=3, domain=(-1, 1), eps=0.01, dtype="float32"
            )
            tier = build(*request)
        to_vnnlib(self._data, path, instances=instances, seed=seed, timeout=timeout, small=tier)

    def to_json(self, path: PathLike) -> None:
        """Write the tensors as exact fractions."""
        from epsformer.export.json import to_json

        to_json(self._data, path_name("path", path))
