"""Functions that move values between tokens, in plain NumPy as people write them."""

import numpy as np
from scipy.special import logsumexp, softmax

_RNG = np.random.default_rng(0)
W_Q, W_K, W_V, W_O = _RNG.normal(0, 0.3, (4, 4, 4))
W_1, W_2 = _RNG.normal(0, 0.3, (4, 12)), _RNG.normal(0, 0.3, (12, 4))
MATRIX = _RNG.normal(size=(128, 128))


def _weighted(scores, values):
    weights = np.exp(scores - scores.max(axis=1, keepdims=True))
    return weights @ values / weights.sum(axis=1, keepdims=True)


def _offsets(x):
    return np.arange(len(x))[:, None] - np.arange(len(x))


def block(x):
    n = len(x)
    q, k, v = ((x @ w).reshape(n, 2, 2).transpose(1, 0, 2) for w in (W_Q, W_K, W_V))
    heads = softmax(q @ k.transpose(0, 2, 1) / np.sqrt(2), axis=-1) @ v
    x = x + heads.transpose(1, 0, 2).reshape(n, 4) @ W_O
    return x + np.maximum(x @ W_1 + 0.1, 0) @ W_2


def by_einsum(x):
    weights = np.exp(np.einsum("id,jd->ij", x @ W_Q, x @ W_K))
    return np.einsum("ij,jd->id", weights / weights.sum(1, keepdims=True), x @ W_V)


def by_distance(x):
    return _weighted(-((x[:, None] - x[None]) ** 2).sum(axis=2) / 2, x)


def moving_average(x):
    y = np.zeros_like(x)
    y[0] = x[0]
    for j in range(1, len(x)):
        y[j] = 0.9 * y[j - 1] + 0.1 * x[j]
    return y


def recurrence(x):
    states = [x[0]]
    for token in x[1:]:
        states.append(np.abs(states[-1] / 2 - token))
    return np.stack(states)


def descent(x):
    inputs, targets, w = x[:, :2], x[:, 2], np.zeros(2)
    for _ in range(10):
        w = w - 0.5 * inputs.T @ (inputs @ w - targets) / len(x)
    return (inputs @ w)[:, None]


def by_tril(x):
    weights = np.tril(np.exp(x @ x.T))
    return weights / weights.sum(axis=1, keepdims=True) @ x


def by_logsumexp(x):
    return np.exp(x @ x.T - logsumexp(x @ x.T, axis=1, keepdims=True)) @ np.abs(x)


UNMASKED = {  # name -> the function, and the most blocks that it may take
    "softmax": (lambda x: softmax(x @ x.T, axis=1) @ x, 2),
    "over the first axis": (lambda x: softmax(x @ W_Q @ x.T, axis=0).T @ x, 2),
    "shifted": (lambda x: _weighted(3 * x @ x.T, x), 2),
    "powers of two": (lambda x: 2 ** (x @ x.T) @ x / (2 ** (x @ x.T)).sum(1)[:, None], 2),
    "einsum": (by_einsum, 2),
    "logsumexp": (by_logsumexp, 2),
    "distance": (by_distance, 4),
    "differences": (lambda x: (softmax(x @ x.T, 1)[..., None] * (x - x[:, None])).sum(1), 2),
    "pooling": (lambda x: (np.exp(6 * x) * x).sum(0) / np.exp(6 * x).sum(0) + 0 * x, 2),
    "block": (block, 3),
}
CAUSAL = {
    "tril": (by_tril, 2),
    "minus infinity": (lambda x: _weighted(np.where(_offsets(x) >= 0, x @ x.T, -np.inf), x), 2),
    "by name": (lambda x: softmax(np.where(_offsets(x) >= 0, x @ x.T, -np.inf), 1) @ x, 2),
    "minus a lot": (lambda x: softmax(np.where(_offsets(x) >= 0, x @ x.T, -1e9), 1) @ x, 2),
    "added mask": (lambda x: softmax(x @ x.T - 1e4 * (_offsets(x) < 0), 1) @ x, 2),
    "distance penalty": (
        lambda x: _weighted(np.where(_offsets(x) >= 0, x @ x.T - _offsets(x) / 2, -np.inf), x),
        2,
    ),
    "window": (lambda x: _weighted(np.where(abs(_offsets(x) - 1) <= 1, x @ x.T, -np.inf), x), 2),
    "running softmax": (lambda x: np.cumsum(np.exp(x) * x, 0) / np.cumsum(np.exp(x), 0), 2),
    "cumsum": (lambda x: np.cumsum(x, axis=0), 2),
    "running mean": (lambda x: np.cumsum(x, axis=0) / np.arange(1, len(x) + 1)[:, None], 2),
    "prefix loop": (lambda x: np.stack([x[: j + 1].mean(0) for j in range(len(x))]), 2),
    "moving average": (moving_average, 3),
    "lower matrix": (lambda x: np.tril(MATRIX[: len(x), : len(x)]) @ x, 3),
    "first token": (lambda x: x - x[0], 2),
    "linear attention": (lambda x: np.tril(x[:, :2] @ x[:, 2:].T) @ x[:, :1], 8),
    "recurrence": (recurrence, 12),
}
LINEAR = {
    "flip": (lambda x: x[::-1], 2),
    "roll": (lambda x: np.roll(x, 3, axis=0), 2),
    "gather": (lambda x: x[np.arange(len(x)) ** 2 % len(x)], 2),
    "stencil": (lambda x: np.concatenate([x[:1], x[2:] - 2 * x[1:-1] + x[:-2], x[-1:]]), 2),
    "cumsum": (CAUSAL["cumsum"][0], 2),
    "matrix": (lambda x: MATRIX[: len(x), : len(x)] @ x, 3),
    "dot": (lambda x: MATRIX[: len(x), : len(x)].dot(x), 3),
    "moving average": (moving_average, 3),
}
