"""The `fit` method: a black box, sampled, written as curves and products, and compiled.

`view` finds the variables. `pieces` resolves the function along each, `cross` joins them at low
rank, and `search` adds samples until that is accurate. `compress` drops what eps does not need, and
`expression` writes the rest as a graph, which is measured on fresh points and compiled as a
circuit. None of this is trusted.
"""

from epsformer.constructions.fit.assemble import build, plan

__all__ = ["build", "plan"]
