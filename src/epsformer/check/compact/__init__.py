"""Re-derives the certificate of a `compact` model from its weights.

The inputs are covered by finitely many boxes: one for each cell's core or table row, one for each
way to lie beyond the margin, and one for all finite inputs. Each box is pushed through the blocks
twice, once in real arithmetic and once in float64 with any order of summation. A block must have
one of six forms, and each form has a rule that holds whatever its numbers are:

``blocks``  a shift, an exact scaling or clip, a sum of rows, a uniform head
``runs``    a staircase or a lookup: many blocks, of which a box meets only one

The boxes that come out are compared with the function. The claims only say where the runs start
and stop, and which mesh to try. A false claim makes the check fail, or the bound larger.
"""

from epsformer.check.compact.grid import derive_grid
from epsformer.check.compact.table import derive_table
from epsformer.model.certificate import Certificate
from epsformer.model.data import ModelData

__all__ = ["derive"]


def derive(data: ModelData) -> Certificate:
    """What the weights support, or a `CheckError`."""
    return derive_grid(data) if data.problem.table is None else derive_table(data)
