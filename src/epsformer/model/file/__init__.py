"""The model file: one safetensors file, whose metadata holds a JSON document.

`encode` lays a model out and `decode` reads it back, trusting nothing: the metadata through
`document` and `problem`, and the arrays through `tensors`. `container` bounds the work that a file
can ask for.
"""

import os

from epsformer.errors import EpsformerError
from epsformer.files import PathLike, atomic
from epsformer.model.data import FORMAT, ModelData
from epsformer.model.file import container, document
from epsformer.model.file.decode import decode
from epsformer.model.file.encode import encode
from epsformer.problem.values import path_name
from epsformer.text import printable

__all__ = ["FORMAT", "load", "save"]


def save(data: ModelData, path: PathLike) -> None:
    """Write ``data`` atomically, unless `load` would refuse it. Equal models give equal bytes."""
    with atomic(path_name("path", path)) as draft:
        try:
            content, tensors = encode(data)
            text = document.dumps(content)
            decode(document.loads(text), tensors)
            container.write(draft, text, tensors)
        except EpsformerError as error:
            raise EpsformerError(f"cannot save {os.fspath(path)}: {error}") from None


def load(path: PathLike) -> ModelData:
    """Read a well-formed model, or refuse. Whether its certificate holds is not checked here."""
    name = path_name("path", path)
    try:
        with container.opened(name) as file:
            content = document.loads(file.text)
            document.require_format(content, FORMAT)
            return decode(content, file.tensors())
    except EpsformerError as error:
        raise EpsformerError(f"cannot load {name}: {_one_line(str(error))}") from None
    except MemoryError:
        raise EpsformerError(f"cannot load {name}: there is not enough memory") from None


def _one_line(cause: str) -> str:
    """A cause may quote the file, whose text can be of any length and hold control characters."""
    return printable(cause if len(cause) <= 400 else f"{cause[:200]} ... {cause[-150:]}")
