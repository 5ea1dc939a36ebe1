"""Piecewise Chebyshev series against their definition, in mpmath."""

import pickle

import mpmath
import numpy as np
import pytest
from flint import arb, arb_series

from epsformer.errors import EpsformerError
from epsformer.numeric.balls import ball_arithmetic
from epsformer.numeric.chebyshev import Chebyshev
from epsformer.numeric.interval import Interval
from epsformer.numeric.rational import Q, exact


def random_series(seed):
    rng = np.random.default_rng(seed)
    pieces, degree = rng.integers(1, 4), (1, 2, 9, 64)[seed % 4]
    table = rng.normal(size=(pieces + 1, degree + 1)) * 0.8 ** np.arange(degree + 1)
    table[:, 0] = np.cumsum(10.0 ** rng.uniform(-3, 1, pieces + 1)) - 2
    return Chebyshev(table), rng


def definition(table, t):
    t = min(max(mpmath.mpf(t), table[0, 0]), table[-1, 0])
    i = max(i for i in range(len(table) - 1) if table[i, 0] <= t)
    (a, left, *higher), (b, right, *_) = (map(mpmath.mpf, row) for row in table[i : i + 2])
    s = (2 * t - a - b) / (b - a)
    angle = mpmath.acos(s)
    bumps = sum(c * (mpmath.cos(k * angle) - s ** (k % 2)) for k, c in enumerate(higher, 2))
    return left * (1 - s) / 2 + right * (1 + s) / 2 + bumps


@pytest.mark.parametrize("seed", range(8))
def test_values_ranges_and_slopes(seed):
    f, rng = random_series(seed)
    start, stop = f.knots[0] - 0.1, f.knots[-1] + 0.1
    lo = np.concatenate([rng.uniform(start, stop, 6), f.knots, [start]])
    hi = np.concatenate([lo[:-1] + rng.choice([0, 1e-9, 1e-2, 1], len(lo) - 1), [stop]])
    values, slopes = f.enclose(Interval(lo, hi)), f.slopes(Interval(lo, hi))
    with mpmath.workdps(60):
        for i in range(len(lo)):
            t = np.unique(np.linspace(lo[i], hi[i], 5))
            true = [definition(f.table, point) for point in t]
            assert np.allclose(f.evaluate(t), np.array(true, float), rtol=0, atol=1e-11)
            assert values.lo[i] <= min(true) and max(true) <= values.hi[i]
            for j in range(len(t) - 1):
                quotient = (true[j + 1] - true[j]) / (mpmath.mpf(t[j + 1]) - t[j])
                assert slopes.lo[i] <= quotient <= slopes.hi[i]
    dense = f.evaluate(np.linspace(f.knots[:-1], f.knots[1:], 5000))
    assert values.hi[-1] - values.lo[-1] <= 1.1 * np.ptp(dense)


@pytest.mark.parametrize("seed", range(4))
def test_series_hold_the_taylor_coefficients(seed):
    f, _ = random_series(seed)
    width = f.knots[1] - f.knots[0]
    centre, radius = f.knots[0] + 0.4 * width, width / 100
    with ball_arithmetic(192, 4), mpmath.workdps(60):
        at, around = (
            f.series(arb_series([ball, 1], prec=4), 0)
            for ball in (arb(centre), arb(centre, radius))
        )
        for series, point in ((at, centre), (around, centre + 0.99 * radius)):
            for k, c in enumerate(mpmath.taylor(lambda t: definition(f.table, t), point, 3)):
                assert series[k].overlaps(arb(mpmath.nstr(c, 50), 1e-30))
        assert at[3].rad() < 1e-30 and around[0].rad() < 0.5
        assert f.series(arb_series([centre, 1], prec=4), -1)[0] == f.table[0, 1]
        assert f.series(arb_series([centre, 1], prec=4), len(f.knots) - 1)[0] == f.table[-1, 1]


def test_pieces():
    f = Chebyshev([[0.0, 1.0], [1.0, 2.0], [3.0, 0.0]])
    spans = [(-2, 0), (0, 1), (1, 1), (0.5, 2), (3, 9), (-1, 0.5)]
    assert [f.piece_of(exact(a), exact(b)) for a, b in spans] == [-1, 0, 1, None, 2, None]
    assert f.piece_of(Q(1, 3), Q(2, 3)) == 0
    assert pickle.loads(pickle.dumps(f)) == f and len({f, Chebyshev(f.table)}) == 1
    assert not f.enclose(Interval(np.nan, np.nan)).defined


@pytest.mark.parametrize(
    "table", [[0.0, 1.0], [[0.0, 1.0]], [[1, 0], [1, 0]], [[0, np.nan], [1, 0]], np.eye(2, 99)]
)
def test_a_bad_table_is_refused(table):
    with pytest.raises(EpsformerError, match="Chebyshev table"):
        Chebyshev(table)
