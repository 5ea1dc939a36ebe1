"""A black box's values at given points, for the grid methods.

``Tabulator(problem, progress)`` maps points (count, n, d) to finite values (count, n, k).
``check_equivariance`` refuses ``positions=False`` if samples contradict it.
"""

from epsformer.constructions.tabulate.equivariance import check_equivariance
from epsformer.constructions.tabulate.tabulator import Tabulator

__all__ = ["Tabulator", "check_equivariance"]
