import mpmath
import numpy as np
import pytest
from flint import arb, arb_series

from epsformer.numeric.balls import ball_arithmetic
from epsformer.numeric.elementary import apply, power
from epsformer.numeric.functions import FUNCTIONS, UNARY
from epsformer.numeric.interval import Interval
from epsformer.numeric.pointwise import TABLE_FROM

OWN = {
    "neg": lambda x: -x,
    "abs": abs,
    "cbrt": lambda x: mpmath.sign(x) * mpmath.cbrt(abs(x)),
    "log2": lambda x: mpmath.log(x, 2),
    "sigmoid": lambda x: 1 / (1 + mpmath.exp(-x)),
    "sinc": mpmath.sincpi,
    "entr": lambda x: -x * mpmath.log(x) if x else x,
    "gamma": lambda x: None if mpmath.mp.isnpint(x) else mpmath.gamma(x),
    "gammaln": lambda x: None if mpmath.mp.isnpint(x) else mpmath.loggamma(x).real,
    "gelu": lambda x: x * mpmath.ncdf(x),
    "softplus": lambda x: max(x, 0) + mpmath.log1p(mpmath.exp(-abs(x))),
}


@pytest.fixture(autouse=True)
def precision():
    with mpmath.workprec(160):
        yield


def exact(name, x):
    """The value, or None where there is no real one in float64's range."""
    value = (OWN.get(name) or getattr(mpmath, name.replace("arc", "a")))(mpmath.mpf(x))
    return value if isinstance(value, mpmath.mpf) and abs(value) < 1.79e308 else None


def holds(result, value):
    slack = abs(value) * mpmath.mpf(2) ** -150  # for mpmath's own rounding
    return float(result.lo) - slack <= value <= float(result.hi) + slack


def arguments(rng, count):
    sign = rng.choice([-1.0, 1.0], count)
    kinds = [
        rng.uniform(-4, 4, count),
        rng.uniform(-800, 800, count),
        sign * 2.0 ** rng.uniform(-30, 12, count),
        sign * 2.0 ** rng.uniform(-1074, 40, count),
        sign * (1 + rng.normal(size=count) * 10.0 ** rng.uniform(-16, -1, count)),
        rng.integers(-8, 9, count) / 2 * rng.choice([1, np.pi], count),
    ]
    return np.choose(rng.integers(len(kinds), size=count), kinds)


@pytest.mark.parametrize("name", UNARY)
def test_points_by_both_routes(name):
    x = arguments(np.random.default_rng(0), 250)
    short = apply(name, Interval.point(x))
    long = apply(name, Interval.point(np.resize(x, TABLE_FROM)))
    with np.errstate(all="ignore"):
        plain = FUNCTIONS[name].numpy(x)
    for i, point in enumerate(x.tolist()):
        value = exact(name, point)
        for result in (short[i], long[i]):
            assert result.defined == (value is not None), point
            if value is not None:
                assert holds(result, value), point
                near_zeros = 1e-14 if name in ("sinc", "gammaln") else 1e-300
                assert result.hi - result.lo <= 1e-12 * abs(value) + near_zeros, point
                assert abs(plain[i] - value) <= 1e-12 * abs(value) + near_zeros, point


@pytest.mark.parametrize("name", UNARY)
def test_ranges_hold_every_sample_and_little_more(name):
    rng = np.random.default_rng(1)
    lo = rng.uniform(-7, 7, 300) * rng.choice([0.1, 1], 300)
    hi = lo + 10 ** rng.uniform(-2, 1, 300)
    result = apply(name, Interval(lo, hi))
    with np.errstate(all="ignore"):
        values = FUNCTIONS[name].numpy(np.linspace(lo, hi, 400))
    broken = ~np.isfinite(values).all(axis=0)
    if name in ("gamma", "gammaln"):
        broken = np.ceil(lo) <= np.minimum(hi, 0)
    if name == "tan":
        broken = (np.diff(values, axis=0) < 0).any(axis=0)
    assert (result.defined == ~broken).all()
    least, most, result = values.min(0)[~broken], values.max(0)[~broken], result[~broken]
    for gap in (least - result.lo, result.hi - most):
        assert (gap >= -1e-12 * result.mag).all()
        loose = (lo < 0) if "gamma" in name else (hi - lo > 0.02) & (name == "sinc")
        assert (gap < 0.02)[~loose[~broken]].all()


@pytest.mark.parametrize("name", [name for name in UNARY if FUNCTIONS[name].series])
def test_series_and_slopes_hold_the_derivatives(name):
    function, tried = FUNCTIONS[name], 0
    for point in (-2.6, -0.7, 0.0, 1e-9, 0.3, 1.2, 2.5):
        x = Interval(point - 1e-12, point + 1e-12)
        if not apply(name, x).defined or (name, point) == ("cbrt", 0):
            continue
        with np.errstate(all="ignore"):
            slope = function.slope(x, apply(name, x))
        expected = mpmath.taylor(lambda t: exact(name, t), mpmath.mpf(point), 3, chop=False)
        assert holds(slope, expected[1]) and slope.hi - slope.lo < 0.01 * (1 + slope.mag), point
        with ball_arithmetic(128, 4):
            found = function.series(arb_series([arb(point, 1e-20), 1], prec=4))
        for k, value in enumerate(expected):
            assert float(found[k]) == pytest.approx(float(value), rel=1e-12, abs=1e-15), point
            assert found[k].rad() < 1e-8 * (1 + abs(value))
        tried += 1
    assert tried >= 2


def test_gammaln_turns_beside_a_slope_that_overflows():
    assert apply("gammaln", Interval(-0.9, -1e-320)).lo <= mpmath.log(-mpmath.gamma(-0.5))


def test_the_extremes_of_gamma_and_entr():
    turn = mpmath.findroot(mpmath.digamma, 1.4)
    for name, place in (("gamma", turn), ("gammaln", turn), ("entr", 1 / mpmath.e)):
        for radius in (1e-15, 1e-7, 0.3):
            result = apply(name, Interval(float(place) - radius, float(place) + radius))
            assert holds(result, exact(name, place))


@pytest.mark.parametrize("length", [1, TABLE_FROM])
@pytest.mark.parametrize(
    ("name", "x", "y"),
    [
        *[(name, 0, 0) for name in ("sqrt", "sin", "tan", "tanh", "erf", "gelu", "log1p", "cbrt")],
        *[("exp", 0, 1), ("cos", 0, 1), ("cosh", 0, 1), ("sigmoid", 0, 0.5), ("log", 1, 0)],
        *[("arccos", 1, 0), ("arccosh", 1, 0), ("sqrt", 9, 3), ("log2", 8, 3), ("log10", 100, 2)],
    ],
)
def test_special_points_are_exact(name, x, y, length):
    result = apply(name, Interval.point(np.full(length, float(x))))
    assert (result.lo == y).all() and (result.hi == y).all()


@pytest.mark.parametrize("name", UNARY)
def test_undefined_stays_undefined(name):
    assert not apply(name, Interval(np.nan, 1.0)).defined


def test_the_minimum_of_gelu():
    turn = mpmath.findroot(lambda x: mpmath.diff(OWN["gelu"], x), -0.75)
    for radius in (1e-15, 1e-9, 1e-7, 3):
        result = apply("gelu", Interval(float(turn) - radius, float(turn) + radius))
        assert 0 <= exact("gelu", turn) - float(result.lo) < 1e-14


@pytest.mark.parametrize("p", [-11, -3, -2, -1.5, -1, 0, 1 / 3, 0.5, 1, 2, 2.5, 3, 8, 9, 40])
def test_fixed_powers(p):
    x = arguments(np.random.default_rng(2), 100)
    x = x[(x == 0) | (np.abs(np.log2(np.abs(x) + 1e-300) * p) < 900)]
    results = power(Interval.point(x), p), power(Interval.point(np.resize(x, TABLE_FROM)), p)
    for i, point in enumerate(x.tolist()):
        for result in results:
            assert result.defined[i] == (not ((point == 0 and p < 0) or (point < 0 and p % 1)))
            assert not result.defined[i] or holds(result[i], mpmath.mpf(point) ** mpmath.mpf(p))


def test_varying_powers():
    rng = np.random.default_rng(3)
    b, e = np.sort(rng.uniform(0, 3, (2, 100)), 0), np.sort(rng.uniform(-3, 3, (2, 100)), 0)
    b[0, e[0] > 1] = 0
    result = power(Interval(*b), Interval(*e))
    for i in range(100):
        assert all(holds(result[i], mpmath.mpf(u) ** v) for u in b[:, i] for v in e[:, i])


@pytest.mark.parametrize(
    ("base", "exponent", "expected"),
    [
        ((-2, 3), (2, 2), (0, 9)),
        ((-2, -1), (-1, -1), (-1, -0.5)),
        ((0, 0), (0.3, 0.3), (0, 0)),
        ((0, 1), (0, 1), (0, 1)),
        ((0, 0), (1, 2), (0, 0)),
        ((-1, 1), (-1, -1), (np.nan, np.nan)),
        ((-1, 1), (0.5, 0.5), (np.nan, np.nan)),
        ((-2, -1), (2, 3), (np.nan, np.nan)),
        ((0, 1), (-1, 1), (np.nan, np.nan)),
        ((1, 10), (400, 400), (np.nan, np.nan)),
    ],
)
def test_power_ranges(base, exponent, expected):
    result = power(Interval(*base), Interval(*exponent))
    np.testing.assert_array_equal((result.lo, result.hi), expected)


def test_an_array_of_integer_exponents():
    result = power(Interval.point(-2.0), np.arange(20.0))
    assert result.lo.tolist() == result.hi.tolist() == [(-2) ** k for k in range(20)]
