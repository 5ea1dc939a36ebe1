"""Why an export may be refused: a missing library, too little precision, too large a model."""

from importlib import import_module
from types import ModuleType

from epsformer.errors import EpsformerError
from epsformer.model.data import ModelData


def require_library(module: str, *, extra: str, package: str) -> ModuleType:
    """Import ``module``, or refuse with the commands that install it."""
    try:
        return import_module(module)
    except ImportError as error:
        raise EpsformerError(
            f"this export needs the extra epsformer[{extra}] ({error}). Run: "
            f'pip install "{package}" or, in a clone of epsformer: pip install ".[{extra}]"'
        ) from None


def require_floats(data: ModelData, target: str) -> None:
    """Refuse a model whose certificate does not cover the type of its float tensors."""
    certificate, dtype = data.certificate, data.weights.pos.dtype.name
    if certificate.needs_multiprecision or certificate.arithmetic != dtype:
        raise EpsformerError(
            f"{target} would compute in {dtype}, but this {data.problem.method} model's bound "
            f"needs a precision of {certificate.bits} bits ({certificate.arithmetic}). Compile "
            "with method compact, which holds in float64, or export the exact weights to json"
        )


def require_at_most(actual: int, limit: int, what: str, target: str, advice: str) -> None:
    """Refuse a model with more than ``limit`` of ``what``."""
    if actual > limit:
        raise EpsformerError(
            f"this model is too large for {target}: {actual:,} {what}, and the limit is "
            f"{limit:,}. Compile a smaller one, or {advice}"
        )
