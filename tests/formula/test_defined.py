import re

import pytest

from epsformer.errors import EpsformerError
from epsformer.formula import search
from epsformer.formula.defined import require_defined
from epsformer.formula.parsing.parse import parse, parse_condition


def test_a_masked_entry_is_not_proved_along_with_the_others():
    pairs = "d = x - x.T; r = log(d*d - d + 1 - eye(2)); "
    check(pairs + "where(eye(2), 0, r).sum(1)", 2, -1, 1)
    with pytest.raises(EpsformerError, match="undefined"):
        check(pairs + "(where(eye(2), 0, r) + where(x > 0, r, 0)).sum(1)", 2, -1, 1)


def check(text, n, lo, hi, where=None, d=1):
    require_defined(parse(text, n, d), lo, hi, where and parse_condition(where, n, d))


@pytest.mark.parametrize(
    "case",
    [
        ("sqrt(1 - x*x) + sqrt(abs(x)) + arcsin(x)", 2, -1, 1),
        ("c = x - mean(x); c/sqrt(mean(c*c) + 0.1)", 10_000, -1, 1),
        ("log(sum(1/(x*x - x + 1)))", 1000, -2, 2),
        ("x[0]/(x*x - x + 1)", 8, -2, 2),
        ("1/(x*x - 2*x + 1.001)", 1, -2, 2),
        ("1/x", 3, -1, 1, "abs(x) >= 0.1"),
        ("1/(1.5 - x)", 3, -2, 2, "sum(x*x) <= 1"),
        ("1/(x[0] + 0.5)", 2, -1, 1, "x[0] >= x[1] and x[1] >= 0"),
        ("sqrt(1 - sum(x*x))", 4, -1, 1, "sum(x*x) <= 1", 2),
        ("log(x)[:, 0]", 2, [1, -1], 2, None, 2),
        ("log(x)", 1, -2, -1, "x*x < 0.5"),
    ],
    ids=lambda case: case[0],
)
def test_accepted(case):
    assert check(*case) is None


@pytest.mark.parametrize(
    ("case", "message"),
    [
        (("1 + log(x)", 1, -1, 2), "log(x) is undefined at x = -1, where its argument is -1"),
        (("1/(x - 0.3)", 1, -1, 2), "1/(x - 0.3) is undefined at x = 0.3, where its denominator"),
        (("1/(x - 0.3)", 100, -1, 2), "is undefined at x[0, 0] = 0.3,"),
        (("1/x", 2, [[1], [-1]], 2), "1/x is undefined at x = [[1], [0]]"),
        (("1/(1/x)", 1, -1, 2), "1/x is undefined at x = 0"),
        (("x**0.3", 1, -1, 1), "where its base is -1"),
        (("x/std(x)", 8, -1, 1), "denominator is 0"),
        (("1/(x[0] - x[1])", 2, -1, 1, "x[0] <= x[1]"), "denominator is 0"),
        (("1/x", 2, -1, 1, "any(x >= 0.5)"), "1/x"),
        (("1/x", 2, -1, 1, "x[0] >= 0.5"), "1/x"),
        (("log(1/(x*x - x + 1) - 0.2)", 2, -2, 2), "log(1/(x*x - x + 1) - 0.2) is undefined"),
        (("exp(1000*x)", 1, 0, 1), "exp(1000*x) overflows float64 at x = 1"),
        (("tan(x)", 1, 0, 2), "tan(x) could not be shown to be defined near x = 1.570796"),
        (("1/(x*x - 2)", 1, 0, 2), "could not be shown to be defined near x = 1.414213"),
    ],
)
def test_refused_with_the_sub_expression_and_a_place(case, message):
    with pytest.raises(EpsformerError, match=re.escape(message)):
        check(*case)


def test_the_search_gives_up(monkeypatch):
    monkeypatch.setattr(search, "WORK", search.WORK // 50)
    with pytest.raises(EpsformerError, match=r"could not be shown .* rewrite it"):
        check("1/(mean(x*x) - mean(x)**2 + 0.1)", 8, -1, 1)
