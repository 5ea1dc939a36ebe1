"""Seeded random formulas, domains and conditions."""

import numpy as np

_POOLED = ("mean", "sum", "max", "min", "var", "prod", "median", "logsumexp")
UNARY = [
    *("sin({c}*{a})", "cos({c}*{a})", "tanh({c}*{a})", "exp(-({a})**2)", "arctan({a})"),
    *("abs({a} - {c})", "relu({a})", "gelu({a})", "sigmoid({a})", "({a})**2", "({a})**3"),
    *("sqrt(abs({a}))", "log(({a})**2 + 0.3)", "1/(abs({a}) + 0.2)", "arcsinh({a})"),
    *("clip({a}, -0.5, 0.7)", "arcsin(sin({a})/2)", "({c}*{a})", "({a}/3 + {c})"),
    *(f"({name}({{a}}, axis={{axis}}, keepdims=True) + 0*x)" for name in _POOLED),
    *("softmax({a}, axis=0)", "sort({a}, axis=0)", "cumsum({a}, axis=0)"),
    *("roll({a}, 1, axis={axis})", "({a})[::-1]", "(({a})[-1] + 0*x)"),
    "sum(abs(({a})[None] - x[:, None]), axis={axis})",
]
BINARY = [
    *("({a} + {b})", "({a} - {b})", "({a}*{b})", "({a}*{b})", "({a}/(1 + ({b})**2))"),
    *("maximum({a}, {b})", "minimum({a}, {b})", "hypot({a}, {b} + 3)"),
    "log(exp({a}) + mean(exp({b}), axis={axis}, keepdims=True))",
    "(exp({a})/(exp({b}) + 2*sum(exp({a}), axis={axis}, keepdims=True)))",
]
_MEASURES = [
    *("x", "x[0]", "x[:, -1]", "sum(x)", "abs(x)", "abs(sum(x))", "x*x", "sqrt(sum(x*x))"),
    *("max(x)", "x - mean(x)", "x[0] - x[-1]", "x[None] - x[:, None]", "x.T", "sin(3*x)"),
]
_JOINS = ["{}", "{}", "all({})", "any({})", "({}) & ({})", "({}) | ({})", "~(~({}) | ~({}))"]


def random_formula(rng, operations, unary=UNARY, binary=BINARY):
    """Assignments that may each use any earlier value, so that sub-expressions are shared."""
    names, lines = ["x"], []
    for i in range(operations):
        template = rng.choice(binary if rng.random() < 0.35 else unary)
        text = template.format(
            a=names[-1], b=rng.choice(names), c=round(rng.uniform(-4, 4), 2), axis=rng.integers(2)
        )
        lines.append(f"v{i} = {text}")
        names.append(f"v{i}")
    return "; ".join([*lines, names[-1]])


def random_domain(rng, shape):
    """One for all entries, one a feature, one a token or one an entry."""
    lo = rng.uniform(-2, 1, [(), shape[1:], (shape[0], 1), shape][rng.integers(4)])
    return lo, lo + rng.choice([0.01, 0.5, 1, 2, 3])


def random_condition(rng, samples):
    """A condition that a good share of the ``samples`` (batch, n, d) meet."""

    def comparison():
        measure, side = rng.choice(_MEASURES), rng.choice([1, -1])
        highest = [np.max(side * with_numpy(measure, x)) for x in samples]
        limit = float(side * np.quantile(highest, 0.75) + side * 1e-3)
        return f"({measure}) {'<=' if side > 0 else '>'} {limit}"

    join = rng.choice(_JOINS)
    first = comparison()
    if join.count("{}") == 1:
        return join.format(first)
    return join.format(f"all({first})", f"all({comparison()})")


def _logsumexp(a, **how):
    return np.log(np.sum(np.exp(a), **how))


_NUMPY = vars(np) | {
    "relu": lambda a: np.maximum(a, 0),
    "sigmoid": lambda a: 1 / (1 + np.exp(-a)),
    "softmax": lambda a, axis: np.exp(a - _logsumexp(a, axis=axis, keepdims=True)),
    "logsumexp": _logsumexp,
}


def with_numpy(formula, x):
    """The formula, run by Python and NumPy. It has no gelu."""
    *assignments, result = formula.split("; ")
    scope = _NUMPY | {"x": x}
    exec("\n".join([*assignments, f"result = {result}"]), scope)
    return scope["result"]
