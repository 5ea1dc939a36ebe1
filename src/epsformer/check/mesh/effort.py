"""How much work to spend on tightening a table's bound, and where. Any choice is sound."""

import math
from typing import NamedTuple

import numpy as np

from epsformer.check.mesh.cells import Ints
from epsformer.check.mesh.integrand import cost
from epsformer.check.mesh.norms import Floats, combine, exponent
from epsformer.problem import Problem

_WORK = 1 << 24  # numbers to spend on a whole table
_SHELLS = 4  # on the last boxes only, which costs about as much as one more halving
_FAVOUR = 0.8  # boxes go to cells by this power of their share: more boxes gain less and less
_MORE = 1.9  # not 2, or rounding would decide how often cells with equal shares are halved


class Effort(NamedTuple):
    """How often every box may be halved, and in how many `Taylor` shells it is taken."""

    halvings: int
    shells: int


def effort(problem: Problem, log_cells: float) -> Effort:
    """What a table of exp(``log_cells``) cells can afford.

    A halving narrows one entry and shells narrow all, so with many entries they come first.
    """
    doublings = max(0, int(math.log2(_WORK / cost(problem)) - log_cells / math.log(2)))
    shelled = 0 < doublings < 3 * (problem.lo.size - 2)
    halvings = min(doublings - shelled, max(3 * problem.lo.size + 2, 12))
    return Effort(halvings, _SHELLS if shelled else 1)


def allot(problem: Problem, halvings: int, norms: Floats) -> Ints:
    """Halvings for each cell, from the log ``norms`` that they have without any.

    The work is at most twice that of ``halvings`` for all, and most goes where the error is.
    """
    p = _FAVOUR * min(exponent(problem), 4)
    with np.errstate(invalid="ignore"):
        shares = p * (norms - combine(norms, p)) + math.log(_MORE * len(norms))
    return np.maximum(halvings + np.floor(np.fmax(shares / math.log(2), -1)), 0).astype(np.int64)
