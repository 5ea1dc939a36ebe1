"""A value for each pair of tokens is in the stream too, once it is marked with ``named``."""

import numpy as np

import epsformer


def test_each_token_holds_its_row_of_the_pairs():
    formula = 'mean(named(abs(x - 2*x.T), "gaps"), axis=1, keepdims=True) + x'
    model = epsformer.compile(formula, tokens=3, domain=(-1, 1), eps=1e-6, architecture="wide")
    x, other = np.random.default_rng(0).uniform(-1, 1, (2, 3, 1))
    wanted = np.abs(other - 2 * other.T).mean(axis=1, keepdims=True) + x
    assert np.allclose(model.intervene(x, {"gaps": other}), wanted, rtol=0, atol=2e-6)
