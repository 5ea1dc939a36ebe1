"""Wide circuits beside torchwright and Tracr, or beside a trained Transformer.

    python -m benchmarks.circuit_peers [--peer-python PATH]
    python -m benchmarks.circuit_peers --train-seconds 60

The Python at PATH needs ``pip install torch tracr-pypi torchwright``.
"""

import argparse
import json
import shutil
import subprocess
import sys
from functools import partial
from importlib.util import find_spec
from pathlib import Path

from benchmarks.circuit import FIGURES, build, cells, measure
from benchmarks.circuit_tasks import TASKS, Result
from benchmarks.printing import table, verdict

SMALLER = ("standardise", "softmax", "sort")  # than torchwright's, is the target
PEERS = {"torchwright": "torchwright", "Tracr": "tracr"}

Column = dict[str, Result | str]  # by task: a result, or why there is none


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


def run_training(seconds: float) -> Column:
    if not find_spec("torch"):
        return dict.fromkeys(TASKS, "torch is not installed")
    from benchmarks.circuit_trained import train

    return {name: train(task, seconds)[0] for name, task in TASKS.items()}


def peer_row(name: str, tool: str, result: Result | str, ours: Result) -> list[object]:
    if isinstance(result, str):
        return [name, tool, result, *[""] * 6]
    fields = {"depth": "depth", "width": "width", "error": "error"}
    fields |= {"dense": "dense parameters", "non_zero": "non-zero parameters"}
    wins = [text for field, text in fields.items() if getattr(result, field) < getattr(ours, field)]
    return [name, tool, *cells(result), ", ".join(wins)]


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("--train-seconds", type=float, help="train on each task for this long")
    parser.add_argument("--peer-python", default=sys.executable, help="a Python with the peers")
    options = parser.parse_args()
    if options.train_seconds is not None and not options.train_seconds > 0:
        parser.error("--train-seconds must be positive")
    if not (python := shutil.which(options.peer_python)):
        parser.error(f"there is no program {options.peer_python}")

    ours = {name: measure(task, build(task, "wide")) for name, task in TASKS.items()}
    columns: dict[str, Column] = {"epsformer, wide": dict(ours)}
    if options.train_seconds:
        columns[f"trained for {options.train_seconds:g} s"] = run_training(options.train_seconds)
    else:
        path = str(Path(python).absolute())
        columns |= {tool: run_peer(path, package) for tool, package in PEERS.items()}
    rows = (
        peer_row(name, tool, c[name], ours[name]) for name in TASKS for tool, c in columns.items()
    )
    table(["task", "tool", *FIGURES, "beats epsformer on"], rows)
    for name in SMALLER:
        if isinstance(peer := columns.get("torchwright", {}).get(name), Result):
            ratio = ours[name].dense / peer.dense
            print(f"{name}: {ratio:.2f} of torchwright's dense parameters, {verdict(ratio < 1)}")


if __name__ == "__main__":
    main()
