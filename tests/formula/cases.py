"""Named formulas that are also valid Python, so that NumPy and SciPy say what they mean."""

import types

import numpy as np
import scipy.special

N, D = 4, 3
LO, HI = 0.1, 0.9
SCOPE = {
    "np": np,
    "special": scipy.special,
    "relu": lambda a: np.maximum(a, 0),
    "gelu": lambda a: a * (1 + scipy.special.erf(a / np.sqrt(2))) / 2,
}

EQUIVARIANT = {
    "identity": "x",
    "constant": "2.5",
    "arithmetic": "-x**2 + 2**-x * 3 / (1 + x) - 1e-1 + x**x + (x - 2)**-3",
    "standardise": "c = x - x.mean(axis=0); c / np.sqrt((c*c).mean(axis=0) + 0.1)",
    "gravity": "r = x[None] - x[:, None]; "
    "np.sum(r / (np.sum(r*r, axis=2, keepdims=True) + 0.25)**1.5, axis=1)",
    "masked pairs": "r = np.linalg.norm(x[None] - x[:, None], axis=-1); "
    "((1 - np.eye(4)) / (r + np.eye(4) + 0.5)).sum(1, keepdims=True)",
    "attention": "special.softmax(x @ x.T, axis=1) @ x",
    "softmax of all": "special.softmax(x)",
    "logsumexp": "special.logsumexp(x, axis=0) + special.logsumexp(x) + special.log_softmax(x, 1)",
    "trigonometry": "np.sin(9*x) + np.cos(9*x) + np.tan(x) + np.arcsin(x) * np.arccos(x)",
    "hyperbolic": "np.sinh(x) + np.cosh(x - 0.5) * np.tanh(x) + np.arcsinh(x) + np.arccosh(1 + x)",
    "logarithms": "np.log(x) + np.log2(x) * np.log10(x) + np.log1p(x) + np.arctanh(x)",
    "exponentials": "np.exp(x) + np.expm1(x) * np.exp2(x) + np.cbrt(x) + np.logaddexp(x, 1 - x)",
    "special": "special.erf(x) + special.erfc(2*x) * special.expit(x) + special.logit(x)",
    "more special": "special.gamma(x - 2) + special.gammaln(3*x) * np.sinc(4*x - 1)"
    " + special.entr(x) + special.ndtr(x) * special.xlogy(x, 2 - x)",
    "choices": "np.select([x < 0.3, x > 0.6], [np.log(0.4 - x), np.sqrt(x - 0.5)], x*x)"
    " + np.interp(x, [0.2, 0.3, 0.7], [1, -0.1, 2]) + np.hypot(x, 0.1)",
    "small matrices": "m = x.T @ x + 9*np.eye(3); np.linalg.solve(m, x.T).T + np.linalg.det(m)",
    "no self": "special.softmax(np.where(np.eye(4), -np.inf, x @ x.T), axis=1) @ x",
    "angles": "np.arctan(x) + np.arctan2(x - 0.5, x) + np.deg2rad(x) + np.degrees(x)",
    "kinks": "abs(x - 0.5) + np.minimum(x, x*x + 0.2) + np.maximum(x, 0.5) * relu(x - 0.3)",
    "clip": "np.clip(x, 0.3, 0.6) + x.clip(None, 0.5) + np.clip(x, 0.4, np.inf)",
    "jumps": "np.sign(x - 0.5) + np.floor(3*x) + np.ceil(3*x) + x // 0.25 + x % 0.25",
    "where": "np.where((x > 0.3) & ~(x >= 0.6) | (x == 0.7), x, -1) + np.where(x < 0.5, x, 0.5)",
    "truth values": "(x > 0.3) + (x > 0.6) + 2*(x < 0.5).sum() + np.any(x > 0.85) * x",
    "counted truths": "np.sum(x.max() > 0.3) + np.sum(x.min() < 0.6) + np.square(x > 0.3)"
    " + np.square(x > 0.5) + np.einsum('ij,ij', x > 0.2, x < 0.8)",
    "squares": "np.square(x) + np.reciprocal(x) + np.hypot(x, 1) + np.polyval([1, 2, 3], x)",
    "reductions": "x.prod(0) + x.max() * x.min(axis=1, keepdims=True) + np.ptp(x, axis=0)",
    "variance": "x.var(axis=0) + np.std(x, ddof=1) + np.var(x, axis=(0, 1), keepdims=True)",
    "average": "np.average(x, axis=0, weights=x[:, 0]) + np.average(x)",
    "median": "np.median(x, axis=0) + np.median(x, axis=1, keepdims=True) + np.median(x)",
    "norms": "np.linalg.norm(x, 1, axis=0) + np.linalg.norm(x, np.inf, 0) + np.linalg.norm(x)",
    "other norms": "np.linalg.norm(x, 1) + np.linalg.norm(x, np.inf) + np.linalg.norm(x, 4, 0)",
    "along features": "np.sort(x) + np.cumsum(x, axis=1) + np.roll(x, 1, axis=1) + x[:, ::-1]",
    "order statistics": "np.sort(x, axis=0)[1:3].mean(axis=0)",
    "per token": "x[:, 0] * x[:, -1] + x.sum(axis=1) + x @ np.array([1, 2, 3])",
    "pooled": "np.array([x.mean(), x.max()])",
    "stack": "np.stack([x[:, 0], x[:, 1]**2, np.ones(4)], axis=-1)",
    "join": "np.hstack([x, np.column_stack([x[:, 0], x]), np.concatenate([x, x[:, :1]], 1)])",
    "reshape": "np.exp(x.ravel()).reshape(x.shape) + x.T.reshape(3, -1).T / len(x)",
    "axes": "np.moveaxis(np.expand_dims(x, 0), 0, -1).swapaxes(0, 1).squeeze().T",
    "einsum": "np.einsum('ij,kj,kl->il', x, x, x) + np.einsum('ij,ij', x, x)",
    "products": "np.dot(x, x.T.dot(x)) + np.outer(x[:, 0], x.sum(0)) + np.cross(x, x.mean(0))",
    "diagonal": "np.diag(x @ x.T) + np.trace(x @ x.T)",
    "tile": "np.tile(x, 2) + np.repeat(x, 2, axis=1) + np.tile(x.mean(0), (4, 2))",
    "constants": "x * np.linspace(0, 1, 3) + np.arange(x.shape[1]) * np.pi + np.zeros_like(x)",
    "feature list": "x[..., [2, 0]] + np.diff(x) + np.take(x, [1, 1], axis=1)",
}
ORDERED = {
    "first token": "x*x[0] - x[1]",
    "entry": "x[1, 2] + x[-1][0]",
    "sort": "np.sort(x, axis=0)",
    "cumsum": "np.cumsum(x, axis=0) + np.cumsum(x).reshape(4, 3)",
    "roll": "np.roll(x, 1, axis=0) + np.roll(x, -2) + np.flip(x)",
    "positions": "x * np.arange(4)[:, None]",
    "causal": "np.tril(x @ x.T) @ x + np.triu(x @ x.T, 1) @ x",
    "masked": "special.softmax(x @ x.T + np.triu(np.full((4, 4), -np.inf), 1), axis=1) @ x",
    "stencils": "np.gradient(x, 0.1, axis=0) + np.convolve(x[:, 0], [1, 2, 3], 'same')[:, None]"
    " + np.cumprod(x, axis=0) + np.pad(x, ((1, 0), (0, 0)), 'edge')[:-1]",
    "ufunc methods": "np.maximum.accumulate(x) + np.add.accumulate(x, 1) + np.multiply.reduce(x)"
    " + np.subtract.outer(x[:, 0], x[0]) + np.minimum.accumulate(x, axis=1)",
    "differences": "np.vstack([x[0], np.diff(x, axis=0)])",
    "index lists": "x[[0, 1, 3, 3], [2, 0, 1, 1]][:, None] + x[[[0], [3], [1], [2]], [0, 2]]",
    "gram": "x @ x.T",
    "flattened": "x.reshape(3, 4).T",
}
CASES = EQUIVARIANT | ORDERED


def as_function(text):
    """The formula as a Python function of x."""
    *lines, last = text.split("; ")
    scope = dict(SCOPE)
    exec("def f(x):\n" + "".join(f" {line}\n" for line in lines) + f" return {last}", scope)
    assert isinstance(scope["f"], types.FunctionType)
    return scope["f"]


def reference(text, x):
    """NumPy's value at each input, as (batch, n, k). A 1-D result of length n is per token."""
    f, n = as_function(text), x.shape[1]
    with np.errstate(invalid="ignore"):  # in branches that are not chosen
        values = [np.asarray(f(point), float) for point in x]
    values = [v[:, None] if v.shape == (n,) else np.atleast_2d(v) for v in values]
    return np.stack([np.broadcast_to(v, (n, v.shape[1])) for v in values])


def points(count, seed=0, shape=(N, D)):
    return np.random.default_rng(seed).uniform(LO, HI, (count, *shape))


def random_formula(rng, depth):
    """Array shuffling whose shapes may not fit."""
    if not depth:
        return rng.choice(["x"] * 5 + ["np.eye(3)", "np.arange(3)", "np.ones((3, 1))", "x.T"])
    a, b = (random_formula(rng, rng.randrange(depth)) for _ in range(2))
    parts = [":", ":", "None", "0", "-1", "...", "::-1", "1:", "[2, 0, 1]", "[[0], [1], [2]]"]
    key, axis = ", ".join(rng.choices(parts, k=rng.randint(1, 3))), rng.choice([0, 1, -1, None])
    shape = rng.choice(["-1", "3, -1", "-1, 3", "3, 1, -1", "1, -1"])
    return rng.choice([
        f"({a} + {b})", f"({a} * {b})", f"({a} @ {b})", f"np.maximum({a}, {b})", f"{a}[{key}]",
        f"{a}[{key}]", f"{a}.T", f"{a}.reshape({shape})", f"np.sum({a}, axis={axis})",
        f"np.max({a}, axis={axis}, keepdims=True)", f"np.median({a}, axis={axis})",
        f"np.sort({a}, axis={axis})", f"np.cumsum({a}, axis={axis})", f"np.sin({a})",
        f"np.concatenate([{a}, {b}], axis={axis})", f"special.softmax({a}, axis={axis})",
        f"np.stack([{a}, {b}], axis={axis or 0})", f"np.prod({a}, axis={axis})",
    ])  # fmt: skip
