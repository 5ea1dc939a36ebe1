"""The function's values at given points, for the grid methods.

``tabulate(problem, points, progress)`` maps points (count, n, d) to finite values (count, n, k).
A construction that asks more than once makes one ``Tabulator(problem, progress)`` and calls it.
For a black box, ``check_equivariance`` and ``check_lipschitz`` refuse a user's claim that samples
contradict.
"""

from epsformer.constructions.tabulate.spot_checks import check_equivariance, check_lipschitz
from epsformer.constructions.tabulate.tabulator import Tabulator, tabulate

__all__ = ["Tabulator", "check_equivariance", "check_lipschitz", "tabulate"]
