"""Builds an expression, in spellings that Taylor models and intervals bound well."""

from epsformer.numeric.rational import ONE, Q
from epsformer.program.curve import EXP, Curve
from epsformer.program.curves.dag import Dag, Line, Node
from epsformer.program.curves.expression import Expression

MAX_EXPONENTIALS = 4

_LOG, _INVERSE = Curve("log"), Curve("power", -1.0)
_HALVES = {
    "exp": [(ONE, 1)],
    "cosh": [(ONE / 2, 1), (ONE / 2, -1)],
    "sinh": [(ONE / 2, 1), (-ONE / 2, -1)],
}

Exponentials = list[tuple[Q, Line]]
"""Each c and s of Σ c·exp(s)."""


class Sketch:
    """Collects an expression's nodes, without repeats. ``Line.of(0)`` is the variable.

    >>> import numpy as np
    >>> sketch, t = Sketch(), Line.of(0)
    >>> sine, inverse = sketch.curve(Curve("sin"), t), sketch.curve(Curve("power", -1.0), t)
    >>> sinc = sketch.finish(sketch.add("product", sine, inverse))
    >>> sinc.text("x"), sinc.evaluate(np.zeros(1)).tolist()
    ('sin(x)*x**-1', [1.0])
    """

    def __init__(self) -> None:
        self._values: dict[Node, int] = {}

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
        if curve == _INVERSE and (inner := self._single(a)) and inner[1].detail == Curve("tan"):
            cosine, sine = (self.curve(Curve(name), *inner[1].args) for name in ("cos", "sin"))
            return Line.combine((1 / inner[0], self.product(cosine, self.curve(_INVERSE, sine))))
        if curve == _LOG and len(terms := self._exponentials(a)) == 2:
            (c, r), (k, s) = terms
            if c == k > 0:  # log(c·exp(r) + c·exp(s)) = log(c) + r + softplus(s - r)
                rest = self.curve(Curve("softplus"), s.minus(r))
                level = Line() if c == 1 else self.curve(_LOG, Line((), c))
                return Line.combine((ONE, level), (ONE, r), (ONE, rest))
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

    def product(self, a: Line, b: Line) -> Line:
        """Exponentials in a quotient cancel, which intervals could see only on short cells."""
        for above, other in ((a, b), (b, a)):
            if (inverse := self._single(other)) and inverse[1].detail == _INVERSE:
                below = self._exponentials(*inverse[1].args)
                if below and all(c > 0 for c, _ in below) and (ratio := self._ratio(above, below)):
                    return Line.combine((inverse[0], ratio))
        return self.add("product", a, b)

    def _ratio(self, above: Line, below: Exponentials, *, nested: bool = False) -> Line | None:
        """exp(s)/Σ c·exp(r) = 1/Σ c·exp(r - s), for each term of ``above`` or of a factor of it."""
        if terms := self._exponentials(above):
            sums = (Line.combine(*((c, self._exp(r.minus(s))) for c, r in below)) for _, s in terms)
            pairs = zip(terms, sums, strict=True)
            return Line.combine(*((n, self.curve(_INVERSE, total)) for (n, _), total in pairs))
        if not nested and (inner := self._single(above)) and inner[1].op == "product":
            for a, b in (inner[1].args, inner[1].args[::-1]):
                if ratio := self._ratio(a, below, nested=True):
                    return Line.combine((inner[0], self.add("product", ratio, b)))
        return None

    def _exp(self, a: Line) -> Line:
        return Line((), ONE) if a == Line() else self.curve(EXP, a)

    def _exponentials(self, a: Line) -> Exponentials:
        """Nothing, unless ``a`` is a short sum of exponentials and a constant."""
        found = [(a.constant, Line())] * (a.constant != 0)
        for value, c in a.terms:
            inner = self._single(Line.of(value))
            if not inner or inner[1].op != "curve" or inner[1].detail.name not in _HALVES:
                return []
            for share, sign in _HALVES[inner[1].detail.name]:
                found.append((c * share, Line.combine((Q(sign), inner[1].args[0]))))
        return found if a.terms and len(found) <= MAX_EXPONENTIALS else []

    def _single(self, a: Line) -> tuple[Q, Node] | None:
        """c and the node, if ``a`` is c times one node."""
        if len(a.terms) != 1 or a.constant != 0 or a.terms[0][0] == 0:
            return None
        return a.terms[0][1], list(self._values)[a.terms[0][0] - 1]
