"""Named requests, their models, and inputs that reach every cell."""

import itertools
from functools import cache

import numpy as np

from epsformer.check.mesh import Mesh
from epsformer.constructions import proof
from epsformer.formula.evaluate import evaluate
from epsformer.model.exact import parse_rational
from epsformer.numeric.rational import Q, rationals
from epsformer.problem.request import make_problem

BOX = {"domain": (-1, 2)}
MESHES = {
    "one token": ("x*x", {"tokens": 1, "mesh": 4, **BOX}),
    "set": ("x*sum(x)", {"tokens": 2, "mesh": 4, **BOX}),
    "set of three": ("x - mean(x)", {"tokens": 3, "mesh": 5, **BOX}),
    "set of pairs": ("x + sum(x)", {"tokens": 2, "features": 2, "mesh": 3, **BOX}),
    "set, wider": (
        "concatenate([x, 1 - x, sum(x) + 0*x], axis=1)",
        {"tokens": 2, "mesh": 3, **BOX},
    ),
    "set, narrower": ("x[:, :1] - x[:, 1:]", {"tokens": 2, "features": 2, "mesh": 2, **BOX}),
    "one token, tagged": ("1 - x", {"tokens": 1, "mesh": 2, "positions": True, **BOX}),
    "sequence": ("x*x[0] - x[1]", {"tokens": 2, "mesh": 4, **BOX}),
    "sequence of three": ("cumsum(x, axis=0)", {"tokens": 3, "mesh": 3, **BOX}),
    "sequence of pairs": (
        "x - 2*x[0]",
        {"tokens": 2, "features": 2, "mesh": 2, "domain": ([0, -100], [0.001, 300])},
    ),
    "a box for each token": ("x", {"tokens": 2, "mesh": 3, "domain": ([[0], [5]], [[1], [8]])}),
    "sequence, wider": ("concatenate([x, x[::-1]], axis=1)", {"tokens": 2, "mesh": 3, **BOX}),
}
TOLERANCES = {
    "set example": (
        "sin(pi*x)*sin(pi*(sum(x)-x))*x",
        {"tokens": 2, "domain": (0, 1), "eps": 0.15},
    ),
    "sequence example": ("x*x[0] - x[1]", {"tokens": 2, "domain": (-1, 1), "eps": 0.3}),
    "L_1 on a disc": (
        "x",
        {"tokens": 2, "domain": (-1, 1), "eps": 1.5, "norm": 1, "where": "sum(x*x) <= 1"},
    ),
    "L_3.5 on a triangle": (
        "x*x[1]",
        {"tokens": 2, "domain": (0, 1), "eps": 0.1, "norm": 3.5, "where": "x[0] <= x[1]"},
    ),
    "L_40": ("abs(x)", {"tokens": 1, "domain": (-1, 1), "eps": 0.2, "norm": 40, "positions": True}),
    "L_40, not 0 at the edge": ("x + 1", {"tokens": 1, "domain": (1, 2), "eps": 0.1, "norm": 40}),
    "large at the edge": ("x + 1e12", {"tokens": 1, "domain": (0, 1), "eps": 0.1}),
    "far from 0": ("x", {"tokens": 1, "domain": (1e5, 2e5), "eps": 1e6}),
    "tiny": ("x", {"tokens": 1, "domain": (1e-7, 3e-7), "eps": 3e-12}),
}
CASES = MESHES | TOLERANCES


def request(f, **arguments):
    return make_problem(f, method="proof", **arguments)


@cache
def model(name):
    f, arguments = CASES[name]
    return proof.build(request(f, **arguments))


def mesh_of(data):
    claims, parse = data.claims, np.frompyfunc(parse_rational, 1, 1)
    lo, hi, strips, margin = (
        parse(np.array(claims[key], object)) for key in ("lo", "hi", "strips", "margin")
    )
    return Mesh(lo, hi, claims["mesh"], tuple(strips), margin)


def all_digits(data):
    """(cells, n, d): every cell of the mesh."""
    shape = data.problem.lo.shape
    digits = itertools.product(range(data.claims["mesh"]), repeat=shape[0] * shape[1])
    return np.array(list(digits)).reshape(-1, *shape)


def points(data, digits, place=0.5):
    """The point ``place`` of the way through each cell's core, kept one float inside it."""
    mesh = mesh_of(data)
    below, above = mesh.strips
    place = rationals(place)
    x = (mesh.lo + (digits + below + place * (1 - below - above)) * mesh.step).astype(float)
    return np.nextafter(x, (mesh.lo + (digits + Q(1, 2)) * mesh.step).astype(float))


def duplicated(digits):
    return np.array([len(set(map(tuple, cell))) < len(cell) for cell in digits.tolist()])


def target(problem, x):
    """f on K, 0 elsewhere, and the mask of K."""
    inside = ((problem.lo <= x) & (x <= problem.hi)).all(axis=(1, 2))
    if problem.condition is not None:
        inside &= evaluate(problem.condition, x).reshape(len(x), -1).all(axis=1)
    return np.where(inside[:, None, None], evaluate(problem.graph, x), 0), inside


def measured_error(data, forward, per_cell=6):
    """The L_p error by the midpoint rule. ``forward`` is called once for each cell."""
    problem, mesh, digits = data.problem, mesh_of(data), all_digits(data)
    y = forward(points(data, digits))
    lo, step = mesh.lo.astype(float), mesh.step.astype(float)
    total, middles = 0.0, (np.arange(per_cell) + 0.5) / per_cell
    for place in itertools.product(middles, repeat=lo.size):
        f, inside = target(problem, lo + (digits + np.reshape(place, lo.shape)) * step)
        counted = inside | (not problem.positions)
        total += (abs(y - f)[counted] ** problem.norm).sum()
    return (total * step.prod() / per_cell**lo.size) ** (1 / problem.norm)
