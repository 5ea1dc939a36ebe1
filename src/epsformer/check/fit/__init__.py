"""The checker of `fit` models.

Such a model is a circuit for an expression graph, the *fit*, which its claims hold. The circuit's
checker proves the weights against the fit. The fit against the function is only measured, on fresh
points whose values the file keeps.
"""

from epsformer.check.fit.certify import as_circuit, derive, listing

__all__ = ["as_circuit", "derive", "listing"]
