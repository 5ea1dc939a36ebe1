"""Compile a function to Transformer weights, with a certificate of the error.

Names are imported on first use, so that the command line starts without NumPy.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from epsformer.errors import CheckError, EpsformerError, EpsformerWarning, InternalError, TraceError

if TYPE_CHECKING:
    from epsformer import rasp
    from epsformer.api import Model, Trace, compile, load, plan, verify
    from epsformer.export.runtime_check import RuntimeCheck
    from epsformer.formula.tracing.named import named
    from epsformer.interpret import Circuit
    from epsformer.model.certificate import Certificate
    from epsformer.model.data import Stage
    from epsformer.model.plan import Plan
    from epsformer.model.weights import Weights
    from epsformer.problem import Architecture, Table

__all__ = [
    "Architecture",
    "Certificate",
    "CheckError",
    "Circuit",
    "EpsformerError",
    "EpsformerWarning",
    "InternalError",
    "Model",
    "Plan",
    "RuntimeCheck",
    "Stage",
    "Table",
    "Trace",
    "TraceError",
    "Weights",
    "compile",
    "load",
    "named",
    "plan",
    "rasp",
    "verify",
]

_HOMES = {
    **dict.fromkeys(("Model", "Trace", "compile", "load", "plan", "verify"), "api"),
    "Architecture": "problem",
    "Certificate": "model.certificate",
    "Circuit": "interpret",
    "Plan": "model.plan",
    "RuntimeCheck": "export.runtime_check",
    "Stage": "model.data",
    "Table": "problem",
    "Weights": "model.weights",
    "named": "formula.tracing.named",
}


def __getattr__(name: str) -> Any:
    if name == "__version__":
        return import_module("importlib.metadata").version(__name__)
    if name == "rasp":
        return import_module(f"{__name__}.rasp")
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    value = globals()[name] = getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
    return value


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
