"""A curve that is any expression in one variable."""

from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from epsformer.numeric.functions import Array
from epsformer.numeric.interval import Interval
from epsformer.program.curve import Curve
from epsformer.program.curves import enclosure, evaluation
from epsformer.program.curves.dag import Dag, Line, Node
from epsformer.program.curves.text import spell


@dataclass(frozen=True, kw_only=True)
class Expression(Curve):
    """Where it has no value but a limit, it takes the limit."""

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


@lru_cache(maxsize=256)
def dag_of(curve: Curve) -> Dag:
    """Any curve as an expression."""
    if isinstance(curve, Expression):
        return curve.dag
    return Dag((Node("curve", (Line.of(0),), curve),))
