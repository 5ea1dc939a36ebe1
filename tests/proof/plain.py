"""A dense forward pass in mpmath that skips nothing, and adds each sum in a random order."""

import mpmath
import numpy as np

from epsformer.model.exact import fractions


def forward(data, x, bits, seed=0):
    """One sample (n, d) -> (n, k)."""
    rng = np.random.default_rng(seed)

    def total(terms):
        return sum((terms[i] for i in rng.permutation(len(terms))), mpmath.mpf(0))

    def nearest(q):
        return mpmath.fdiv(int(q.numerator), int(q.denominator))

    with mpmath.workprec(bits):
        w = {name: np.frompyfunc(nearest, 1, 1)(t) for name, t in fractions(data).items()}
        z = w["pos"].copy()
        z[:, : x.shape[1]] += np.frompyfunc(mpmath.mpf, 1, 1)(x)
        layers = data.weights.attn_block.tolist()
        for block in range(data.weights.depth):
            if block in layers:
                z = _attend(w, layers.index(block), z, total)
            w_1, b_1, w_2, b_2 = (w[f"ffn.{name}"][block] for name in ("w_1", "b_1", "w_2", "b_2"))
            for token in z:
                hidden = [max(total([*(a * token), b]), 0) for a, b in zip(w_1, b_1, strict=True)]
                token[:] = [total([t, b_2[r], *(w_2[r] * hidden)]) for r, t in enumerate(token)]
        return z[:, : data.problem.outputs].astype(float)


def _attend(w, layer, z, total):
    terms = [[[entry] for entry in token] for token in z]
    for head in range(2):
        w_q, b_q, w_k, w_v, w_o = (
            w[f"attn.{name}"][layer, head] for name in ("w_q", "b_q", "w_k", "w_v", "w_o")
        )
        keys, values = ([total(form * token) for token in z] for form in (w_k, w_v))
        for j, token in enumerate(z):
            scores = total([*(w_q * token), b_q]) * np.array(keys)
            shares = np.array([mpmath.exp(score - max(scores)) for score in scores])
            mean = total(shares / total(shares) * values)
            for row, weight in enumerate(w_o):
                terms[j][row].append(weight * mean)
    return np.array([[total(entry) for entry in token] for token in terms])
