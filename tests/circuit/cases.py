"""Named functions that the circuit tests share."""

from dataclasses import dataclass, field
from functools import cache

import numpy as np

import epsformer

STANDARDISE = "c = x - mean(x); c/sqrt(mean(c*c) + 0.1)"
GRAVITY = "r = x[None] - x[:, None]; sum(r/(sum(r*r, axis=2, keepdims=True) + 0.25)**1.5, axis=1)"


@dataclass(frozen=True, eq=False)
class Case:
    formula: str
    tokens: int = 1
    features: int = 1
    domain: tuple = (-1, 1)
    eps: float = 1e-6
    options: dict = field(default_factory=dict)

    def compile(self, **changes):
        arguments = {name: getattr(self, name) for name in ("tokens", "features", "domain", "eps")}
        return epsformer.compile(self.formula, **arguments | self.options | changes)


def _cut(formula, condition, *shape):
    return Case(formula, *shape, options={"where": condition})


def _single(formula, *shape, eps):
    return Case(formula, *shape, eps=eps, options={"dtype": "float32"})


TARGETS = {  # name -> the most blocks that it may take, narrow and wide
    "square": (6, 2),
    "times mean": (8, 3),
    "standardise": (39, 7),
    "softmax": (53, 7),
    "sort": (6, 4),
    "gravity": (284, 14),
}

_WHOLE_LINE = "exp expm1 sin cos tan arctan sinh cosh tanh arcsinh erf relu sigmoid gelu softplus"
_REDUCTIONS = ["sum", "mean", "var", "std", "prod", "min", "max", "median", "norm", "logsumexp"]

CASES = {
    "square": Case("x**2"),
    "times mean": Case("x*mean(x)", 8),
    "standardise": Case(STANDARDISE, 8),
    "softmax": Case("exp(x)/sum(exp(x))", 8, 1, (-2, 2)),
    "sort": Case("sort(x, axis=0)", 4, 1, (0, 1)),
    "gravity": Case(GRAVITY, 4, 2),
    # Hard but continuous, at 1e-6 of the largest output.
    "cusp": Case("sqrt(abs(x))"),
    "fast sine": Case("sin(200*x)"),
    "near pole": Case("1/(x + 0.001)", domain=(0, 1), eps=1e-3),
    "spike": Case("exp(-1e6*(x - 0.37)**2)", domain=(0, 1)),
    "hypot": Case("hypot(x[:, :1], x[:, 1:])", 1, 2, eps=1.4e-6),
    "large inputs": Case("1/x", domain=(1e5, 2e5), eps=1e-11),
    "small inputs": Case("x*log(x)", domain=(1e-7, 3e-7), eps=4e-12),
    "offset cosine": Case("cos(x)", domain=(1e5, 2e5)),
    "steep step": Case("tanh(1e6*x)"),
    "wide gelu": Case("gelu(1e4*x)", eps=1e-2),
    "wide softmax": Case("softmax(x, axis=0)", 3, 1, (-1000, 1000)),
    "far gelu": Case("gelu(x)", domain=(1e5, 2e5), eps=0.2),
    "own and pooled scores": Case("log(exp(2*x) + mean(exp(x)))", 3, eps=1e-4),
    "own score in a softmax": Case("exp(x)/(exp(2*x) + sum(exp(x)))", 3, eps=1e-4),
    "root of the spread": Case("sqrt(max(x) - min(x))", 4, eps=1e-3),
    "semicircle": Case("sqrt(x - x*x)", domain=(0, 1)),
    "variance written out": Case("x/sqrt(sum(x*x)/8 - mean(x)**2 + 0.1)", 8),
    "loose intervals": Case("1/(x*x*x - x*x + 3)", 3),
    **{name: Case(f"{name}(x)") for name in [*_WHOLE_LINE.split(), "arcsin", "arccos", "cbrt"]},
    **{name: Case(f"{name}(x)", domain=(0.1, 3)) for name in ["log", "log2", "log10", "log1p"]},
    "arccosh": Case("arccosh(x)", domain=(1, 3)),
    "arctanh": Case("arctanh(x)", domain=(-0.99, 0.9)),
    "odd power": Case("x**5 - x**-3", domain=(-2, -0.5)),
    "real power": Case("x**0.3", domain=(0, 2)),
    "variable power": Case("2**x + x**x", domain=(0.5, 2)),
    "clip": Case("clip(3*x, -1, 0.5) + minimum(x, -x/3)"),
    **{
        f"{name} of {what}": Case(f"{name}(x, axis={axis}, keepdims=True)", *shape, eps=1e-5)
        for name in _REDUCTIONS
        for what, axis, shape in [("tokens", 0, (3, 1)), ("features", 1, (2, 3))]
    },
    "softmax of features": Case("softmax(x, axis=1)", 2, 2, eps=1e-4),
    "sort of features": Case("sort(x, axis=1)", 1, 9),
    "cumsum": Case("cumsum(cumsum(x, axis=0), axis=1)", 11, 2),
    "long product": Case("prod(x)", 12),
    "positive product": Case("prod(x)", 9, 1, (0.5, 1.5)),
    "negative product": Case("prod(x)", 5, 1, (-1.5, -0.5)),
    "product of curves": Case("prod(sin(x))", 7),
    "indexing": Case("x*x[0] - x[1]", 2),
    "roll": Case("x*roll(x, 1, axis=0)", 5),
    "slices": Case("sum((x[1:] - x[:-1])**2) + concatenate([x[2:], x[:2]])", 4),
    "flattened": Case("x.reshape(2, 3).T", 3, 2),
    "constants by token": Case("x*arange(4)[:, None] + (arange(4)**2)[:, None]", 4),
    "factors that cancel": Case("x*(x + 1e-9*sin(x))", eps=1e-4),
    "leaky relu": Case("where(x > 0, x, 0.1*x) + (1 - 2*x)*(x >= 0.5)", 2),
    "any answer": Case("sort(x, axis=0)", 2, eps=1.7e308),
    "matmul": Case("x @ x.T @ x", 2, 2, eps=1e-4),
    "wider": Case("stack([x[:, 0], -x[:, 0], x[:, 0]**2], axis=1)", 3),
    "swap": Case("x[:, ::-1]", 2, 3),
    "identity": Case("x", 2, 2),
    "constant": Case("0*x + 3"),
    "one point": Case("exp(x)*x", 2, 1, (2, 2)),
    "long sum": Case(" + ".join(f"abs(x - {k / 20})" for k in range(30))),
    "domain by token": Case("x/x[1]", 2, 1, (np.array([[-1], [2]]), np.array([[1], [3]]))),
    "pole cut out": _cut("1/x", "abs(x) >= 0.1", 3),
    "pole between tokens": _cut("1/(x[0] - x[1])", "abs(x[0] - x[1]) >= 0.2", 3),
    "ball": _cut("sqrt(1 - sum(x*x))", "sum(x*x) <= 1", 2),
    "ball by its norm": _cut("sqrt(1 - sum(x*x))", "not norm(x) > 1", 3),
    "pooled pole cut out": _cut("x/sum(x)", "abs(sum(x)) >= 0.5", 8),
    "shell": _cut("x/sqrt(sum(x*x))", "sum(x*x) >= 0.25", 2),
    "jump cut out": _cut("sign(x) + x", "abs(x) > 0.1"),
    # Close to the floor, where rounding is much of the bound.
    "fine square": Case("x**2", eps=1e-14),
    "fine product": Case("x*mean(x)", 8, eps=1e-13),
    "fine standardise": Case(STANDARDISE, 8, eps=1e-10),
    "fine maximum": Case("max(x) - min(x)", 5, eps=1e-13),
    "single square": _single("x**2", eps=3e-6),
    "single sine": _single("sin(7*x)", eps=5e-5),
    "single factors that cancel": _single("x*(x + 1e-60*abs(x))", eps=1e-4),
    "single sort": _single("sort(x, axis=0)", 4, eps=1e-4),
    "single standardise": _single(STANDARDISE, 8, eps=1e-3),
    "single inexact domain": _single("x/3 + abs(x)", 1, 1, (0.1, 0.7), eps=1e-6),
}


@cache
def model(name):
    return CASES[name].compile()
