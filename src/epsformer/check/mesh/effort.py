"""How much work to spend on tightening a table's bound, and where. Any choice is sound."""

import math
from typing import NamedTuple

import numpy as np

from epsformer.check.mesh.cells import Ints
from epsformer.check.mesh.integrand import cost
from epsformer.check.mesh.integrate import EXTRA_HALVINGS
from epsformer.check.mesh.norms import Floats, combine, exponent
from epsformer.problem import Problem

_WORK = 1 << 24  # numbers to spend on a whole table
_ROUGH_WORK = 1 << 21
_SHELLS = 4  # on the last boxes only, which costs about as much as one more halving
_FAVOUR = 0.8  # boxes go to cells by this power of their share: more boxes gain less and less
_MORE = 1.9  # not 2, or rounding would decide how often cells with equal shares are halved


class Effort(NamedTuple):
    """How often every box may be halved, and in how many `Taylor` shells it is taken."""

    halvings: int
    shells: int


def effort(problem: Problem, log_cells: float, rough: bool = False) -> Effort:
    """What a table of exp(``log_cells``) cells can afford; far less if a ``rough`` bound will do.

    A halving narrows one entry and shells narrow all, so with many entries they come first.
    """
    entries, boxes = problem.lo.size, (_ROUGH_WORK if rough else _WORK) / cost(problem)
    if problem.condition is not None:  # boxes on K's edge multiply, and there may be many
        on_edge = min(1.0, entries / boxes ** (1 / entries))
        boxes /= 1 + on_edge * 2 ** (EXTRA_HALVINGS * (1 - 1 / entries))
    doublings = max(0, int(math.log2(boxes) - log_cells / math.log(2)))
    shelled = 0 < doublings < 3 * (entries - 2)
    halvings = min(doublings - shelled, max(3 * entries + 2, 12))
    return Effort(halvings, _SHELLS if shelled else 1)


def allot(problem: Problem, halvings: int, norms: Floats) -> Ints:
    """Halvings for each cell, from the log ``norms`` that they have without any.

    The work is at most twice that of ``halvings`` for all, and most goes where the error is.
    """
    p = _FAVOUR * min(exponent(problem), 4)
    with np.errstate(invalid="ignore"):
        shares = p * (norms - combine(norms, p)) + math.log(_MORE * len(norms))
    return np.maximum(halvings + np.floor(np.fmax(shares / math.log(2), -1)), 0).astype(np.int64)
