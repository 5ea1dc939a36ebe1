"""Token programs as heads and units, placed by the circuit compiler's scheduler.

``codes``, ``basis``, ``layout``    what the stream holds of each step
``heads``, ``tables``, ``units``    the gadgets
``compiler``                        tries one style after another, until the checker accepts
"""

from epsformer.constructions.tokens.compiler import build, plan
from epsformer.constructions.tokens.hiding import disguise

__all__ = ["build", "disguise", "plan"]
