"""The theorem's construction, step for step, with exact rational weights.

The stages, in order. Those marked * exist only without positions.

=================  ============  =====================================================
``guard`` *        quantise      bring any input into a bounded range
``normalise``      quantise      map the mesh to the unit cube (token j: shifted by j)
``sentinel`` *     quantise      send an entry outside the mesh to -M
``quantise``       quantise      round each entry down to a grid point
``filter`` *       filter        make an input with a sentinel exactly 0
``sweep``          give context  one block for each possible column
``global shift``   give context  add the largest code to all
``detect`` *       look up       make cells with duplicate columns exactly 0
``look up``        look up       one pulse for each token of each cell
``clamp``          look up       keep every output in the table's range
=================  ============  =====================================================

If f is 0, or K has measure zero, the only stage is ``zero``. ``claims["parameters"]`` names the
constants, for display.
"""

from epsformer.constructions.proof.assemble import build
from epsformer.constructions.proof.sizing import plan

__all__ = ["build", "plan"]
