"""Token programs beside Tracr's compiler, and at large sizes: python -m benchmarks.tokens

Both compilers get the same objects from Tracr's library. Tracr spends most of a first compilation
in JAX, which keeps what it has built for each shape, so the time of a second one is given too.
"""

import logging
import resource
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from string import ascii_lowercase
from typing import Any

import epsformer
from benchmarks.printing import table, verdict
from epsformer.rasp import library

SMALL, LARGE = (100, 128), (1000, 512)
SCALING = {
    "reverse": (library.reverse(), False),
    "histogram": (library.histogram(), False),
    "induction": (library.induction(0), True),
}


def timed(work: Callable[[], Any], repeats: int = 1) -> tuple[Any, float]:
    """The result, and the least CPU time."""
    seconds = []
    for _ in range(repeats):
        start = time.process_time()
        result = work()
        seconds.append(time.process_time() - start)
    return result, min(seconds)


def programs() -> Iterator[tuple[str, Any, set[Any], int]]:
    """The first of Tracr's test cases of each kind, and then its library at 26 × 16."""
    from tracr.compiler import lib, test_cases
    from tracr.rasp import rasp

    kinds: dict[str, Any] = {}
    for case in test_cases.TEST_CASES:
        kinds.setdefault(case["testcase_name"].rstrip("1234").rstrip("_"), case)
    for name, case in kinds.items():
        if not name.endswith(("numerical", "_two", "_a", "_ab", "dyck3")):
            yield name.removeprefix("make_"), case["program"], case["vocab"], case["max_seq_len"]
    letters, numbers, tokens = set(ascii_lowercase), set(range(1, 27)), rasp.tokens
    yield "frac_prevs", lib.make_frac_prevs(tokens == "a"), letters, 16
    yield "shift_by_one", lib.shift_by(1, tokens), letters, 16
    yield "detect_pattern_abc", lib.detect_pattern(tokens, "abc"), letters, 16
    yield "reverse", lib.make_reverse(tokens), letters, 16
    yield "length", lib.make_length(), letters, 16
    yield "pair_balance", lib.make_pair_balance(tokens, "a", "b"), letters, 16
    yield "shuffle_dyck2", lib.make_shuffle_dyck(["ab", "cd"]), letters, 16
    yield "hist", lib.make_hist(), letters, 16
    yield "sort_unique", lib.make_sort_unique(tokens, tokens), numbers, 16
    yield "sort", lib.make_sort(tokens, tokens, max_seq_len=16, min_key=1), numbers, 16
    yield "sort_freq", lib.make_sort_freq(16), numbers, 16
    yield "count_less_freq", lib.make_count_less_freq(2), letters, 16
    yield "count", lib.make_count(tokens, "a"), letters, 16


def compare(program: Any, vocab: set[Any], tokens: int) -> tuple[float, ...]:
    """Layers, dense parameters and seconds: ours, and then Tracr's. Last, Tracr's second time."""
    from tracr.compiler.compiling import compile_rasp_to_model

    def tracr() -> Any:
        return compile_rasp_to_model(program, vocab, tokens, compiler_bos="BOS")

    model, seconds = timed(lambda: epsformer.compile(program, vocab=vocab, tokens=tokens), 2)
    (peer, first), (_, second) = timed(tracr), timed(tracr)
    tensors = model.data.weights.tensors()
    ours = sum(array.size for name, array in tensors.items() if name != "attn.block")
    theirs = sum(array.size for layer in peer.params.values() for array in layer.values())
    layers = model.data.weights.depth, peer.model_config.num_layers
    return *layers, ours, theirs, seconds, first, second


def beside_tracr() -> list[tuple[str, str, bool]]:
    logging.disable(logging.WARNING)
    cases = list(programs())
    compare(cases[0][1], {"l", "m"}, 2)  # imports, and JAX's start
    rows, results = [], []
    for name, program, vocab, tokens in cases:
        try:
            results.append(r := compare(program, vocab, tokens))
        except ValueError as error:  # Tracr cannot lay out a head with more values than keys
            print(f"Tracr fails on {name} at {len(vocab)} × {tokens}: {error}", flush=True)
            continue
        sizes = f"{len(vocab)} × {tokens}", *r[:2], *(f"{n:,}" for n in r[2:4])
        rows.append((name, *sizes, *(f"{1e3 * seconds:,.0f}" for seconds in r[4:])))
    columns = "layers", "Tracr's", "parameters", "Tracr's", "ms", "Tracr's", "Tracr again"
    table(("program", "tokens × positions", *columns), rows)
    deeper = sum(r[0] > r[1] for r in results)
    share = statistics.geometric_mean(r[2] / r[3] for r in results)
    first, second = (statistics.geometric_mean(r[k] / r[4] for r in results) for k in (5, 6))
    least = min(r[5] / r[4] for r in results)
    return [
        ("never more layers than Tracr", f"more on {deeper} of {len(results)}", deeper == 0),
        ("at most half its parameters", f"{share:.3f} of them", share <= 0.5),
        (
            "10 times faster, proof included",
            f"{first:.0f} times, and {least:.1f} at the least; {second:.1f} times its second run",
            first >= 10,
        ),
    ]


def one_size(name: str) -> None:
    """In a process of its own, so that the peak of memory is this program's."""
    program, causal = SCALING[name]
    for size, tokens in (SMALL, LARGE):
        sizes = {"vocab": range(size), "tokens": tokens, "causal": causal}
        model, seconds = timed(lambda sizes=sizes: epsformer.compile(program, **sizes), 4)
        print(seconds, model.data.weights.depth)
    print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024)


def at_scale() -> list[tuple[str, str, bool]]:
    rows, targets = [], []
    for name in SCALING:
        command = [sys.executable, "-m", "benchmarks.tokens", name]
        printed = subprocess.run(command, capture_output=True, text=True, check=True).stdout
        small, _, large, depth, megabytes = map(float, printed.split())
        times = f"{1e3 * small:.0f}", f"{1e3 * large:.0f}"
        rows.append((name, *times, f"{depth:.0f}", f"{megabytes:.0f}"))
        figure = f"{large / small:.1f} times, {megabytes:.0f} MB"
        met = large <= 20 * small and megabytes < 1000
        targets.append((f"{name}: at most 20 times the time, under 1 GB", figure, met))
    table(("program", "ms at 100 × 128", "ms at 1,000 × 512", "blocks", "peak MB"), rows)
    return [*targets, ("induction in 2 blocks", f"{depth:.0f}", depth <= 2)]


def main() -> None:
    targets = at_scale() + beside_tracr()
    table(("target", "measured", ""), ((*row[:2], verdict(row[2])) for row in targets))


if __name__ == "__main__":
    one_size(sys.argv[1]) if len(sys.argv) > 1 else main()
