"""The kernel against PyTorch, onnxruntime and JAX, in one run and at equal threads.

    python -m benchmarks.kernel

Needs the `bench` extra. Each peer's variants are checked against the
model's output, and its fastest is kept. Times are the best of several calls, compilation apart.
Ours is the whole of `model(x)`, with its checks of the input.
"""

import multiprocessing
import os
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from functools import partial
from typing import NamedTuple

import numpy as np

import epsformer
from benchmarks.kernel_onnx import onnxruntime
from benchmarks.kernel_peers import Forward, is_wide, jax_jit, pytorch
from benchmarks.printing import verdict

BATCH = 4096
PEERS = {"PyTorch": pytorch, "onnxruntime": onnxruntime, "JAX": jax_jit}
GRAVITY = "r = x[None] - x[:, None]; sum(r/(sum(r*r, axis=2, keepdims=True) + 0.25)**1.5, axis=1)"


class Case(NamedTuple):
    name: str
    model: epsformer.Model
    x: np.ndarray
    target: int


def circuit_cases(architecture: str) -> list[Case]:
    build = partial(epsformer.compile, eps=1e-6, architecture=architecture)
    softmax = build("exp(x)/sum(exp(x))", tokens=8, domain=(-2, 2))
    gravity = build(GRAVITY, tokens=4, features=2, domain=(-1, 1))
    rng = np.random.default_rng(0)
    return [
        Case(name, model, rng.uniform(-reach, reach, (batch, model.tokens, model.features)), 5)
        for batch in (BATCH, 1)
        for name, model, reach in [("softmax", softmax, 2), ("gravity", gravity, 1)]
    ]


def compact_case() -> Case:
    lookup = epsformer.compile("sin(pi*x)*sin(pi*(sum(x)-x))*x", tokens=2, domain=(0, 1), mesh=628)
    return Case("compact", lookup, np.random.default_rng(0).uniform(0, 1, (BATCH, 2, 1)), 300)


def seconds(call: Callable[[], object], budget: float = 0.3) -> float:
    """The least time that a call takes, over ``budget`` seconds of calls."""
    deadline, best, calls = time.perf_counter() + budget, np.inf, 1
    while time.perf_counter() < deadline:
        start = time.perf_counter()
        for _ in range(calls):
            call()
        best = min(best, (time.perf_counter() - start) / calls)
        calls = max(1, int(1e-4 / best))  # the clock is too slow to time one short call
    return best


def peer_seconds(forward: Forward, x: np.ndarray, expected: np.ndarray, threads: int) -> float:
    """Splitting the batch beats the peers' own threads, as their operations are so small."""
    with ThreadPoolExecutor(threads) as pool:

        def call() -> np.ndarray:
            if threads == 1:
                return forward(x)
            return np.concatenate(list(pool.map(forward, np.split(x, threads))))

        start = time.perf_counter()
        np.testing.assert_allclose(call(), expected, rtol=0, atol=1e-8)
        first = time.perf_counter() - start
        return min(first, seconds(call)) if first < 2 else first


def measure(all_cases: list[Case], threads: int) -> list[dict[str, float]]:
    """Seconds a call, by runtime, in a process that is held to ``threads`` cores."""
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:threads])
    os.environ["NUMBA_NUM_THREADS"] = str(threads)
    results = []
    for _, model, x, _ in all_cases:
        expected = model(x)
        times = {"model(x)": seconds(partial(model, x), 1)}
        for name, variants in PEERS.items():
            forwards = variants(model.weights, model.outputs, x[: len(x) // threads])
            times[name] = min(peer_seconds(f, x, expected, threads) for f in forwards)
        results.append(times)
    return results


def peak_rate() -> float:
    """Multiply-adds a second on one core: independent chains that never leave the registers."""
    from numba import njit

    from epsformer.runtime.kernel.native.lanes import fma, load, store
    from epsformer.runtime.kernel.native.memory import address

    @njit
    def chains(values: np.ndarray, steps: int) -> None:
        p = address(values)
        w, a, b, c = load(p, 0), load(p, 8), load(p, 16), load(p, 24)
        d, e, f = load(p, 32), load(p, 40), load(p, 48)
        for _ in range(steps):
            a, b, c = fma(a, w, w), fma(b, w, w), fma(c, w, w)
            d, e, f = fma(d, w, w), fma(e, w, w), fma(f, w, w)
        store(p, 8, fma(a, b, fma(c, d, fma(e, f, w))))

    values, steps = np.linspace(0.1, 0.9, 56), 200_000
    chains(values, 1)
    return 6 * 8 * steps / seconds(lambda: chains(values, steps))


def multiply_adds(case: Case) -> int:
    """One for each token and non-zero weight of a matrix. Wide units share their dot products."""
    w = case.model.weights
    w_1 = np.concatenate([np.unique(rows, axis=0) for rows in w.w_1]) if is_wide(w) else w.w_1
    non_zero = sum(map(np.count_nonzero, (w_1, w.w_2, w.w_q, w.w_k, w.w_v, w.w_o)))
    return non_zero * w.tokens * len(case.x)


def duration(value: float) -> str:
    scale, unit = (1e6, "µs") if value < 1e-3 else (1e3, "ms") if value < 1 else (1, "s")
    return f"{value * scale:.3g} {unit}"


def report(all_cases: list[Case]) -> None:
    large = [case for case in all_cases if len(case.x) > 1]
    times = {}
    for threads, chosen in [(1, all_cases), (2, large)]:
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as fresh:
            times[threads] = fresh.submit(measure, chosen, threads).result()

    print(
        f"| model | blocks | batch | threads | model(x) | {' | '.join(PEERS)} | gain | target | |"
    )
    print("|---" * (8 + len(PEERS)) + "|")
    for threads, chosen in [(1, all_cases), (2, large)]:
        for case, row in zip(chosen, times[threads], strict=True):
            gain = min(row[name] for name in PEERS) / row["model(x)"]
            print(
                f"| {case.name} | {case.model.depth:,} | {len(case.x):,} | {threads} | "
                f"{' | '.join(map(duration, row.values()))} | {gain:,.1f}× | {case.target}× | "
                f"{verdict(gain >= case.target)} |"
            )

    peak = peak_rate()
    single = [row for case, row in zip(all_cases, times[1], strict=True) if len(case.x) > 1]
    print(f"\nOne core's peak: {peak / 1e9:.1f} billion float64 multiply-adds a second.\n")
    print("| model | ns per token and block | share of the peak | gain from a second thread |")
    print("|---|---|---|---|")
    for case, one, two in zip(large, single, times[2], strict=True):
        each = one["model(x)"] / (BATCH * case.model.tokens * case.model.depth)
        share = f"{multiply_adds(case) / one['model(x)'] / peak:.0%}"
        print(
            f"| {case.name} | {each * 1e9:.2g} | "
            f"{'none: blocks are skipped' if case.name == 'compact' else share} | "
            f"{one['model(x)'] / two['model(x)']:.2f}× |"
        )


if __name__ == "__main__":
    report([*circuit_cases("narrow"), compact_case()])
