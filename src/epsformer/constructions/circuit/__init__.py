"""The `circuit` method: the formula compiled operation by operation.

Passes choose rules for the program, the budget shares out the tolerance, each step gets a gadget,
the gadgets are scheduled and given rows, and the checker certifies the weights. None is trusted.
"""

from epsformer.constructions.circuit.compiler import build, plan

__all__ = ["build", "plan"]
