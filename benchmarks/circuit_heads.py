"""Attention, linear maps over the tokens and sorting, at 128 tokens, against their targets.

python -m benchmarks.circuit_heads
"""

import resource
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from typing import Any

import numpy as np
from scipy.special import softmax

import epsformer
from benchmarks.circuit import EPS, build, sizes, timed
from benchmarks.circuit_tasks import TASKS, Task, worst_error
from benchmarks.printing import table, verdict
from epsformer.model.certificate import format_bound

TOKENS = 128
RNG = np.random.default_rng(0)
W_Q, W_K, W_V, W_O = RNG.normal(0, 0.25, (4, 16, 16))
W_1, W_2 = RNG.normal(0, 0.25, (16, 64)), RNG.normal(0, 0.125, (64, 16))
MATRIX = RNG.normal(0, 0.1, (TOKENS, TOKENS))


def attention(x: np.ndarray) -> np.ndarray:
    return softmax(x @ x.T, axis=1) @ x


def block(x: np.ndarray) -> np.ndarray:
    q, k, v = ((x @ w).reshape(len(x), 4, 4).transpose(1, 0, 2) for w in (W_Q, W_K, W_V))
    heads = softmax(q @ k.transpose(0, 2, 1) / 2, axis=-1) @ v
    x = x + heads.transpose(1, 0, 2).reshape(x.shape) @ W_O
    return x + np.maximum(x @ W_1, 0) @ W_2


def smoother(x: np.ndarray) -> np.ndarray:
    weights = np.exp(-((x[:, :1] - x[:, :1].T) ** 2) / (2 * 0.2**2))
    return weights @ x[:, 1:] / weights.sum(axis=1, keepdims=True)


def moving_average(x: np.ndarray) -> np.ndarray:
    y = [x[0]]
    for token in x[1:]:
        y.append(0.9 * y[-1] + 0.1 * token)
    return np.stack(y)


def descent(x: np.ndarray) -> np.ndarray:
    inputs, targets, w = x[:, :2], x[:, 2], np.zeros(2)
    for _ in range(10):
        w = w - 0.5 * inputs.T @ (inputs @ w - targets) / len(x)
    return (inputs @ w)[:, None]


EVERY_LENGTH = {"tokens": range(1, TOKENS + 1), "causal": True}
CASES: dict[str, tuple[Callable[[Any], Any], int, int, dict[str, Any]]] = {  # f, d, blocks, options
    "`softmax(x @ x.T, axis=1) @ x`, 4 features": (attention, 4, 2, {}),
    "the same, narrow, 1 feature": (attention, 1, 3, {"architecture": "narrow"}),
    "a Transformer block: 16 features, 4 heads, 64 ReLUs": (block, 16, 3, {}),
    "Gaussian kernel smoother": (smoother, 2, 4, {}),
    "`x[::-1]`": (lambda x: x[::-1], 1, 2, {}),
    "`roll`": (lambda x: np.roll(x, 1, axis=0), 1, 2, {}),
    "causal `cumsum`, every length": (lambda x: np.cumsum(x, axis=0), 1, 2, EVERY_LENGTH),
    "constant `A @ x`": (lambda x: MATRIX @ x, 1, 3, {}),
    "a moving average as a loop": (moving_average, 1, 3, {}),
    "`sort`": (lambda x: np.sort(x, axis=0), 1, 5, {}),
    "`median`": (lambda x: np.median(x) + 0 * x, 1, 5, {}),
    "10 steps of gradient descent": (descent, 3, 48, {}),
}


def compiled(f: Callable[[Any], Any], features: int, **options: Any) -> epsformer.Model:
    request = {"tokens": TOKENS, "domain": (-1, 1), "eps": EPS, "architecture": "wide"}
    return epsformer.compile(f, features=features, **request | options)


def long_attention() -> tuple[int, float]:
    """The depth at 1,024 tokens, and the peak MB of compiling, verifying and running it."""
    model = compiled(attention, 4, tokens=1024)
    epsformer.verify(model)
    model(RNG.uniform(-1, 1, (8, 1024, 4)))
    return model.depth, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def main() -> None:
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        long_depth, megabytes = pool.submit(long_attention).result()
    build(TASKS["square"])  # so that the timings leave out imports
    allowed = max(10 * timed(partial(build, TASKS["softmax"], "wide"))[1], 5)
    rows = []
    for name, (f, features, blocks, options) in CASES.items():
        model, seconds = timed(partial(compiled, f, features, **options))
        batched = partial(lambda f, x: np.array(list(map(f, x))), f)
        task = Task(name, "", batched, TOKENS, features, -1, 1, (blocks, blocks))
        error, bound = worst_error(task, model, 32, 8), model.certificate.bound
        depth = f"{model.depth} (≤ {blocks}: {verdict(model.depth <= blocks)})"
        time = f"{seconds:.2f} ({verdict(seconds <= allowed)})"
        rows.append(
            [name, depth, sizes(model), model.width, format_bound(bound), f"{error:.2g}", time]
        )
    header = ["function", "depth", "heads, size, units", "width", "certified bound"]
    table([*header, "worst error found", f"compile, s (≤ {allowed:.2g})"], rows)
    met = long_depth == compiled(attention, 4).depth and megabytes < 1000
    print(f"\nAttention at 1,024 tokens: depth {long_depth}, {megabytes:.0f} MB: {verdict(met)}")


if __name__ == "__main__":
    main()
