"""Black boxes fitted to 1e-6: blocks, calls, and the error that a search finds.

Run as ``python -m benchmarks.fit``. Needs SciPy.
"""

import math
import time
from collections.abc import Callable

import numpy as np
from scipy import optimize, special
from scipy.integrate import solve_ivp

import epsformer
from benchmarks.printing import table, verdict

EPS = 1e-6
SAMPLES, STARTS = 1500, 3  # of the search

Function = Callable[[np.ndarray], np.ndarray]


def pendulum(x: np.ndarray) -> np.ndarray:
    """The angle and speed of a pendulum of 1 m, half a second later."""

    def motion(_: float, state: np.ndarray) -> list[float]:
        return [state[1], -9.81 * math.sin(state[0])]

    return solve_ivp(motion, (0, 0.5), x[0], "DOP853", rtol=1e-11, atol=1e-12).y[None, :, -1]


TASKS = [  # name, function, domain, architecture, and the most blocks and calls
    ("`j0`", special.j0, ([0], [20]), "wide", 4, 300),
    ("`j0`, narrow", special.j0, ([0], [20]), "narrow", 60, 300),
    (
        "`betainc(a, 2.5, t)`",
        lambda x: special.betainc(x[0, 0], 2.5, x[0, 1]),
        ([1, 0.1], [4, 0.9]),
        "wide",
        20,
        2_000,
    ),
    ("pendulum", pendulum, ([-2, -2], [2, 2]), "wide", 30, 3_000),
    ("`elliprf`", lambda x: special.elliprf(*x[0]), ([0.5] * 3, [2] * 3), "wide", 40, 10_000),
]


def searched_error(model: epsformer.Model, function: Function) -> float:
    """The worst of random points, faces included, and then of a local search from the worst few."""
    lo, hi = model.data.problem.lo[0], model.data.problem.hi[0]

    def error(point: np.ndarray) -> float:
        return float(np.abs(model(point[None]) - function(point[None])).max())

    shares = np.random.default_rng(1).uniform(-0.05, 1.05, (SAMPLES, len(lo)))
    starts = sorted(np.clip(lo + (hi - lo) * shares, lo, hi), key=error)[-STARTS:]
    settings = dict(method="Nelder-Mead", bounds=optimize.Bounds(lo, hi), options={"maxfev": 100})
    found = (optimize.minimize(lambda x: -error(x) / EPS, x, **settings).x for x in starts)
    return max(map(error, found))


def row(
    name: str, function: Function, domain: tuple, architecture: str, blocks: int, calls: int
) -> list[object]:
    made = 0

    def counted(x: np.ndarray) -> np.ndarray:
        nonlocal made
        made += 1
        return function(x)

    request = dict(tokens=1, features=len(domain[0]), domain=domain, architecture=architecture)
    started = time.process_time()
    model = epsformer.compile(counted, eps=EPS, method="fit", **request)
    seconds = time.process_time() - started
    made -= len(model.data.extras["fit.points"])
    error = searched_error(model, function)
    return [
        name,
        f"{model.depth} (at most {blocks}: {verdict(model.depth <= blocks)})",
        f"{made:,} (at most {calls:,}: {verdict(made <= calls)})",
        f"{model.certificate.bound:.1e}",
        f"{error:.1e} ({verdict(error <= EPS)})",
        f"{seconds:.1f} s",
    ]


if __name__ == "__main__":
    header = ["function", "blocks", "calls, without the fresh points", "estimate"]
    table([*header, "error found (at most 1e-6)", "compile"], [row(*task) for task in TASKS])
