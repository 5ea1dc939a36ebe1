"""The circuit tasks in torchwright. Run by `benchmarks.circuit`; prints a JSON line for each.

Its attention is causal, so no token can see a later one. Each sample is therefore given whole, as
the features of one position, which spares it all communication between tokens. Products use its
SwiGLU library, where they are exact, and sorting its ReLU library, where min is. Its tables alone
lose several digits in its float32, so here they only seed a Newton step.
"""

import json
import math
from collections.abc import Callable
from dataclasses import asdict
from itertools import combinations

import numpy as np
import torch
from torchwright import compile_headless
from torchwright.graph import Node
from torchwright.ops.inout_nodes import create_input
from torchwright.ops.linear import (
    add,
    add_const,
    concat,
    multiply_const,
    negate,
    slice_columns,
    subtract,
    sum_nodes,
)
from torchwright.ops.relu.arithmetic_ops import min as minimum
from torchwright.ops.swiglu.arithmetic_ops import multiply, piecewise_linear, square

from benchmarks.circuit_tasks import TASKS, Result, Task, count, worst_error

KNOTS = 96
UNITS = 128  # with many more, its compiler folds a Newton step back into a table, good to 1e-3
WIDTHS = {"square": 16, "times mean": 32, "standardise": 64, "sort": 32}
DEFAULT_WIDTH = 128


def inverse_root(x: Node, root: int, lo: float, hi: float) -> Node:
    """x^(-1/root) for root 1 or 2: a table's g, then g + g(1 - x·g^root)/root."""
    knots = np.geomspace(lo, hi, KNOTS).tolist()
    g = piecewise_linear(x, knots, lambda v: v ** (-1 / root), input_scale=1024)
    product = multiply(x, g) if root == 1 else multiply(x, square(g))
    return multiply(g, add_const(multiply_const(product, -1 / root), 1 + 1 / root))


def exp(x: Node) -> Node:
    """Taylor's series of exp(x/4) to degree 7, squared twice."""
    powers = {1: multiply_const(x, 0.25)}
    for degree in range(2, 8):
        powers[degree] = multiply(powers[degree // 2], powers[degree - degree // 2])
    terms = [multiply_const(power, 1 / math.factorial(k)) for k, power in powers.items()]
    return square(square(add_const(sum_nodes(terms), 1.0)))


def mean(xs: list[Node]) -> Node:
    return multiply_const(sum_nodes(xs), 1 / len(xs))


def times_mean(xs: list[Node]) -> list[Node]:
    average = mean(xs)
    return [multiply(x, average) for x in xs]


def standardise(xs: list[Node]) -> list[Node]:
    average = mean(xs)
    centred = [subtract(x, average) for x in xs]
    variance = add_const(mean([square(c) for c in centred]), 0.1)
    scale = inverse_root(variance, 2, 0.1, 1.1)
    return [multiply(c, scale) for c in centred]


def softmax(xs: list[Node]) -> list[Node]:
    powers = [exp(x) for x in xs]
    scale = inverse_root(sum_nodes(powers), 1, len(xs) * math.exp(-2), len(xs) * math.exp(2))
    return [multiply(power, scale) for power in powers]


def sort(xs: list[Node]) -> list[Node]:
    xs = list(xs)
    for i, j in ((0, 1), (2, 3), (0, 2), (1, 3), (1, 2)):
        least = minimum(xs[i], xs[j])
        xs[i], xs[j] = least, subtract(add(xs[i], xs[j]), least)
    return xs


def gravity(xs: list[Node]) -> list[Node]:
    pulls: list[list[Node]] = [[] for _ in xs]
    for i, j in combinations(range(0, len(xs), 2), 2):
        r = [subtract(xs[j + axis], xs[i + axis]) for axis in (0, 1)]
        distance = add_const(add(square(r[0]), square(r[1])), 0.25)
        inverse = inverse_root(distance, 2, 0.25, 8.25)
        for axis in (0, 1):
            pull = multiply(multiply(r[axis], inverse), square(inverse))
            pulls[i + axis].append(pull)
            pulls[j + axis].append(negate(pull))
    return [sum_nodes(terms) for terms in pulls]


PROGRAMS: dict[str, Callable[[list[Node]], list[Node]]] = {
    "square": lambda xs: [square(x) for x in xs],
    "times mean": times_mean,
    "standardise": standardise,
    "softmax": softmax,
    "sort": sort,
    "gravity": gravity,
}


def measure(task: Task) -> Result:
    size = task.tokens * task.features
    sample = create_input("x", size, value_range=(task.lo, task.hi))
    output = concat(PROGRAMS[task.name]([slice_columns(sample, i, 1) for i in range(size)]))
    width = WIDTHS.get(task.name, DEFAULT_WIDTH)
    compiled = compile_headless(output, d=width, d_head=16, n_heads=32, d_hidden=UNITS)

    def model(x: np.ndarray) -> np.ndarray:
        rows = torch.from_numpy(x.reshape(-1, size)).float()
        return compiled(rows).numpy().reshape(x.shape)

    parts = [
        part
        for layer in compiled.net.layers
        for part in (layer.attn.attn, *vars(layer.mlp).values())
    ]
    arrays = [
        value.numpy()
        for part in parts
        for value in getattr(part, "__dict__", {}).values()
        if isinstance(value, torch.Tensor)
    ]
    return Result(compiled.n_layers, compiled.net.d, *count(arrays), worst_error(task, model))


if __name__ == "__main__":
    torch.set_num_threads(1)
    for name, task in TASKS.items():
        print(json.dumps({name: asdict(measure(task))}), flush=True)
