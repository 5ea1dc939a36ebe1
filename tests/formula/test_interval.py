import math
import operator
from fractions import Fraction

import numpy as np
import pytest

from epsformer.numeric.interval import Interval

LARGEST = Fraction(np.finfo(float).max)


def floats(rng, count):
    """Small integers, ordinary floats, and floats of every size, subnormal ones included."""
    kinds = [
        rng.integers(-3, 4, count).astype(float),
        rng.normal(size=count),
        np.ldexp(rng.uniform(-1, 1, count), rng.integers(-1074, 1025, count)),
        np.ldexp(
            rng.uniform(-1, 1, count), rng.choice([-1070, -1022, -530, -485, 512, 1024], count)
        ),
    ]
    return np.choose(rng.integers(len(kinds), size=count), kinds)


def intervals(rng, count):
    a, b = floats(rng, count), floats(rng, count)
    b = np.where(rng.random(count) < 0.3, a, b)
    return Interval(np.minimum(a, b), np.maximum(a, b))


def assert_tight(lo, hi, least, most, ordinary):
    assert lo <= least and most <= hi
    if ordinary:
        assert math.nextafter(lo, math.inf) > least and math.nextafter(hi, -math.inf) < most


@pytest.mark.parametrize("op", [operator.add, operator.sub, operator.mul, operator.truediv])
@pytest.mark.parametrize("point", [False, True])
def test_arithmetic_is_the_exact_range_rounded_outward(op, point):
    rng = np.random.default_rng(0)
    a, b = intervals(rng, 2000), intervals(rng, 2000)
    b = Interval.point(b.lo) if point else b
    result = op(a, b)
    rows = np.stack([a.lo, a.hi, b.lo, b.hi, result.lo, result.hi], axis=1).tolist()
    for *ends, lo, hi in rows:
        if op is operator.truediv and ends[2] <= 0 <= ends[3]:
            assert math.isnan(lo) and math.isnan(hi)
            continue
        corners = [op(Fraction(u), Fraction(v)) for u in ends[:2] for v in ends[2:]]
        if math.isnan(lo):
            assert max(map(abs, corners)) > LARGEST / 2
        else:
            ordinary = all(end == 0 or 1e-100 < abs(end) < 1e100 for end in ends)
            assert_tight(lo, hi, min(corners), max(corners), ordinary)


def test_squares():
    a = intervals(np.random.default_rng(1), 1000)
    result = a.square()
    for u, v, lo, hi in np.stack([a.lo, a.hi, result.lo, result.hi], 1)[result.defined].tolist():
        squares = [Fraction(u) ** 2, Fraction(v) ** 2] + [0] * (u <= 0 <= v)
        assert lo >= 0
        assert_tight(lo, hi, min(squares), max(squares), 1e-200 < lo <= hi < 1e200)


@pytest.mark.parametrize("length", [0, 1, 2, 7, 64])
def test_sums(length):
    x = np.random.default_rng(2).normal(size=(3, length))
    total = Interval.point(x).sum(-1, keepdims=False)
    for row, lo, hi in zip(x, total.lo, total.hi, strict=True):
        assert lo <= sum(map(Fraction, row)) <= hi < lo + 1e-13
    assert Interval.point(x).sum(0).shape == (1, length)


def test_undefined_spreads():
    bad, one = Interval([0.0, np.nan], [np.inf, 1.0]), Interval.point(1.0)
    results = [bad * 0, 0 * bad, one - bad, -bad, one / bad, bad.abs(), bad.square(), bad.sum(0)]
    results += [one.minimum(bad), one.maximum(bad), one.hull(bad), one * 1e308 * 10]
    for result in results:
        assert np.isnan(result.lo).all() and np.isnan(result.hi).all() and not result.defined.any()


def test_plain_operands():
    result = np.array([1.0, 2.0]) - Interval(0, 1) * np.array([[1], [-2]])
    assert (result.lo.tolist(), result.hi.tolist()) == ([[0, 1], [1, 2]], [[1, 2], [3, 4]])


@pytest.mark.parametrize("value", [Fraction(1, 3), 2**53 + 1, -(10**30) - 1])
def test_numbers_that_floats_cannot_hold_are_enclosed(value):
    point = Interval.point(value)
    assert float(point.lo) < value < float(point.hi)


def test_mid_lies_inside():
    a = intervals(np.random.default_rng(3), 1000)
    assert ((a.lo <= a.mid) & (a.mid <= a.hi)).all()
