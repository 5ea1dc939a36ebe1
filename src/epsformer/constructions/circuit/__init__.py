"""The `circuit` method: the formula compiled operation by operation.

Lower the graph to a program, enclose its ranges, share out the tolerance, lay out a gadget for
each step, and have the checker certify the weights. Estimates steer the build; none is trusted.
"""

from epsformer.constructions.circuit.compiler import build, plan

__all__ = ["build", "plan"]
