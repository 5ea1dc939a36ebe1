"""The function's values at given points, for the grid methods.

``tabulate(problem, points, progress)`` maps points (count, n, d) to finite values (count, n, k).
A construction that asks more than once makes one ``Tabulator(problem, progress)`` and calls it.
For a black box, ``check_equivariance`` refuses ``positions=False`` if samples contradict it.
"""

from epsformer.constructions.tabulate.equivariance import check_equivariance
from epsformer.constructions.tabulate.tabulator import Tabulator, tabulate

__all__ = ["Tabulator", "check_equivariance", "tabulate"]
