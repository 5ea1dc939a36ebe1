"""The circuit tasks in Tracr. Run by `benchmarks.circuit`; prints a JSON line for each.

Tracr needs a finite vocabulary, and its heads average only zeros and ones. So inputs are rounded
to a grid, heads copy tokens, and each operation on two values is a table whose results are rounded
to as many levels. A table has levels² hidden units, which is what limits the accuracy.
"""

import json
import math
from collections.abc import Callable
from dataclasses import asdict, dataclass

import jax
import numpy as np
from tracr.compiler import compiling, lib
from tracr.rasp import rasp

from benchmarks.circuit_tasks import TASKS, Result, Task, count, worst_error

LEVELS = {"square": 513, "sort": 65, "gravity": 17}
DEFAULT_LEVELS = 33


@dataclass(frozen=True)
class Value:
    """A sequence of integer codes, the number that each code means, and the tokens in a sample."""

    codes: rasp.SOp
    numbers: np.ndarray
    tokens: int

    def rolled(self, shift: int) -> "Value":
        """The value at the token ``shift`` places on."""
        other = rasp.Select(rasp.indices, rasp.indices, lambda k, q: k == (q + shift) % self.tokens)
        return Value(rasp.Aggregate(other, self.codes), self.numbers, self.tokens)

    def mapped(self, f: Callable[[np.ndarray], np.ndarray]) -> "Value":
        """A function of one value is free: only the meaning of the codes changes."""
        return Value(self.codes, f(self.numbers), self.tokens)


def table(f: Callable, a: Value, b: Value, geometric: bool = False) -> Value:
    exact = f(a.numbers[:, None], b.numbers)
    spacing = np.geomspace if geometric else np.linspace
    numbers = spacing(exact.min(), exact.max(), len(a.numbers))
    codes = np.abs(exact[..., None] - numbers).argmin(axis=-1).tolist()
    return Value(rasp.SequenceMap(lambda i, j: codes[i][j], a.codes, b.codes), numbers, a.tokens)


def mean(x: Value, geometric: bool = False) -> Value:
    """By doubling, for a power of two of tokens."""
    for level in range(int(math.log2(x.tokens))):
        x = table(lambda a, b: (a + b) / 2, x, x.rolled(2**level), geometric)
    return x


def square(x: Value) -> list[Value]:
    last = len(x.numbers) - 1  # the grid is symmetric, so x and -x share a code
    return [Value(rasp.Map(lambda i: min(i, last - i), x.codes), x.numbers**2, x.tokens)]


def standardise(x: Value) -> list[Value]:
    centred = table(np.subtract, x, mean(x))
    variance = mean(centred.mapped(lambda c: c * c + 0.1), geometric=True)
    limit = math.sqrt(x.tokens - 1)
    return [table(lambda c, v: np.clip(c / np.sqrt(v), -limit, limit), centred, variance)]


def softmax(x: Value) -> list[Value]:
    power = x.mapped(np.exp)
    average = mean(power, geometric=True)
    return [table(lambda p, m: np.minimum(p / m / x.tokens, 1), power, average)]


def sort(x: Value) -> list[Value]:
    return [
        Value(lib.make_sort(x.codes, x.codes, max_seq_len=x.tokens, min_key=1), x.numbers, x.tokens)
    ]


def gravity(*position: Value) -> list[Value]:
    def pull(along: np.ndarray, across: np.ndarray) -> np.ndarray:
        return along / (along**2 + across**2 + 0.25) ** 1.5

    totals: list[Value] = []
    for shift in range(1, position[0].tokens):
        dx, dy = (table(np.subtract, axis.rolled(shift), axis) for axis in position)
        pulls = [table(pull, dx, dy), table(pull, dy, dx)]
        totals = [table(np.add, *pair) for pair in zip(totals, pulls, strict=False)] or pulls
    return totals


PROGRAMS: dict[str, Callable[..., list[Value]]] = {
    "square": square,
    "times mean": lambda x: [table(np.multiply, x, mean(x))],
    "standardise": standardise,
    "softmax": softmax,
    "sort": sort,
    "gravity": gravity,
}


def measure(task: Task) -> Result:
    levels = LEVELS.get(task.name, DEFAULT_LEVELS)
    grid, places = np.linspace(task.lo, task.hi, levels), levels ** np.arange(task.features)
    features = (
        [rasp.tokens]
        if task.features == 1
        else [
            rasp.Map(lambda code, place=int(place): code // place % levels, rasp.tokens)
            for place in places
        ]
    )
    outputs = PROGRAMS[task.name](*(Value(codes, grid, task.tokens) for codes in features))
    program = outputs[0].codes
    if task.features == 2:  # a token has one code, going in and coming out
        program = rasp.SequenceMap(lambda a, b: a + levels * b, program, outputs[1].codes)
    vocabulary = range(levels**task.features)
    # A head copies no more values than it has keys, so rolling needs that many positions.
    positions = task.tokens if task.name in ("square", "sort") else levels
    compiled = compiling.compile_rasp_to_model(program, set(vocabulary), positions)
    start, *ids = map(
        compiled.input_encoder.encoding_map.get, [compiling.COMPILER_BOS, *vocabulary]
    )
    forward = jax.jit(lambda params, tokens: compiled.forward(params, tokens).unembedded_output)

    def model(x: np.ndarray) -> np.ndarray:
        codes = np.abs(x[..., None] - grid).argmin(axis=-1) @ places
        tokens = np.c_[np.full(len(x), start), np.array(ids)[codes]]
        raw = np.asarray(forward(compiled.params, tokens))[:, 1:]
        codes = np.reshape(compiled.output_encoder.decode(raw.ravel().tolist()), raw.shape)
        return np.stack(
            [y.numbers[codes // p % levels] for y, p in zip(outputs, places, strict=True)], -1
        )

    arrays = [np.asarray(array) for array in jax.tree.leaves(compiled.params)]
    error = worst_error(task, model, batch=64, rounds=8)
    return Result(
        compiled.model_config.num_layers, len(compiled.residual_labels), *count(arrays), error
    )


if __name__ == "__main__":
    for name, task in TASKS.items():
        print(json.dumps({name: asdict(measure(task))}), flush=True)
