"""Black boxes for fits, and a search for their true error."""

import numpy as np

from epsformer.constructions.fit.assemble import find_fit
from epsformer.problem.request import make_request

EPS = 1e-6


class Box:
    """``function`` of the features of one token, for a batch. It counts its calls."""

    def __init__(self, function):
        self.function, self.calls = function, 0

    def __call__(self, x):
        self.calls += len(x)
        return np.reshape(self.function(*x[:, 0].T), (-1, len(x))).T[:, None]


def arguments(features=1, domain=(-1, 1), **more):
    fixed = dict(tokens=1, eps=EPS, method="fit", batched=True)
    return fixed | dict(features=features, domain=domain, **more)


def fit(box, *more, **named):
    """The problem and its fit, which is not compiled."""
    problem, job = make_request(box, **arguments(*more, **named))
    return problem, find_fit(problem, job)


def worst_error(approximation, box, problem, near=()):
    """From random points, the faces, points ever closer to those ``near``, and a local search."""
    rng, lo, hi = np.random.default_rng(1), problem.lo, problem.hi
    points = [lo + (hi - lo) * rng.uniform(-0.1, 1.1, (3000, *lo.shape))]
    steps = 10.0 ** -np.linspace(1, 24, 300)[:, None, None]
    points += [place + side * steps + 0 * lo for place in near for side in (-1, 1)]
    x = np.clip(np.concatenate(points), lo, hi)
    for reach in (0.03, 0.003, 0):
        errors = np.abs(approximation(x) - box(x)).max(axis=(1, 2))
        best = x[np.argsort(-errors)[:10]]
        moved = best.repeat(30, axis=0) + reach * (hi - lo) * rng.normal(size=(300, *lo.shape))
        x = np.clip(np.concatenate([best, moved]), lo, hi)
    return errors.max()
