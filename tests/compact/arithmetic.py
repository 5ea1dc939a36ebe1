"""The forward pass of one sample in exact rationals, with a choice of where to round."""

from gmpy2 import mpq


def exact_sum(terms):
    return sum(terms, mpq(0))


def shuffled_sum(rng, fused):
    """Sums in float64, in a random order and grouping. Unless ``fused``, products round first."""

    def rounded(value):
        return mpq(int(value.numerator) / int(value.denominator))

    def add(terms):
        terms = [term if fused else rounded(term) for term in terms if term]
        while len(terms) > 1:
            terms.append(rounded(sum(terms.pop(rng.randrange(len(terms))) for _ in range(2))))
        return rounded(terms[0]) if terms else mpq(0)

    return add


def forward(weights, x, outputs, add):
    """x (n, d) -> n lists of rationals. Scores must be zero, so that each share is 1/n."""
    assert not weights.w_q.any() and not weights.b_q.any()

    def dot(row, values, *more):
        return add([mpq(w) * v for w, v in zip(row, values, strict=True) if w] + list(more))

    padded = [[*token, *[0.0] * (weights.width - len(token))] for token in x.tolist()]
    z = [
        [add([mpq(a), mpq(b)]) for a, b in zip(token, pos, strict=True)]
        for token, pos in zip(padded, weights.pos.tolist(), strict=True)
    ]
    layers, share = weights.attn_block.tolist(), add([mpq(1, len(z))])
    parts = (part.tolist() for part in (weights.w_1, weights.b_1, weights.w_2, weights.b_2))
    for block, (w_1, b_1, w_2, b_2) in enumerate(zip(*parts, strict=True)):
        if block in layers:
            w_v, w_o = (part[layers.index(block)] for part in (weights.w_v, weights.w_o))
            heads = [add([share * dot(row, token) for token in z]) for row in w_v.tolist()]
            z = [[dot(w, heads, v) for w, v in zip(w_o.T.tolist(), t, strict=True)] for t in z]
        for j, token in enumerate(z):
            hidden = [max(dot(w, token, mpq(b)), 0) for w, b in zip(w_1, b_1, strict=True)]
            if any(hidden) or any(b_2):
                z[j] = [dot(w, hidden, v, mpq(b)) for w, v, b in zip(w_2, token, b_2, strict=True)]
    return [token[:outputs] for token in z]
