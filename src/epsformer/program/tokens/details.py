"""The steps of a token program. Each but ``selector`` gives one value for each token.

===================  ======================================================================
``tokens``           the token; the detail is the `Vocabulary`
``indices``          its position, from 0
``table``            the `Table`'s entry for one or two operands
``selector``         the `Relation` between the operands, a key at token i and a query at j
``count``            the number of tokens that all the operands, which are selectors, select
``aggregate``        the first operand at the tokens that the others select, if it is the
                     same at all of them, or the `Default` if there are none
``first``, ``last``  the same, at the first or the last of those tokens
``average``          its mean over them, in float64 and summed from the left
``linear``           the `Linear` function of one or two operands, in float64
===================  ======================================================================

A table's axes follow the order of its operands' values, which `Sets` derives.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from epsformer.program.tokens.values import Value, shown, to_json
from epsformer.text import listing

UNDEFINED = -1  # in a table or a relation: the user's function raised

COPIES = ("aggregate", "first", "last")
HEADS = (*COPIES, "average", "count")
REALS = ("average", "linear")  # their sets of values are worked out only if a table needs them


@dataclass(frozen=True, eq=False)
class Vocabulary:
    values: tuple[Value, ...]

    def to_json(self) -> Any:
        return list(map(to_json, self.values))

    def text(self) -> str:
        return f"tokens: {_set(self.values)}"


@dataclass(frozen=True, eq=False)
class Table:
    """``entries`` has an axis for each operand, and holds places in ``values``."""

    values: tuple[Value, ...]
    entries: NDArray[np.int64]

    def to_json(self) -> Any:
        return {"values": list(map(to_json, self.values)), "entries": self.entries.ravel().tolist()}

    def text(self, *operands: str) -> str:
        return f"table({', '.join(operands)}): {_set(self.values)}"


@dataclass(frozen=True, eq=False)
class Relation:
    """``entries[query, key]`` is 1 where the key is selected. A file holds its runs."""

    entries: NDArray[np.int8]

    def to_json(self) -> Any:
        flat = self.entries.ravel()
        starts = np.r_[0, np.flatnonzero(flat[1:] != flat[:-1]) + 1]
        return {
            "runs": np.diff(np.r_[starts, flat.size]).tolist(),
            "entries": flat[starts].tolist(),
        }

    def text(self, key: str, query: str) -> str:
        chosen = np.count_nonzero(self.entries == 1)
        return f"select(key {key}, query {query}): {chosen:,} of {self.entries.size:,} pairs"


@dataclass(frozen=True, eq=False)
class Default:
    """The value of step ``op`` where nothing is selected."""

    op: str
    value: Value

    def to_json(self) -> Any:
        return {"default": to_json(self.value)}

    def text(self, value: str, *selectors: str) -> str:
        where = " & ".join(selectors) or "all"
        return f"{self.op}({value} over {where}, else {shown(self.value)})"


@dataclass(frozen=True, eq=False)
class Linear:
    factors: tuple[float, ...]
    constant: float

    def __call__(self, *operands: Any) -> Any:
        return sum(a * x for a, x in zip(self.factors, operands, strict=True)) + self.constant

    def to_json(self) -> Any:
        return {"factors": list(self.factors), "constant": self.constant}

    def text(self, *operands: str) -> str:
        terms = [f"{a:g}*{x}" for a, x in zip(self.factors, operands, strict=True)]
        return " + ".join(terms + [f"{self.constant:g}"] * (self.constant != 0))


def _set(values: tuple[Value, ...]) -> str:
    return "{" + listing(map(shown, values)) + "}"
