"""Problems and meshes for the mesh tests, and an error integral that shares no code with them."""

import itertools
from fractions import Fraction

import numpy as np

from epsformer.check.mesh import Mesh
from epsformer.formula.evaluate import evaluate
from epsformer.formula.parsing.parse import parse, parse_condition
from epsformer.problem import Problem


def problem(formula, n=1, d=1, domain=(0, 1), positions=True, norm=2.0, where=None, **more):
    graph = parse(formula, n, d)
    lo, hi = (np.broadcast_to(np.asarray(end, float), (n, d)).copy() for end in domain)
    return Problem(
        method="compact",
        tokens=n,
        features=d,
        outputs=graph.outputs,
        lo=lo,
        hi=hi,
        norm=norm,
        positions=positions,
        formula=formula,
        where=where,
        condition=where and parse_condition(where, n, d),
        **{"graph": graph, **more},
    )


def black_box(formula, n=1, d=1, **more):
    """A problem without a graph, and the function behind it."""
    graph = parse(formula, n, d)
    return problem(formula, n, d, graph=None, **more), lambda x: evaluate(graph, x)


def layout(task, pad=0.0, strip=Fraction(0)):
    reach = pad * (task.hi - task.lo)
    return lambda size: Mesh(task.lo - reach, task.hi + reach, size, (strip, strip), strip)


def clamp_of(values):
    return min(values.min(initial=0), 0), max(values.max(initial=0), 0)


def measure(task, mesh, values, ties=True, f=None, samples=100_000):
    """The L_p error of the table, and the worst entry error on K, at stratified points."""
    n, d, m = task.tokens, task.features, mesh.size
    side = max(m, int(samples ** (1 / (n * d))) // m * m)
    place = np.indices((side,) * (n * d)).reshape(n * d, -1).T.reshape(-1, n, d)
    share = (place + np.random.default_rng(0).random(place.shape)) / side
    lo, hi = mesh.lo.astype(float), mesh.hi.astype(float)
    x = lo + share * (hi - lo)
    table = np.zeros((m**d,) * n + values.shape[1:])
    if task.positions:
        rows = itertools.product(range(m**d), repeat=n)
    else:
        choose = itertools.combinations_with_replacement if ties else itertools.combinations
        rows = choose(range(m**d), n)
    for row, value in zip(rows, values, strict=True):
        for order in [range(n)] if task.positions else itertools.permutations(range(n)):
            table[tuple(row[j] for j in order)] = value[list(order)]
    codes = (place // (side // m) * m ** np.arange(d)).sum(axis=2)
    in_k = ((task.lo <= x) & (x <= task.hi)).all(axis=(1, 2))
    if task.condition is not None:
        in_k &= evaluate(task.condition, x).reshape(len(x), -1).all(axis=1)
    error = table[tuple(codes.T)]
    error[in_k] -= (f or (lambda x: evaluate(task.graph, x)))(x[in_k])
    error = np.abs(error) * (in_k | (not task.positions))[:, None, None]
    top = error.max() or 1.0
    total = ((error / top) ** task.norm).sum(axis=(1, 2)).mean() * (hi - lo).prod()
    return top * total ** (1 / task.norm), error[in_k].max(initial=0)


SET = "sin(pi*x)*sin(pi*(sum(x)-x))*x"
BALL = "sum(x*x) <= 1"

# name -> (arguments of `problem`, size, the most that the bound may be over the true error)
CASES = {
    "square": (dict(formula="x*x", domain=(-1, 1)), 12, 1.1),
    "set": (dict(formula=SET, n=2, positions=False), 12, 1.15),
    "sequence": (dict(formula="x*x[0] - x[1]", n=2, domain=(-1, 1)), 10, 1.1),
    "softmax": (dict(formula="exp(x)/sum(exp(x))", n=3, domain=(-2, 2), positions=False), 8, 1.6),
    "two features": (dict(formula="x*mean(x, axis=0)", n=2, d=2, positions=False), 4, 1.2),
    "wide": (dict(formula="stack([x[:, 0], sin(3*x[:, 0]), x[:, 0]**3], axis=1)"), 9, 1.1),
    "kink": (dict(formula="abs(x - 0.3)"), 7, 1.1),
    "sort": (dict(formula="sort(x, axis=0)", n=2), 9, 1.2),
    "root": (dict(formula="sqrt(abs(x))", domain=(-1, 1)), 10, 1.2),
    "spike": (dict(formula="exp(-1e4*(x - 0.37)**2)"), 5, 1.3),
    "jump": (dict(formula="sign(x - 0.31)"), 8, 1.2),
    "loose denominator": (dict(formula="1/(x*x - x + 0.26)"), 3, 1.5),
    "p = 1": (dict(formula=SET, n=2, norm=1.0), 10, 1.45),
    "p = 1.5": (dict(formula=SET, n=2, norm=1.5), 10, 1.3),
    "p = 3": (dict(formula=SET, n=2, norm=3.0), 10, 1.2),
    "p = 7": (dict(formula=SET, n=2, norm=7.0), 10, 1.4),
    "p = 60": (dict(formula="x*x", norm=60.0), 10, 1.2),
    "tiny values": (dict(formula="1e-200*x*x"), 10, 1.1),
    "huge values": (dict(formula="1e200*x*x", norm=3.0), 10, 1.1),
    "far domain": (dict(formula="x*x", domain=(1e5, 2e5)), 10, 1.1),
    "ball": (dict(formula="x + 2", n=2, domain=(-1, 1), where=BALL), 9, 1.2),
    "ball, no positions": (
        dict(formula="x + 2", n=2, domain=(-1, 1), where=BALL, positions=False),
        9,
        1.2,
    ),
    "triangle": (dict(formula="x + 5", n=2, where="x[0] + x[1] <= 1"), 8, 1.2),
    "hemisphere": (dict(formula="sqrt(1 - sum(x*x))", n=2, domain=(-1, 1), where=BALL), 8, 1.3),
    "pole in an edge cell": (dict(formula="1/x", domain=(-1, 1), where="abs(x) >= 0.05"), 5, 1.3),
    "pole in a hole": (
        dict(formula="x/sum(x*x)", n=2, domain=(-1, 1), where="sum(x*x) >= 0.04", positions=False),
        3,
        1.5,
    ),
}
