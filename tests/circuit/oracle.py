"""What a circuit is tested against: mpmath for the function, and a search for its worst inputs."""

import itertools

import mpmath
import numpy as np

from epsformer.formula.evaluate import evaluate
from epsformer.model.weights import TENSOR_NAMES
from epsformer.runtime import reference

MP = mpmath.mp.clone()
MP.prec = 200


def _each(function):
    return np.frompyfunc(function, 1, 1)


def _mean(a, axis=None, keepdims=False):
    count = np.size(a) if axis is None else np.shape(a)[axis]
    return np.sum(a, axis, keepdims=keepdims) / count


def _var(a, axis=None, keepdims=False):
    return _mean((a - _mean(a, axis, True)) ** 2, axis, keepdims)


def _median(a, axis, keepdims=False):
    length = a.shape[axis]
    return _mean(np.sort(a, axis).take([(length - 1) // 2, length // 2], axis), axis, keepdims)


_EXP, _LOG, _SQRT = _each(MP.exp), _each(MP.log), _each(MP.sqrt)
_SAME = "exp log sqrt sin cos tan sinh cosh tanh erf expm1 log1p log10 sign floor"
_NUMPY = "abs minimum maximum clip sum prod min max cumsum sort roll stack concatenate arange pi"
NAMES = {
    **{name: _each(getattr(MP, name)) for name in _SAME.split()},
    **{name: getattr(np, name) for name in _NUMPY.split()},
    **{"arc" + name: _each(getattr(MP, "a" + name)) for name in ("sin", "cos", "tan")},
    **{"arc" + name: _each(getattr(MP, "a" + name)) for name in ("sinh", "cosh", "tanh")},
    "log2": _each(lambda t: MP.log(t, 2)),
    "cbrt": _each(lambda t: MP.sign(t) * MP.cbrt(abs(t))),
    "relu": lambda a: np.maximum(a, 0),
    "sigmoid": lambda a: 1 / (1 + _EXP(-a)),
    "softplus": lambda a: _LOG(1 + _EXP(a)),
    "gelu": _each(lambda t: t * MP.ncdf(t)),
    "where": np.where,
    "hypot": lambda a, b: _SQRT(a * a + b * b),
    "mean": _mean,
    "var": _var,
    "median": _median,
    "std": lambda a, **how: _SQRT(_var(a, **how)),
    "norm": lambda a, **how: _SQRT(np.sum(a * a, **how)),
    "softmax": lambda a, axis: _EXP(a) / np.sum(_EXP(a), axis, keepdims=True),
    "logsumexp": lambda a, **how: _LOG(np.sum(_EXP(a), **how)),
}


def true_values(formula, x):
    """The formula at one sample, run by Python on mpmath's numbers: no epsformer code is used."""
    *assignments, result = formula.split("; ")
    scope = NAMES | {"x": _each(MP.mpf)(x.astype(float))}
    exec("\n".join([*assignments, f"result = {result}"]), scope)
    return np.asarray(scope["result"], object)


def term_by_term(weights, x, outputs, dtype):
    """A forward pass that adds each product to the stream in turn, last first, in ``dtype``."""
    w = {name: getattr(weights, name).astype(dtype) for name in TENSOR_NAMES}
    layers = weights.attn_block.tolist()

    def dot(z, vector, total):
        for row in np.flatnonzero(vector)[::-1]:
            total = total + z[..., row] * vector[row]
        return total + np.zeros(z.shape[:-1], dtype)

    z = reference.embed(weights, x).astype(dtype)
    for block in range(weights.depth):
        if block in layers:
            layer, before = layers.index(block), z
            for head in reversed(range(weights.heads)):
                channels = range(head * weights.head_size, (head + 1) * weights.head_size)[::-1]
                scores = np.zeros((*z.shape[:2], z.shape[1]), dtype)
                for c in channels:
                    q, k = (dot(before, w[name][layer, c], 0) for name in ("w_q", "w_k"))
                    scores = scores + (q + w["b_q"][layer, c])[:, :, None] * k[:, None]
                if weights.causal:
                    scores = np.where(np.tri(z.shape[1], dtype=bool), scores, -np.inf)
                shares = np.exp(scores - scores.max(-1, keepdims=True))
                for c in channels:
                    v = dot(before, w["w_v"][layer, c], 0)
                    pooled = (shares * v[:, None]).cumsum(-1)[..., -1] / shares.cumsum(-1)[..., -1]
                    z = z + pooled[..., None] * w["w_o"][layer, c]
        units = np.flatnonzero(w["w_2"][block].any(axis=0))
        hidden = {u: np.maximum(dot(z, w["w_1"][block, u], w["b_1"][block, u]), 0) for u in units}
        z = z + w["b_2"][block]
        for unit in units[::-1]:
            z = z + hidden[unit][..., None] * w["w_2"][block, :, unit]
    return z[..., :outputs]


def _switches(weights, x):
    """(batch, everything): which units are on."""
    on = []
    for block, z in enumerate(itertools.islice(reference.states(weights, x), weights.depth)):
        on.append((z @ weights.w_1[block].T + weights.b_1[block] > 0).reshape(len(x), -1))
    return np.concatenate(on, axis=1)


def hard_points(data, rng, count=12):
    """Inputs of K: corners, ties, knots, and the worst that a climb finds."""
    problem, weights = data.problem, data.weights
    shape = problem.lo.shape

    def place(u):
        x = np.clip(problem.lo + (problem.hi - problem.lo) * u, problem.lo, problem.hi)
        return x.astype(problem.dtype).astype(float)

    def error(u):
        x = place(u)
        with np.errstate(all="ignore"):
            gap = reference.forward(weights, x, problem.outputs) - evaluate(problem.graph, x)
        gap = np.abs(gap).max(axis=(1, 2))
        if problem.condition is not None:
            gap[(evaluate(problem.condition, x).reshape(len(x), -1) != 1).any(axis=1)] = -1
        return gap

    corners = rng.integers(0, 2, (2 * count, *shape)).astype(float)
    corners[:2] = np.array([0, 1])[:, None, None]
    ties = np.concatenate([rng.integers(0, 5, (count, *shape)) / 4, np.full((1, *shape), 0.5)])
    level = np.broadcast_to(rng.random((count, 1, shape[1])), (count, *shape))
    near = ties[:count] + rng.normal(size=(count, *shape)) * 10 ** -rng.uniform(
        2, 14, (count, 1, 1)
    )

    a, b = rng.random((2, count, *shape))
    on = _switches(weights, place(a))
    unit = np.arange(count), (rng.random(on.shape) * (on != _switches(weights, place(b)))).argmax(1)
    for _ in range(14):
        middle = (a + b) / 2
        same = (_switches(weights, place(middle))[unit] == on[unit])[:, None, None]
        a, b = np.where(same, middle, a), np.where(same, b, middle)

    pool = np.concatenate([corners, ties, level, near, a, rng.random((8 * count, *shape))])
    best = pool[np.argsort(-error(pool))[:count]]
    for step in 0.1 * 0.4 ** np.arange(8):
        tries = np.concatenate([best, *(best + step * rng.normal(size=(4, *best.shape)))])
        best = tries[np.argsort(-error(tries))[:count]]
    chosen = np.concatenate([best, corners[:4], ties[-3:], level[:2], near[:3], a[:4]])
    return place(chosen[error(chosen) >= 0])


def worst_error(data, formula, seed=0):
    """The largest error seen at hard points, in three arithmetics."""
    weights, outputs = data.weights, data.problem.outputs
    x = hard_points(data, np.random.default_rng(seed), 12 if data.problem.tokens < 50 else 2)
    assert len(x)
    runs = [
        reference.forward(weights, x, outputs),
        term_by_term(weights, x, outputs, weights.pos.dtype),
        term_by_term(weights, x, outputs, np.longdouble),
    ]
    worst = 0.0
    for i, sample in enumerate(x):
        truth = true_values(formula, sample)
        if truth.ndim == 1 and len(truth) == len(sample) and outputs == 1:
            truth = truth[:, None]
        for run in runs:
            assert np.isfinite(run[i]).all()
            high = run[i].astype(float)
            gap = truth - _each(MP.mpf)(high) - _each(MP.mpf)((run[i] - high).astype(float))
            worst = max(worst, float(np.abs(gap).max()))
    return worst
