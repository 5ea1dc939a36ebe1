"""The checker of `circuit` models.

It lowers the function to a program, and for each step works out from the weights which affine form
of residual rows holds the step's value, and with what error. A claim only says where to look.
"""

from epsformer.check.circuit.walk import Findings, derive, examine

__all__ = ["Findings", "derive", "examine"]
