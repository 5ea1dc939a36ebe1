"""The ground truth of a model: its circuit, its variables, and swaps of them.

All of it comes from the weights and from what the checker finds in them, never from labels.
"""

from epsformer.interpret.graph import Circuit, circuit
from epsformer.interpret.scoring import Score
from epsformer.interpret.swapping import intervene
from epsformer.interpret.variable import Variable

__all__ = ["Circuit", "Score", "Variable", "circuit", "intervene"]
