"""A black box's values at given points, for the methods that sample one.

``Tabulator(problem, job, progress)`` maps points (count, n, d) to finite values (count, n, k).
``check_equivariance`` refuses ``positions=False`` if samples contradict it.
"""

from epsformer.constructions.tabulate.equivariance import check_equivariance
from epsformer.constructions.tabulate.tabulator import Tabulator
from epsformer.problem import Job

NO_JOB = Job()  # for a formula or a table, which is never called

__all__ = ["NO_JOB", "Tabulator", "check_equivariance"]
