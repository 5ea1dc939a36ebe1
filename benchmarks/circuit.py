"""Circuits against their targets, beside a trained Transformer, Tracr and torchwright.

    python -m benchmarks.circuit [--train-seconds 60] [--peer-python PATH]

The full run takes about seven minutes, six of them training. Tracr and torchwright run meanwhile,
in the Python at PATH, which needs ``pip install torch tracr-pypi torchwright``.
"""

import argparse
import json
import shutil
import subprocess
import sys
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import epsformer
from benchmarks.circuit_tasks import TASKS, Result, Task, count, worst_error
from benchmarks.printing import table, verdict
from epsformer.model.certificate import format_bound

EPS, TIGHT_EPS, MAX_WIDTH = 1e-6, 1e-9, 40
FULL_TRAINING = 60
PEERS = {"torchwright": "torchwright", "Tracr": "tracr"}

Column = dict[str, Result | str]  # by task: a result, or why there is none


def build(task: Task, eps: float = EPS, tokens: int | None = None) -> epsformer.Model:
    shape = {"tokens": tokens or task.tokens, "features": task.features}
    return epsformer.compile(task.formula, **shape, domain=(task.lo, task.hi), eps=eps)


def timed(work: Callable[[], Any]) -> tuple[Any, float]:
    start = time.perf_counter()
    return work(), time.perf_counter() - start


def measure(task: Task, model: epsformer.Model) -> Result:
    arrays = [array for array in model.weights.tensors().values() if array.dtype.kind == "f"]
    error = worst_error(task, partial(model, runtime="reference"))
    return Result(model.depth, model.width, *count(arrays), error, model.certificate.bound)


def run_peer(python: str, package: str) -> Column:
    """A peer's results, measured in its own Python."""
    run = partial(subprocess.run, cwd=Path(__file__).parents[1], capture_output=True, text=True)
    if run([python, "-c", f"import {package}"]).returncode:
        return dict.fromkeys(TASKS, "not installed")
    done = run([python, "-m", f"benchmarks.circuit_{package}"])
    last_words = (done.stderr.strip().splitlines() or [f"exit status {done.returncode}"])[-1]
    column: Column = dict.fromkeys(TASKS, f"failed: {last_words}")
    for line in done.stdout.splitlines():
        if line.startswith("{"):
            column |= {name: Result(**fields) for name, fields in json.loads(line).items()}
    return column


def run_training(seconds: float) -> tuple[Column, dict[str, float]]:
    if not find_spec("torch"):
        return dict.fromkeys(TASKS, "torch is not installed"), {}
    from benchmarks.circuit_trained import train

    runs = {name: train(task, seconds) for name, task in TASKS.items()}
    return {name: run[0] for name, run in runs.items()}, {
        name: run[1] for name, run in runs.items()
    }


def target_row(task: Task, result: Result) -> list[object]:
    assert result.bound is not None
    small = result.depth <= task.blocks and result.width <= MAX_WIDTH
    return [
        f"`{task.formula}`",
        f"{task.tokens}, {task.features}",
        f"[{task.lo}, {task.hi}]",
        *cells(result),
        f"depth ≤ {task.blocks}, width ≤ {MAX_WIDTH}",
        verdict(small and result.error <= result.bound <= EPS),
    ]


def cells(result: Result) -> list[object]:
    bound = "none" if result.bound is None else format_bound(result.bound)
    sizes = [f"{result.dense:,}", f"{result.non_zero:,}"]
    return [result.depth, result.width, bound, f"{result.error:.2g}", *sizes]


def peer_row(name: str, tool: str, result: Result | str, ours: Result) -> list[object]:
    if isinstance(result, str):
        return [name, tool, result, *[""] * 6]
    fields = {"depth": "depth", "width": "width", "error": "error"}
    fields |= {"dense": "dense parameters", "non_zero": "non-zero parameters"}
    wins = [text for field, text in fields.items() if getattr(result, field) < getattr(ours, field)]
    return [name, tool, *cells(result), ", ".join(wins)]


def ratio_row(what: str, top: float, bottom: float, most: float) -> list[object]:
    figures = f"{top:.4g} / {bottom:.4g}"
    return [what, figures, f"{top / bottom:.3g}", f"≤ {most:.3g}", verdict(top <= most * bottom)]


def run_circuits() -> tuple[dict[str, Result], list[list[object]], dict[str, float]]:
    """Our results, the rows of the table of ratios, and the compile times."""
    epsformer.verify(build(TASKS["square"]))  # so that the timings leave out imports
    results, depths, checks, compile_seconds = {}, [], [], {}
    for name, task in TASKS.items():
        model, compile_seconds[name] = timed(partial(build, task))
        _, seconds = timed(partial(epsformer.verify, model))
        results[name] = measure(task, model)
        tight = build(task, TIGHT_EPS).depth
        depths.append(ratio_row(f"{name}: depth at 1e-9 / 1e-6", tight, model.depth, 2.5))
        *row, _, _ = ratio_row(f"{name}: verify / compile, s", seconds, compile_seconds[name], 10)
        allowed = max(10 * compile_seconds[name], 30)
        checks.append([*row, "≤ 10, or 30 s", verdict(seconds <= allowed)])
    long, short = build(TASKS["standardise"], tokens=1000).depth, results["standardise"].depth
    depths.append(ratio_row("standardise: depth at n = 1,000 / 8", long, short, 1.25))
    return results, depths + checks, compile_seconds


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("--train-seconds", type=float, default=FULL_TRAINING, help="for each task")
    parser.add_argument("--peer-python", default=sys.executable, help="a Python with the peers")
    options = parser.parse_args()
    if not options.train_seconds > 0:
        parser.error("--train-seconds must be positive")
    if not (python := shutil.which(options.peer_python)):
        parser.error(f"there is no program {options.peer_python}")

    ours, ratios, compile_seconds = run_circuits()
    with ThreadPoolExecutor(1) as pool:
        path = str(Path(python).absolute())
        peers = {tool: pool.submit(run_peer, path, package) for tool, package in PEERS.items()}
        trained, train_seconds = run_training(options.train_seconds)
    if train_seconds:
        times = compile_seconds["softmax"], train_seconds["softmax"]
        ratios.append(ratio_row("softmax: compile / training, s", *times, 1 / 30))
        if options.train_seconds != FULL_TRAINING:
            ratios[-1][-1] = f"not judged: the target is for {FULL_TRAINING} s"
    columns = {"epsformer": ours, f"trained for {options.train_seconds:g} s": trained}
    columns |= {tool: future.result() for tool, future in peers.items()}

    figures = ["depth", "width", "certified bound", "worst error found"]
    figures += ["dense parameters", "non-zero"]
    print(f"Circuits at ε = {EPS:g}, in float64. The other tools compute in float32.")
    table(
        ["function", "n and d", "domain", *figures, "target", "result"],
        (target_row(task, ours[name]) for name, task in TASKS.items()),
    )
    table(["ratio", "figures", "measured", "target", "result"], ratios)
    table(
        ["task", "tool", *figures, "beats epsformer on"],
        (
            peer_row(name, tool, c[name], ours[name])
            for name in TASKS
            for tool, c in columns.items()
        ),
    )
    print(
        "\nThe others' blocks have far more units and heads than our 4 and 2. torchwright attends "
        "causally, so it gets\neach sample as the features of one token. Tracr needs a finite "
        "vocabulary, so its inputs and tables are\nrounded to grids, and that counts in its error."
    )


if __name__ == "__main__":
    main()
