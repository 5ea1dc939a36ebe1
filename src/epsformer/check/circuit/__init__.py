"""The checker of `circuit` models.

It makes the program anew from the function and the file's rules. For each step it then works out
from the weights which affine form of residual rows holds the step's value, and with what error. A
claim only says where to look.
"""

from epsformer.check.circuit.deriving import derive, inspect, listing
from epsformer.check.circuit.probing import tripwire
from epsformer.check.circuit.walk import Findings, examine

__all__ = ["Findings", "derive", "examine", "inspect", "listing", "tripwire"]
