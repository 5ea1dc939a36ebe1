"""Named functions to start from."""

import math
from collections.abc import Callable
from dataclasses import dataclass


@dataclass(frozen=True)
class Source:
    """The text of a Python file, and the name in it of a function or a token program."""

    text: str
    name: str


@dataclass(frozen=True)
class Demo:
    """``f`` is a formula or Python, or returns the text of a CSV file that ends in the output."""

    about: str
    f: str | Source | Callable[[], str]
    tokens: int = 1
    features: int = 1
    domain: tuple[float, float] = (-1, 1)
    eps: float = 1e-6
    method: str = "auto"
    architecture: str | None = None
    example: str | None = None  # of `epsformer.rasp.library.gallery`, which has its other arguments


def _program(name: str, about: str) -> Demo:
    text = f'from epsformer.rasp import library\n\nprogram = library.gallery()["{name}"].program\n'
    return Demo(f"tokens: {about}", Source(text, "program"), example=name)


def _gcd_table() -> str:
    rows = [f"{a},{b},{math.gcd(a, b)}\n" for a in range(1, 13) for b in range(1, 13)]
    return "a,b,gcd\n" + "".join(rows)


_GRAVITY = "r = x[None] - x[:, None]; sum(r/(sum(r*r, axis=2, keepdims=True) + 0.25)**1.5, axis=1)"
_SINES = "sin(pi*x)*sin(pi*(sum(x)-x))*x"
_REGRESSION = '''\
import numpy as np


def predict(x):
    """Each token holds two inputs and a target. Fit a plane to them all, and give its values."""
    inputs, targets = x[:, :2], x[:, 2:]
    w = np.zeros((2, 1))
    for _ in range(10):
        w = w - 0.5 * inputs.T @ (inputs @ w - targets) / len(x)
    return inputs @ w
'''
_PENDULUM = '''\
import math


def swing(x):
    """The angle and the speed after 0.5 s, by 100 steps of the Runge-Kutta method."""
    state, step = complex(*x[0]), 0.005  # angle + 1j * speed

    def rate(state):
        return complex(state.imag, -9.81 * math.sin(state.real))

    for _ in range(100):
        a = rate(state)
        b = rate(state + step / 2 * a)
        c = rate(state + step / 2 * b)
        state += step / 6 * (a + 2 * b + 2 * c + rate(state + step * c))
    return [[state.real, state.imag]]
'''

GALLERY = {
    "standardise": Demo(
        "a set function: centre and scale 8 tokens",
        "c = x - mean(x); c/sqrt(mean(c*c) + 0.1)",
        tokens=8,
    ),
    "square": Demo("the smallest circuit: x^2", "x**2"),
    "softmax": Demo("softmax over 8 tokens", "exp(x)/sum(exp(x))", tokens=8, domain=(-2, 2)),
    "sort": Demo("sort 4 tokens", "sort(x, axis=0)", tokens=4, domain=(0, 1)),
    "gravity": Demo(
        "a particle system: the forces between 4 bodies in a plane", _GRAVITY, tokens=4, features=2
    ),
    "attention": Demo(
        "self-attention over 16 tokens, as one real head",
        "softmax(x @ x.T, axis=1) @ x",
        tokens=16,
        features=4,
        architecture="wide",
    ),
    "regression": Demo(
        "in-context regression: 10 steps of gradient descent on 16 examples",
        Source(_REGRESSION, "predict"),
        tokens=16,
        features=3,
        architecture="wide",
    ),
    "layer-norm": Demo(
        "centre and scale the 4 features of each token",
        "c = x - mean(x, axis=1, keepdims=True); c/sqrt(mean(c*c, axis=1, keepdims=True) + 1e-5)",
        features=4,
        architecture="wide",
    ),
    "pendulum": Demo(
        "a black box, fitted: a pendulum's angle and speed after 0.5 s",
        Source(_PENDULUM, "swing"),
        features=2,
        domain=(-2, 2),
        method="fit",
        architecture="wide",
    ),
    "table": Demo("a data table: the greatest common divisors of 1 to 12", _gcd_table, tokens=2),
    "proof": Demo(
        "the theorem's own construction, in multiprecision",
        _SINES,
        tokens=2,
        domain=(0, 1),
        eps=0.15,
        method="proof",
    ),
    "compact": Demo(
        "the theorem's class of models, rebuilt for float64",
        _SINES,
        tokens=2,
        domain=(0, 1),
        eps=0.02,
        method="compact",
    ),
    "induction": _program("induction", "what followed this token the last time"),
    "reverse": _program("reverse", "the sequence backwards"),
    "dyck": _program("dyck", "whether the brackets so far are balanced"),
    "adder": _program("adder", "generates the sum of two 20-digit numbers"),
    "cusp": Demo("hard: an infinite slope at 0", "sqrt(abs(x))"),
    "wave": Demo("hard: 64 oscillations", "sin(200*x)"),
    "near-pole": Demo("hard: a pole just outside", "1/(x + 0.001)", domain=(0, 1), eps=1e-3),
    "spike": Demo("hard: a peak 0.002 wide", "exp(-1e6*(x - 0.37)**2)", domain=(0, 1)),
    "cone": Demo("hard: a distance, through the origin", "hypot(x[:, :1], x[:, 1:])", features=2),
    "large": Demo("hard: inputs far from 0", "sqrt(x)", domain=(1e5, 2e5), eps=4e-4),
    "tiny": Demo("hard: inputs near 1e-7", "1/x", domain=(1e-7, 3e-7), eps=10),
}
