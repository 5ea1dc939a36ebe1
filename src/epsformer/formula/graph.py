"""The expression graph that formulas and traced callables share.

A graph is a list of array operations in evaluation order, with NumPy's meaning over the reals.
Everything else that a user can write is spelled in these operations:

==============  ==========================================================================
``input``       x, of shape (tokens, features)
``const``       ``value``, a finite float64 array. Operations on constants are folded, except
                for arithmetic that would round within the spelling of one library function
ELEMENTWISE     two operands, broadcast. ``less`` and ``less_equal`` give 0 or 1
UNARY           one operand
``matmul``      (..., p, q) and (..., q, r), of equal rank, give (..., p, r); the rest broadcast
``chebyshev``   (t, table): at each entry of t, the `Chebyshev` curve of a constant table
``where``       (test, a, b), broadcast: a where test is 1, b where it is 0. Only the chosen
                one need be defined
REDUCTIONS      along ``axis``, which is kept with length 1
ALONG           along ``axis``, which keeps its length
``reshape``     to the node's shape, in C order
``broadcast``   to the node's shape
``transpose``   ``indices`` is the order of the axes
``take``        the entries ``indices`` (none negative) along ``axis``, which is kept
``concat``      any number of operands, along ``axis``
==============  ==========================================================================
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

ELEMENTWISE = ("add", "sub", "mul", "div", "pow", "minimum", "maximum", "less", "less_equal")
REDUCTIONS = ("sum", "mean", "prod", "min", "max", "logsumexp")
ALONG = ("cumsum", "sort", "softmax")
SINCE_FORMAT_2 = (
    "matmul",
    "where",
    "chebyshev",
    "erfc",
    "sech",
    "sinc",
    "entr",
    "gamma",
    "gammaln",
)
STRUCTURE = ("reshape", "broadcast", "transpose", "take", "concat")


@dataclass(frozen=True, eq=False)
class Node:
    """One operation. ``args`` index earlier nodes, and ``axis`` is never negative."""

    op: str
    args: tuple[int, ...]
    shape: tuple[int, ...]
    axis: int = 0
    indices: tuple[int, ...] = ()
    value: NDArray[np.float64] | None = None


@dataclass(frozen=True)
class Name:
    """What the user calls a node. A ``kept`` one was marked with ``named``, and is never fused."""

    node: int
    text: str
    kept: bool = False


@dataclass(frozen=True, eq=False)
class Graph:
    """A function of x. Node 0 is the input, and the last node is the result.

    A function's result has shape (tokens, outputs). A condition's result has any shape and
    entries 0 or 1, and the condition holds where all are 1: "and" is ``minimum``, "or" is
    ``maximum`` and "not" is 1 minus its operand. ``names`` have distinct texts, and no bearing
    on the function.
    """

    nodes: tuple[Node, ...]
    names: tuple[Name, ...] = ()

    @property
    def tokens(self) -> int:
        return self.nodes[0].shape[0]

    @property
    def features(self) -> int:
        return self.nodes[0].shape[1]

    @property
    def outputs(self) -> int:
        return self.nodes[-1].shape[-1]
