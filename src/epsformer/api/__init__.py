"""The public functions and the public Model."""

from epsformer.api.functions import compile, load, plan, verify
from epsformer.api.model import Model
from epsformer.api.trace import Trace

__all__ = ["Model", "Trace", "compile", "load", "plan", "verify"]
