"""Narrow and wide circuits against their targets for size and for time.

python -m benchmarks.circuit
"""

import time
from collections.abc import Callable
from functools import partial
from typing import Any

import epsformer
from benchmarks.circuit_tasks import TASKS, Result, Task, count, worst_error
from benchmarks.printing import table, verdict
from epsformer.model.certificate import format_bound

EPS, TIGHT_EPS = 1e-6, 1e-9
SIZES = ("narrow", "wide")
FIGURES = ["depth", "width", "certified bound", "worst error found", "dense parameters", "non-zero"]


def build(task: Task, architecture: Any = "narrow", **changes: Any) -> epsformer.Model:
    request = {"tokens": task.tokens, "features": task.features, "domain": (task.lo, task.hi)}
    request |= {"eps": EPS, "architecture": architecture}
    return epsformer.compile(task.formula, **request | changes)


def timed(work: Callable[[], Any]) -> tuple[Any, float]:
    start = time.perf_counter()
    return work(), time.perf_counter() - start


def measure(task: Task, model: epsformer.Model) -> Result:
    arrays = [array for array in model.weights.tensors().values() if array.dtype.kind == "f"]
    error = worst_error(task, partial(model, runtime="reference"))
    return Result(model.depth, model.width, *count(arrays), error, model.certificate.bound)


def cells(result: Result) -> list[object]:
    bound = "none" if result.bound is None else format_bound(result.bound)
    sizes = [f"{result.dense:,}", f"{result.non_zero:,}"]
    return [result.depth, result.width, bound, f"{result.error:.2g}", *sizes]


def sizes(model: epsformer.Model) -> str:
    return ", ".join(map(str, vars(model.architecture).values()))


def ratio_row(what: str, top: float, bottom: float, most: float, enough: float = 0) -> list[object]:
    """``top`` should be at most ``most`` times ``bottom``, or else at most ``enough``."""
    target = f"≤ {most:.3g}" + f", or {enough:g} s" * bool(enough)
    met = top <= max(most * bottom, enough)
    return [what, f"{top:.3g} / {bottom:.3g}", f"{top / bottom:.3g}", target, verdict(met)]


def verify_by_units() -> list[object]:
    """A square takes one block of nearly all the units, at the tolerance that they allow."""
    seconds = []
    for units in (4096, 256):
        model = build(TASKS["square"], epsformer.Architecture(1, 1, units), eps=0.56 / units**2)
        assert model.depth == 1 and model.weights.w_1.any(axis=2).mean() > 0.9
        seconds.append(min(timed(partial(epsformer.verify, model))[1] for _ in range(3)))
    return ratio_row("verify at 4,096 / 256 units, s", *seconds, 25)


def main() -> None:
    epsformer.verify(build(TASKS["softmax"], eps=0.1))  # so that the timings leave out imports
    rows, ratios = [], []
    for name, task in TASKS.items():
        seconds = []
        for architecture, most in zip(SIZES, task.blocks, strict=True):
            model, compiling = timed(partial(build, task, architecture))
            result, verifying = measure(task, model), timed(partial(epsformer.verify, model))[1]
            met = result.depth <= most and result.error <= model.certificate.bound <= EPS
            times = f"{compiling:.2f}, {verifying:.2f}"
            rows.append([name, sizes(model), *cells(result), times, f"≤ {most}: {verdict(met)}"])
            seconds.append(compiling)
        ratios.append(ratio_row(f"{name}: compile wide / narrow, s", *seconds[::-1], 3, 1))
    depths = [[build(task, eps=eps).depth for eps in (TIGHT_EPS, EPS)] for task in TASKS.values()]
    tight, usual = max(depths, key=lambda pair: pair[0] / pair[1])
    ratios.append(ratio_row("narrow depth at 1e-9 / 1e-6, at worst", tight, usual, 2.5))
    long, short = (build(TASKS["standardise"], tokens=n).depth for n in (1000, 8))
    ratios.append(ratio_row("standardise: narrow depth at n = 1,000 / 8", long, short, 1.25))
    ratios.append(verify_by_units())
    table(["function", "heads, size, units", *FIGURES, "compile, verify (s)", "depth target"], rows)
    table(["ratio", "figures", "measured", "target", "result"], ratios)


if __name__ == "__main__":
    main()
