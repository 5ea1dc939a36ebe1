"""The distance of a piecewise polynomial from a curve, and a curve's jumps and holes."""

import numpy as np
import pytest
from flint import arb, arb_poly
from numpy.polynomial import Polynomial

from epsformer.check.circuit.distance import Piece, distances, sizes
from epsformer.numeric.rational import Span, exact, nearest
from epsformer.program.curves.survey import survey
from tests.curves.spelling import expression, true_value


def _span(lo, hi):
    return Span(exact(lo), exact(hi))


def test_a_polynomials_size_is_bounded_tightly():
    rng, s = np.random.default_rng(0), np.cos(np.linspace(0, np.pi, 20_001))
    for degree in range(15):
        terms = np.polynomial.chebyshev.cheb2poly(rng.normal(size=degree + 1))
        largest = np.abs(Polynomial(terms)(s)).max()
        assert largest <= sizes([arb_poly(terms.tolist())])[0] <= 1.004 * largest
    assert sizes([arb_poly([0, arb(0, 1), arb(0, 2)])])[0] >= 3


@pytest.mark.parametrize(
    "text",
    [
        "sin(x)/x",
        "abs(x*x - 0.3)",
        "x + 1e-4*(x > 0.3)",
        "exp(-(1e4*(x - 0.3))**2)",
        "x*log(abs(x))",
    ],
)
def test_the_distance_of_chords_is_bounded_tightly(text):
    knots = np.linspace(-1, 1, 12)
    ends = [float(true_value(text, t)) for t in knots]
    pieces = [
        Piece(_span(a, b), arb_poly([(v + u) / 2, (v - u) / 2]))
        for a, b, u, v in zip(knots, knots[1:], ends, ends[1:], strict=False)
    ]
    bounds = distances(expression(text), pieces, [_span(-1, 1)], 1e-6)
    t = np.append(np.linspace(-1, 1, 1100), [0.3, 0.3 + 1e-12, 0.3**0.5, -(0.3**0.5)])
    errors = np.abs(np.interp(t, knots, ends) - [float(true_value(text, x)) for x in t])
    for piece, bound in zip(pieces, bounds, strict=True):
        inside = (nearest(piece.span.lo) <= t) & (t <= nearest(piece.span.hi))
        assert errors[inside].max() - 1e-15 <= nearest(bound) <= 1.01 * errors[inside].max() + 1e-7


@pytest.mark.parametrize(
    ("text", "jumps", "holes"),
    [
        ("where(x < 0.3, x, x + 2**-30)", [(0.3, 2**-30)], []),
        ("where(x*x < 0.5, x, x + 2**-30)", [(-(0.5**0.5), 2**-30), (0.5**0.5, 2**-30)], []),
        ("where(x*x < 0.5, x*x, 0.5)", [], []),
        ("x/abs(x)", [(0, 2)], [0]),
        ("where(abs(x) > 0, x, 3)", [(0, 3)], []),
        ("sin(x - 0.25)/(x - 0.25)", [], [0.25]),
        ("floor(1.5*x) - x", [(-2 / 3, 1), (0, 1), (2 / 3, 1)], []),
    ],
)
def test_jumps_and_holes_are_found(text, jumps, holes):
    found = survey(expression(text).dag, _span(-1, 1))
    places = sorted((nearest(span.middle), size) for span, size in found.jumps)
    assert np.shape(places) == np.shape(jumps)
    assert np.allclose(places, jumps, rtol=1e-3, atol=0)
    assert [nearest(hole.middle) for hole in found.holes] == holes
    assert not found.unbounded
