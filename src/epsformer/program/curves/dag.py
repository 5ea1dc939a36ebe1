"""An expression in one variable, as data. Value 0 is the variable, and node i makes value i + 1.

==================  ======================================================================
``sum``             a
``abs``             |a|
``max, min``        of a and b
``square``          a²
``product``         a · b
``curve``           the `Curve` ``detail`` at a
``positive``        1 if a > 0, else 0
``where``           b if a is not 0, else c. The other of the two need not be defined.
==================  ======================================================================
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

from flint import fmpq_poly

from epsformer.numeric.rational import ONE, ZERO, Q, exact
from epsformer.program.curve import Curve, Tabulated

ARITY = {
    **dict.fromkeys(("sum", "abs", "square", "curve", "positive"), 1),
    **dict.fromkeys(("max", "min", "product"), 2),
    "where": 3,
}
MAX_NODES, MAX_HEIGHT = 4096, 64
MAX_DEGREE = 16  # of a product that is multiplied out
MAX_BITS = 4096  # of its coefficients


class Line(NamedTuple):
    """``constant`` + Σ coefficient · value, by ascending value."""

    terms: tuple[tuple[int, Q], ...] = ()
    constant: Q = ZERO

    @staticmethod
    def of(value: int) -> "Line":
        return Line(((value, ONE),))

    @staticmethod
    def combine(*parts: tuple[Q, "Line"], constant: Q = ZERO) -> "Line":
        terms: dict[int, Q] = {}
        for factor, line in parts:
            constant = constant + factor * line.constant
            for value, coefficient in line.terms:
                terms[value] = terms.get(value, ZERO) + factor * coefficient
        return Line(tuple(sorted((v, c) for v, c in terms.items() if c != 0)), constant)

    def minus(self, other: "Line") -> "Line":
        return Line.combine((ONE, self), (-ONE, other))


class Node(NamedTuple):
    op: str
    args: tuple[Line, ...]
    detail: Any = None


@dataclass(frozen=True, eq=False)
class Dag:
    """The last node is the result."""

    nodes: tuple[Node, ...]

    def __post_init__(self) -> None:
        heights = [0]
        for node in self.nodes:
            operands = [value for line in node.args for value, _ in line.terms]
            if ARITY.get(node.op) != len(node.args):
                raise ValueError(f"a curve has no operation {node.op!r} of {len(node.args)} values")
            if not all(0 <= value < len(heights) for value in operands):
                raise ValueError("a curve's operation reads a later one")
            heights.append(1 + max((heights[value] for value in operands), default=0))
        if not 0 < len(self.nodes) <= MAX_NODES or max(heights) > MAX_HEIGHT:
            raise ValueError(f"a curve has 1 to {MAX_NODES} operations, {MAX_HEIGHT} deep at most")

    def __eq__(self, other: object) -> bool:
        return self is other or (isinstance(other, Dag) and self.nodes == other.nodes)

    def __hash__(self) -> int:
        return self._hash

    @cached_property
    def _hash(self) -> int:
        return hash(self.nodes)

    @cached_property
    def polynomials(self) -> dict[int, fmpq_poly]:
        """The values that are polynomials in the variable, exactly."""
        found = {0: fmpq_poly([0, 1])}
        for value, node in enumerate(self.nodes, 1):
            args = [polynomial(line, found) for line in node.args]
            if not any(p is None for p in args) and (result := _applied(node, args)) is not None:
                found[value] = result
        return found

    @cached_property
    def marks(self) -> tuple[Q, ...]:
        """Rational points, ascending, at which a branch may change or a function be singular.

        They only guide the subdivision. No bound depends on this list's being complete.
        """
        found = {ZERO}
        for node in self.nodes:
            lines = [node.args[0].minus(node.args[1])] if node.op in ("max", "min") else node.args
            if node.op in ("sum", "square", "product"):
                continue
            p = polynomial(lines[0], self.polynomials)
            if p is not None and p.degree() > 0:
                found.update(root for level in _levels(node) for root, _ in (p - level).roots())
        return tuple(sorted(found))


def polynomial(line: Line, known: dict[int, fmpq_poly]) -> fmpq_poly | None:
    """``line`` as a polynomial in the variable, if all its values are ``known`` to be."""
    if not all(value in known for value, _ in line.terms):
        return None
    return sum((known[value] * c for value, c in line.terms), fmpq_poly([line.constant]))


def _levels(node: Node) -> list[Q]:
    """The values of its argument at which a node is most likely to be singular."""
    if isinstance(node.detail, Tabulated):
        return [exact(knot) for knot in node.detail.series.knots]
    partial = node.op == "curve" and node.detail.partial and node.detail.name != "power"
    return [ZERO, ONE, -ONE] if partial else [ZERO]


def _applied(node: Node, args: list[Any]) -> fmpq_poly | None:
    if node.op == "sum":
        return args[0]
    if node.op in ("square", "product"):
        factors = [args[0], args[-1]]
    elif node.op == "curve" and node.detail in _POWERS:
        factors = args * int(node.detail.parameter)
    else:
        return None
    bits = sum(p.numer().height_bits() + p.denom().bit_length() for p in factors)
    if sum(p.degree() for p in factors) > MAX_DEGREE or bits > MAX_BITS:
        return None
    result = fmpq_poly([1])
    for factor in factors:
        result *= factor
    return result


_POWERS = {Curve("power", float(p)) for p in range(1, MAX_DEGREE + 1)}
