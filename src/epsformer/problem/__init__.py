"""What was asked, validated once: function or table, shape, domain, tolerance."""

from epsformer.problem.architecture import Architecture
from epsformer.problem.job import Job
from epsformer.problem.problem import Basis, Method, Norm, Problem
from epsformer.problem.table import Table

__all__ = ["Architecture", "Basis", "Job", "Method", "Norm", "Problem", "Table"]
