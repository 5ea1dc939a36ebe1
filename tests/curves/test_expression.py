"""An expression's values, ranges and Taylor models, against mpmath."""

import json

import numpy as np
import pytest
from flint import arb

from epsformer.numeric.chebyshev import Chebyshev
from epsformer.numeric.interval import Interval
from epsformer.numeric.rational import Q, Span, exact, nearest
from epsformer.program.curve import Tabulated
from epsformer.program.curves import dag_of
from epsformer.program.curves.cover import cover, precise
from tests.curves.spelling import MP, expression, true_value

TOLERANCE = Q(1, 2**30)
TAME = [
    ("1/(1 + exp(-x))", -800, 800),
    ("log(1 + exp(x))", -800, 800),
    ("log(cosh(x)) + log(2 + exp(-x))", -30, 30),
    ("1/cosh(200*x)**4", -1, 1),
    ("(x - 1)/(x*x - 1)", 0, 2),
    ("(3*exp(x) - exp(-2*x) + 1)/(exp(x) + 2*exp(-2*x))", -400, 400),
    ("x*sinh(x)/cosh(x)", -50, 50),
    ("where(abs(x) > 1, abs(x) - 0.5, 0.5*x**2)", -3, 3),
    ("where(x*x < 2, x*x, 2*x*x - 2)", -3, 3),
    ("(x*x < 2)*x*x + (1 - (x*x < 2))*2", 0, 3),
    ("max(sin(3*x), cos(x)) - min(x, exp(-x))", -2, 2),
    ("sign(x)*x*x", -1, 1),
    ("abs(3*x - floor(3*x) - 0.5)", -1, 1),
    ("abs(x - ceil(x) + 0.5)", -2, 2),
    ("sin(x)/x", -1, 1),
    ("sin(3*x - 1)/(3*x - 1)", -1, 1),
    ("(1 - cos(x))/x**2", -9, 9),
    ("(x - sin(x))/x**3", -1, 2),
    ("1/tanh(x) - 1/x", -5, 5),
    ("sin(x)/x**2 - cos(x)/x", -5, 5),
    ("x**3/(exp(x) - 1)", 0, 30),
    ("(x - 1)/log(x)", 0.1, 3),
    ("(exp(x) - 1)/3/x", -1, 1),
    ("-x*log(x) - (1 - x)*log1p(-x)", 0, 1),
    ("x*log(abs(x))**2", -1, 1),
    ("exp(x*log(x))", 0, 2),
    ("sqrt(x)*log2(sin(x))", 0, 2),
    ("sin(sqrt(x))/sqrt(x)", 0, 9),
    ("exp(-1/x**2)/x**3", -1, 1),
    ("1/(x**5*expm1(1/x))", 0, 2),
    ("arctan(1/abs(x))", 0, 1),
    ("x*x/abs(x)", -1, 1),
    ("(1 - x*x)*arctanh(x)", -1, 1),
    ("sqrt(1 - x*x/9)", -3, 3),
    ("sqrt(1 - cos(x))", -1, 7),
    ("arcsin(2*x/(1 + x*x))", 0, 2),
    ("cbrt(x*x*x - 1)", 0, 2),
    ("x/tan(x)", 0, 2),
    ("entr(x) + sinc(x) + sech(x)*erfc(x) + gamma(x + 1)", 0, 2),
]


def _mp(number):
    number = number.fmpq() if isinstance(number, arb) else number
    return MP.mpf(int(number.p)) / int(number.q)


def assert_cells_hold(text, cells, rng):
    for cell in cells:
        for share in (0, 1, exact(rng.random()), Q(1, 2**70), 1 - Q(1, 2**70)):
            t = cell.span.lo + share * cell.span.width
            if cell.span.width > 0 and t == cell.origin:
                continue
            value = true_value(text, _mp(t))
            if value is None or cell.values is None:
                assert value is None or t.q & (t.q - 1), (text, t)  # mpmath holds no thirds
                assert cell.doubt or any(c in text for c in "->"), (text, t)  # or it cancelled
            elif cell.bounded and (cell.span.width > 0 or not t.q & (t.q - 1)):
                with precise():
                    s = arb((t - cell.origin) / cell.radius) if cell.radius != 0 else arb(0)
                    model = cell.polynomial(s)
                    slack = arb(2) ** -150 * (1 + abs(model).upper())
                    near = arb(Q(*mpmath_ratio(value)))
                    assert abs(near - model) <= cell.error + slack, (text, t)
                    assert cell.values.lo - slack <= near <= cell.values.hi + slack, (text, t)


def mpmath_ratio(value):
    return int(MP.nint(value * 2**600)), 2**600


@pytest.mark.parametrize(("text", "lo", "hi"), TAME)
def test_cells_fill_the_interval_and_hold_the_function(text, lo, hi):
    cells = cover(expression(text).dag, Span(exact(lo), exact(hi)), TOLERANCE)
    edges = [exact(lo), *(end for cell in cells for end in (cell.span.lo, cell.span.hi)), exact(hi)]
    assert edges[::2] == edges[1::2]
    assert all(cell.error <= TOLERANCE or cell.span.width == 0 for cell in cells)
    assert_cells_hold(text, cells[:: 1 + len(cells) // 40], np.random.default_rng(0))


@pytest.mark.parametrize(("text", "lo", "hi"), TAME)
def test_values_are_accurate_and_ranges_are_tight(text, lo, hi):
    curve, t = expression(text), np.linspace(lo, hi, 65)
    near = np.clip(np.add.outer([0, 1], [-1e-9, 1e-5, 1e-13]).ravel(), lo, hi)
    points = np.concatenate([t, near])
    values = curve.evaluate(points)
    for x, value in zip(points, values, strict=True):
        true = true_value(text, x)
        if true is None:
            true = true_value(text, MP.mpf(x) + MP.mpf(2) ** -200 * (1 if x < hi else -1))
        assert abs(value - true) <= 1e-12 * abs(true) + 1e-15, x
    ranges, ends = curve.enclose(Interval(t[:-1], t[1:])), values[:65]
    assert (ranges.lo <= np.minimum(ends[:-1], ends[1:]) + 1e-12).all()
    assert (ranges.hi >= np.maximum(ends[:-1], ends[1:]) - 1e-12).all()
    assert ranges.hi.max() - ranges.lo.min() <= 1.2 * np.ptp(ends)


@pytest.mark.parametrize(
    ("text", "bad", "good"),
    [
        ("1/x + x", (-0.5, 0.5), (0.001, 1)),
        ("sin(x)/x**2", (0, 1), (-1, -0.001)),
        ("1/(x*x - 2)", (1, 2), (0, 1.414)),
        ("x*log(x)", (-1e-9, 1), (0, 1)),
        ("exp(1/x)", (0, 1), (-1, 0)),
        ("sqrt(sin(x))", (3, 3.1416), (0, 3.1415)),
    ],
)
def test_a_pole_or_an_undefined_stretch_has_no_range(text, bad, good):
    ranges = expression(text).enclose(Interval(*np.array([bad, good], float).T))
    assert ranges.defined.tolist() == [False, True]


_UNARY = "sin({}) exp({}) abs({}) sqrt({}) log({}) ({})**2 ({})**3 tanh({}) sign({}) floor({})"
_MORE = "cbrt({}) arctan({}) arcsin({}) ({}-1) ({}/3) (1-{}) expm1({}) cos({}) ({})**-1.5"
_BINARY = "({}+{}) ({}-{}) ({}*{}) ({}/{}) ({}/{}) max({},{}) min({},{}) ({}>{})"


def _random_text(rng, depth):
    if depth == 0 or rng.random() < 0.15:
        return "x"
    template = rng.choice(f"{_UNARY} {_MORE} {_BINARY} {_BINARY}".split())
    return template.format(*(_random_text(rng, depth - 1) for _ in range(2)))


@pytest.mark.parametrize("seed", range(40))
def test_random_expressions_with_any_faults_are_held(seed, monkeypatch):
    monkeypatch.setattr("epsformer.program.curves.cover.WORK", 600)
    rng = np.random.default_rng(seed)
    text = f"x + {_random_text(rng, 3)}"
    cells = cover(expression(text).dag, Span(Q(-2), Q(2)), Q(1, 2**16))
    assert_cells_hold(text, cells, rng)


def test_a_table_is_covered_piece_by_piece():
    table = np.random.default_rng(0).normal(size=(4, 30)) * 0.6 ** np.arange(30)
    table[:, 0] = [-1, 0.1, 0.1 + 1e-9, 2]
    curve = Tabulated(series=Chebyshev(table))
    cells = cover(dag_of(curve), Span(Q(-2), Q(3)), TOLERANCE)
    assert len(cells) < 100
    for cell in cells:
        with precise():
            s = arb((cell.span.middle - cell.origin) / cell.radius if cell.radius != 0 else 0)
            value = float(cell.polynomial(s))
        assert cell.error <= TOLERANCE
        assert abs(value - curve.evaluate(np.array(nearest(cell.span.middle)))) < 1e-7


def test_an_expression_is_a_value():
    text = "where(x > 1, log(x)/3, max(x - 1, -x**2))"
    curve = expression(text)
    twin, other = expression(text), expression(text.replace("/3", "/5"))
    assert twin == curve != other
    assert hash(twin) == hash(curve)
    assert json.dumps(twin.to_json()) == json.dumps(curve.to_json()) != json.dumps(other.to_json())
    assert curve.text("u") == "where((u - 1 > 0), 0.333333*log(u), max(u - 1, -u**2))"
