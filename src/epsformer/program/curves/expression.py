"""A curve that is any expression in one variable."""

from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np

from epsformer.numeric.chebyshev import Chebyshev
from epsformer.numeric.functions import Array
from epsformer.numeric.interval import Interval
from epsformer.numeric.rational import ONE, Q
from epsformer.program.curve import Curve, Tabulated
from epsformer.program.curves import enclosure, evaluation
from epsformer.program.curves.dag import Dag, Line, Node
from epsformer.program.curves.text import spell

_LOG, _INVERSE = Curve("log"), Curve("power", -1.0)


@dataclass(frozen=True, kw_only=True)
class Expression(Curve):
    """Where it has no value but a limit, it takes the limit.

    >>> sketch, t = Sketch(), Line.of(0)
    >>> sine, inverse = sketch.curve(Curve("sin"), t), sketch.curve(Curve("power", -1.0), t)
    >>> sinc = sketch.finish(sketch.add("product", sine, inverse))
    >>> sinc.text("x"), sinc.evaluate(np.zeros(1)).tolist()
    ('sin(x)*x**-1', [1.0])
    """

    name: str = "expression"
    dag: Dag

    @property
    def partial(self) -> bool:
        return any(node.op == "curve" and node.detail.partial for node in self.dag.nodes)

    def evaluate(self, t: Array) -> Array:
        return evaluation.evaluate(self.dag, t)

    def enclose(self, t: Interval) -> Interval:
        return enclosure.enclose(self.dag, t)

    def to_json(self) -> Any:
        def stored(line: Line) -> Any:
            return [str(line.constant), *([value, str(c)] for value, c in line.terms)]

        return [
            self.name,
            [
                [node.detail.to_json() if node.op == "curve" else node.op, *map(stored, node.args)]
                for node in self.dag.nodes
            ],
        ]

    def text(self, argument: str) -> str:
        return spell(self.dag, len(self.dag.nodes), argument)


class Sketch:
    """Collects an expression's nodes, without repeats. ``Line.of(0)`` is the variable."""

    def __init__(self) -> None:
        self._values: dict[Node, int] = {}

    def __len__(self) -> int:
        return len(self._values)

    def add(self, op: str, *args: Line, detail: Curve | None = None) -> Line:
        return Line.of(self._values.setdefault(Node(op, args, detail), len(self._values) + 1))

    def curve(self, curve: Curve, a: Line) -> Line:
        """Logarithms are written as such, so that a zero can be seen to outweigh them, and 1/tan
        as cos/sin, which has no pole at π/2."""
        if isinstance(curve, Expression):
            values = [a]
            for node in curve.dag.nodes:
                args = [
                    Line.combine(*((c, values[v]) for v, c in line.terms), constant=line.constant)
                    for line in node.args
                ]
                values.append(self.add(node.op, *args, detail=node.detail))
            return values[-1]
        if curve == _INVERSE and len(a.terms) == 1 and a.constant == 0 and a.terms[0][0] > 0:
            [(value, scale)] = a.terms
            if (inner := list(self._values)[value - 1]).detail == Curve("tan"):
                cosine, sine = (self.curve(Curve(name), *inner.args) for name in ("cos", "sin"))
                cotangent = self.add("product", cosine, self.curve(_INVERSE, sine))
                return Line.combine((1 / scale, cotangent))
        if curve.name == "log1p":
            return self.curve(_LOG, Line.combine((ONE, a), constant=ONE))
        if curve.name == "arctanh":
            logs = (self.curve(_LOG, Line.combine((s, a), constant=ONE)) for s in (ONE, -ONE))
            return Line.combine(*zip((Q(1, 2), Q(-1, 2)), logs, strict=True))
        return self.add("curve", a, detail=curve)

    def finish(self, result: Line) -> Expression:
        """Raises ValueError if the expression is too large."""
        nodes = tuple(self._values)
        last = () if nodes and result == Line.of(len(nodes)) else (Node("sum", (result,)),)
        return Expression(dag=Dag(nodes + last))


@lru_cache(maxsize=256)
def dag_of(curve: Curve) -> Dag:
    """Any curve as an expression."""
    if isinstance(curve, Expression):
        return curve.dag
    return Dag((Node("curve", (Line.of(0),), curve),))


def curve_from_json(data: Any) -> Curve:
    """The inverse of ``to_json``. Raises ValueError or TypeError on anything else."""
    name, detail = data
    if name == "chebyshev":
        return Tabulated(series=Chebyshev(np.array(detail, np.float64)))
    if name != "expression":
        return Curve(str(name), float(detail))

    def line(constant: str, *terms: Any) -> Line:
        parts = ((Q(str(c)), Line.of(int(value))) for value, c in terms)
        return Line.combine(*parts, constant=Q(str(constant)))

    nodes = []
    for head, *args in detail:
        if not isinstance(head, str) and head[0] == "expression":
            raise ValueError("an expression holds no other")
        op, curve = (head, None) if isinstance(head, str) else ("curve", curve_from_json(head))
        nodes.append(Node(op, tuple(line(*arg) for arg in args), curve))
    return Expression(dag=Dag(tuple(nodes)))
