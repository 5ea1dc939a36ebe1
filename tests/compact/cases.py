"""Named requests that feed the tests of `compact`, each compiled once."""

from dataclasses import dataclass
from functools import cache

import numpy as np

import epsformer
from epsformer import Table


@dataclass(frozen=True)
class Case:
    formula: str
    numpy: object  # the same function on a batch (batch, n, d), written independently
    arguments: dict
    inside: object = None  # `where`, on a batch


def total(x):
    return x.sum(axis=1, keepdims=True)


UNIT, SIGNED = (0, 1), (-1, 1)

GRIDS = {
    "one token": Case("sin(3*x)", lambda x: np.sin(3 * x), dict(tokens=1, domain=SIGNED, eps=0.05)),
    "pair": Case(
        "sin(pi*x)*sin(pi*(sum(x)-x))*x",
        lambda x: np.sin(np.pi * x) * np.sin(np.pi * (total(x) - x)) * x,
        dict(tokens=2, domain=UNIT, eps=0.04),
    ),
    "triple": Case("x - sum(x)", lambda x: x - total(x), dict(tokens=3, domain=SIGNED, mesh=5)),
    "sequence": Case(
        "x*x[0] - x[1]",
        lambda x: x * x[:, :1] - x[:, 1:],
        dict(tokens=2, domain=SIGNED, eps=0.2),
    ),
    "sequence of four": Case(
        "x + 2*x[3]", lambda x: x + 2 * x[:, 3:], dict(tokens=4, domain=UNIT, mesh=3)
    ),
    "a domain for each feature": Case(
        "x + sum(x, axis=0)",
        lambda x: x + total(x),
        dict(tokens=3, features=2, domain=([0, -30], [0.001, 50]), mesh=2),
    ),
    "a domain for each token": Case(
        "x[0, 1]/100 + x[1, 0]",
        lambda x: np.repeat(x[:, :1, 1:] / 100 + x[:, 1:, :1], 2, axis=1),
        dict(tokens=2, features=2, domain=([[0, 0], [5, -1]], [[1, 100], [5.3, 1]]), mesh=3),
    ),
    "more outputs than features": Case(
        "concatenate([x, -1000*x, sum(x) + 0*x], axis=1)",
        lambda x: np.concatenate([x, -1000 * x, total(x) + 0 * x], axis=2),
        dict(tokens=2, domain=UNIT, mesh=7),
    ),
    "L_1": Case("x + sum(x)", lambda x: x + total(x), dict(tokens=2, domain=UNIT, eps=0.1, norm=1)),
    "L_4.5": Case("x*x", lambda x: x * x, dict(tokens=1, domain=UNIT, eps=0.02, norm=4.5)),
    "where": Case(
        "2*x",
        lambda x: 2 * x,
        dict(tokens=1, domain=SIGNED, eps=0.1, where="x*x <= 0.5"),
        inside=lambda x: (x * x <= 0.5).all(axis=(1, 2)),
    ),
    "far from zero": Case(
        "x - 1e9", lambda x: x - 1e9, dict(tokens=1, domain=(1e9, 1e9 + 1), mesh=9)
    ),
    "tiny in, huge out": Case(
        "x*1e40", lambda x: x * 1e40, dict(tokens=2, domain=(0, 1e-20), mesh=4)
    ),
    "huge in, tiny out": Case(
        "x/1e40", lambda x: x / 1e40, dict(tokens=1, domain=(-1e20, 0), mesh=4)
    ),
    "one cell": Case("x", lambda x: x, dict(tokens=2, domain=UNIT, mesh=1)),
    "zero": Case("0*x", lambda x: 0 * x, dict(tokens=2, domain=UNIT, eps=1e-9)),
}


def _tables():
    rng = np.random.default_rng(0)
    normal = rng.normal
    shared = np.unique(rng.integers(0, 3, (40, 4, 2)), axis=0).astype(float)
    pairs = normal(size=(6, 3, 2))
    both_orders = np.concatenate([pairs, pairs[:, ::-1]])
    bits = np.indices((2,) * 5).reshape(5, -1).T[:, :, None].astype(float)
    scales = [1e-30, 1.0, 1e30]
    return {
        "one row": (Table([1.5], [-2.5]), {}),
        "one token": (Table(normal(size=(30, 1, 4)), normal(size=(30, 1, 2))), {}),
        "sequences": (Table(normal(size=(12, 3, 2)), normal(size=(12, 3, 1))), {}),
        "reordered rows differ": (Table(both_orders, normal(size=(12, 3, 2))), {}),
        "sets": (Table(both_orders, both_orders * total(both_orders)), {"positions": False}),
        "shared tokens": (Table(shared, normal(size=(len(shared), 4, 1))), {}),
        "shared and tied tokens": (Table(shared, shared * total(shared)), {"positions": False}),
        "many tokens": (Table(normal(size=(2, 40, 1)), normal(size=(2, 40, 1))), {}),
        "many features": (Table(normal(size=(5, 2, 70)), normal(size=(5, 2, 1))), {}),
        "more outputs": (Table(normal(size=(8, 2, 1)), normal(size=(8, 2, 5))), {}),
        "feature scales": (Table(normal(size=(8, 2, 3)) * scales, normal(size=(8, 2, 1))), {}),
        "output scales": (Table(np.arange(9.0), normal(size=(9, 1, 3)) * [1e-12, 1, 1e4]), {}),
        "decades": (Table(np.logspace(-6, 6, 13), np.arange(13.0) / 3), {}),
        "timestamps": (Table(1e9 + 1e-6 * np.arange(24).reshape(4, 3, 2), normal(size=4)), {}),
        "constant inputs": (Table(np.full((1, 3, 1), 1e20), [[[1.0], [2.0], [3.1]]]), {}),
        "repeats within eps": (Table([1, 1, 2], [0.3, 0.3 + 1.5e-9, 7]), {}),
        "bit strings": (Table(bits, bits.sum(axis=1) % 2), {}),
        "signed zeros": (Table([[[0.0], [-0.0]], [[-0.0], [0.0]]], [1, 1]), {"positions": False}),
        "constant outputs": (Table(np.arange(5.0), np.full((5, 1, 2), [0, -7.3])), {}),
        "near twins": (Table([[[0.3], [1]], [[0.1 + 0.2], [2]], [[9], [9]]], [1.1, 2.2, 3.3]), {}),
    }


TABLES = _tables()
TABLE_EPS = 1e-9


@cache
def grid_model(name):
    case = GRIDS[name]
    return epsformer.compile(case.formula, method="compact", **case.arguments)


@cache
def table_model(name):
    table, arguments = TABLES[name]
    return epsformer.compile(table, eps=TABLE_EPS, **arguments)


def uniform(problem, count, seed=0):
    """Points of the problem's box."""
    return np.random.default_rng(seed).uniform(problem.lo, problem.hi, (count, *problem.lo.shape))


def wanted(case, x):
    """The function, taken as 0 where `where` fails."""
    return case.numpy(x) * (1 if case.inside is None else case.inside(x)[:, None, None])


def norm_of(problem, errors):
    """The L_p norm on the problem's box, from the errors at uniform points."""
    p = problem.norm
    mean = (abs(errors) ** p).sum(axis=(1, 2)).mean()
    return (mean * np.prod(problem.hi - problem.lo)) ** (1 / p)
