"""Expressions in one variable from text, built by operator overloading, and mpmath's values."""

import mpmath

from epsformer.numeric.functions import UNARY
from epsformer.numeric.rational import ONE, exact
from epsformer.program.curve import Curve
from epsformer.program.curves import Line, Sketch

MP = mpmath.mp.clone()
MP.prec = 1200


def expression(text):
    sketch = Sketch()

    def line(a):
        return a.line if isinstance(a, Term) else Line((), exact(a))

    def node(op, *args):
        return Term(sketch.add(op, *map(line, args)))

    def curve(a, *name):
        return Term(sketch.curve(Curve(*name), line(a)))

    class Term:
        def __init__(self, line):
            self.line = line

        def __add__(self, other):
            return Term(Line.combine((ONE, self.line), (ONE, line(other))))

        def __mul__(self, other):
            if isinstance(other, Term):
                return Term(sketch.product(self.line, other.line))
            return Term(Line.combine((exact(other), self.line)))

        def __truediv__(self, other):
            if isinstance(other, Term):
                return self * other**-1
            return Term(Line.combine((1 / exact(other), self.line)))

        def __pow__(self, p):
            return node("square", self) if p == 2 else curve(self, "power", float(p))

        __radd__, __rmul__ = __add__, __mul__
        __neg__ = lambda self: self * -1  # noqa: E731
        __sub__ = lambda self, other: self + -other  # noqa: E731
        __rsub__ = lambda self, other: -self + other  # noqa: E731
        __rtruediv__ = lambda self, other: self**-1 * other  # noqa: E731
        __gt__ = lambda self, other: node("positive", self - other)  # noqa: E731
        __lt__ = lambda self, other: node("positive", other - self)  # noqa: E731

    names = {name: lambda a, name=name: curve(a, name) for name in UNARY}
    names |= {op: lambda *args, op=op: node(op, *args) for op in ("abs", "max", "min", "where")}
    names |= {"sqrt": lambda a: a**0.5, "x": Term(Line.of(0))}
    return sketch.finish(eval(text, names).line)


def _real(function):
    def checked(t):
        value = function(t)
        if not (isinstance(value, MP.mpf) and MP.isfinite(value)):
            raise ValueError(value)
        return value

    return checked


_NAMES = {
    **{name: getattr(MP, name) for name in UNARY if hasattr(MP, name)},
    **{name: getattr(MP, name.replace("arc", "a")) for name in UNARY if name.startswith("arc")},
    "cbrt": lambda t: MP.sign(t) * MP.cbrt(abs(t)),
    "log2": lambda t: MP.log(t, 2),
    "sinc": MP.sincpi,
    "entr": lambda t: -t * MP.log(t) if t else t,
}
_NAMES = {name: _real(function) for name, function in _NAMES.items()}
_NAMES["where"] = lambda test, a, b: a if test else b


def true_value(text, x):
    """None where the expression has no real value."""
    try:
        value = MP.mpmathify(eval(text, _NAMES | {"x": MP.mpf(x)}))
    except (ZeroDivisionError, ValueError, TypeError):
        return None
    return value if isinstance(value, MP.mpf) and MP.isfinite(value) else None
