"""The grid methods: depth against eps, the cost of a million table entries, and `plan`.

Run as ``python -m benchmarks.grid``. Each large build runs in a process of its own, so that its
peak memory is its own.
"""

import multiprocessing
import resource
import sys
import time
from concurrent.futures import ProcessPoolExecutor

import numpy as np

import epsformer
from benchmarks.printing import table, verdict
from epsformer.formula.evaluate import evaluate

FUNCTIONS = {  # formula: its domain, and the least that proof's depth must be over compact's
    "sin(pi*x)*sin(pi*(sum(x)-x))*x": ((0, 1), 20),
    "x*x[0] - x[1]": ((-1, 1), 3),
}
TOLERANCES = (0.3, 0.15, 0.05, 0.02)
SIZES = (100_000, 1_000_000)
SAMPLES = 50_000


def measured_error(model: epsformer.Model) -> float:
    """The L_2 error on the box, from uniform points."""
    problem = model.data.problem
    x = np.random.default_rng(0).uniform(problem.lo, problem.hi, (SAMPLES, *problem.lo.shape))
    squares = ((model(x) - evaluate(problem.graph, x)) ** 2).sum(axis=(1, 2))
    return float(np.sqrt(squares.mean() * np.prod(problem.hi - problem.lo)))


def depths() -> None:
    rows = []
    for formula, (domain, factor) in FUNCTIONS.items():
        for eps in TOLERANCES:
            request = dict(tokens=2, domain=domain, eps=eps)
            proof = epsformer.plan(formula, method="proof", **request).depth
            planned = epsformer.plan(formula, method="compact", **request).depth
            model = epsformer.compile(formula, method="compact", **request)
            gain, slack = proof / model.depth, model.certificate.bound / measured_error(model)
            goal = f" (at least {factor}: {verdict(gain >= factor)})" * (eps == TOLERANCES[-1])
            off = planned / model.depth - 1
            rows.append(
                [
                    f"`{formula}`",
                    f"{eps:g}",
                    f"{proof:,}",
                    f"{model.depth:,}",
                    f"{gain:,.1f}{goal}",
                    f"{off:+.1%} ({verdict(abs(off) <= 0.1)})",
                    f"{slack:.2f} ({verdict(slack <= 2)})",
                ]
            )
    header = ["function", "ε", "`proof` blocks, planned", "`compact` blocks", "ratio"]
    table([*header, "`plan` off by (within 10%)", "bound ÷ error (at most 2)"], rows)


def request(kind: str, entries: int) -> tuple[object, dict]:
    """About that many pairs of a cell or a row with one of its tokens."""
    if kind == "set function":
        mesh = round((2 * entries) ** (1 / 3) - 1 / 3)
        return "x*mean(x)", dict(tokens=3, domain=(-1, 1), mesh=mesh)
    if kind == "sequence function":
        return "x*x[0] - x[1]", dict(tokens=2, domain=(-1, 1), mesh=round((entries / 2) ** 0.5))
    rng = np.random.default_rng(0)
    rows = epsformer.Table(rng.normal(size=(entries // 4, 4, 1)), rng.normal(size=entries // 4))
    return rows, dict(eps=1e-6)


def build(kind: str, entries: int) -> tuple[int, float, float, float]:
    """The depth, CPU seconds to compile, peak bytes of the process, and CPU seconds to verify."""
    epsformer.compile(epsformer.Table([0, 1], [0, 1]), eps=1)  # imports are not timed
    f, arguments = request(kind, entries)
    started = time.process_time()
    model = epsformer.compile(f, **arguments)
    built = time.process_time()
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    epsformer.verify(model)
    unit = 1 if sys.platform == "darwin" else 1024
    return model.depth, built - started, peak * unit, time.process_time() - built


def scaling() -> None:
    rows = []
    for kind in ("set function", "sequence function", "data table"):
        results = []
        for entries in SIZES:
            with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
                results.append(pool.submit(build, kind, entries).result())
        (_, small_seconds, small_peak, _), (depth, seconds, peak, checking) = results
        slower, larger = seconds / small_seconds, peak / small_peak
        rows.append(
            [
                kind,
                f"{depth:,}",
                f"{seconds:.1f} s",
                f"{peak / 1e6:,.0f} MB ({verdict(peak < 1e9)})",
                f"{slower:.1f} ({verdict(slower <= 12)})",
                f"{larger:.1f} ({verdict(larger <= 12)})",
                f"{checking:.1f} s ({verdict(checking <= max(30, 10 * seconds))})",
            ]
        )
    header = ["a million entries", "blocks", "compile", "peak memory (under 1 GB)"]
    header += ["time ÷ that of 100,000 (at most 12)", "memory likewise (at most 12)"]
    table([*header, "verify (at most 30 s or 10 compiles)"], rows)


if __name__ == "__main__":
    scaling()  # first, since a child's peak memory starts at its parent's
    depths()
