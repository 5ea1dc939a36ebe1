"""What a circuit cannot certify is refused, with the cause."""

import re

import pytest

import epsformer
from tests.circuit.cases import GRAVITY, Case

REFUSED = {
    "pole": (Case("x + 1/x"), "^1/x is undefined at x = 0, where its denominator is 0"),
    "irrational pole": (Case("tan(2*x)"), r"^tan\(2\*x\) could not be .* near x = -?0.785398"),
    "pooled pole": (Case("x/mean(x)", 1000), r"^x/mean\(x\) is undefined at x\[0, 0\] = 0, "),
    "logarithm": (Case("log(x - 0.5)", 2), r"^log\(x - 0.5\) is undefined"),
    "root": (Case("sqrt(x)", 3, 2), r"^sqrt\(x\) is undefined .* its argument is -1"),
    "no limit": (Case("sin(x)/x**2"), r"^sin\(x\)/x\*\*2 is undefined at x = 0, and no limit"),
    "fluttering": (Case("sin(1/x)"), r"^sin\(1/x\) jumps near x = 0,"),
    "pole on a line": (Case("tan(sum(x))", 1, 2), "could not be shown to be defined near"),
    "just beyond the edge": (
        Case("a = x[:, 0]; b = x[:, 1]; sqrt(a*a - 1.4*a*b + 0.49*b*b - 1e-7)", 1, 2, (1, 2)),
        "is undefined at .* its argument is -",
    ),
    "cancelled": (Case("x + 0*log(x)"), r"^log\(x\) is undefined"),
    "overflow": (Case("exp(1000*x)"), r"^exp\(1000\*x\) overflows float64 at x = 1"),
    "huge power": (Case("x**401", domain=(-9, 0)), "overflows float64 at x = -9"),
    "varying exponent": (
        Case("abs(x)**(2 + x[0])", 2),
        "the base 0 at x = .*, and a circuit needs",
    ),
    "single cast": (Case("sin(1e300*x)", 1, 1, (1, 2), options={"dtype": "float32"}), "floor"),
    "long constant": (Case("c = x - x + 1.1; " + "c = c*c; " * 60 + "c"), "to hold exactly"),
    "huge product": (Case("x*x", domain=(0, 1e200)), "overflow"),
    "huge factor": (Case("(1e200*x)**2"), "overflow"),
    "single overflow": (Case("x*x", 1, 1, (0, 1e30), 1e55, {"dtype": "float32"}), "overflow"),
    "jump": (Case("sign(x - 0.25)"), r"^sign\(x - 0.25\) jumps near x = 0.25, by 2,"),
    "small jump": (Case("where(x < 0.3, x, x + 1e-5)"), "near x = 0.3, which moves .* by 1e-05,"),
    "jump in a curve": (Case("where(x*x < 0.5, exp(x), 2)", domain=(0, 1)), "0.7071068, by 0.0281"),
    "jump at a point": (Case("where(x == 0, 2, sin(x)/x)"), "jumps near x = 0, by 1,"),
    "jump at a point, blended": (
        Case("where(x[:, 0] == 0, x[:, 1] + 3, sin(x[:, 0])/x[:, 0])", 1, 2),
        "jumps near",
    ),
    "limit that differs": (
        Case("a = x[:, 0]; where(a > 0, x[:, 1]*sin(a)/a, 0)", 1, 2),
        r"jumps near x = \[\[0, ",
    ),
    "steps": (Case("floor(3*x)"), r"^floor\(3\*x\) jumps near"),
    "comparison": (Case("x*(x > 0.5)"), "jumps near x = 0.5"),
    "step by a near miss": (Case("(x - 0.49)*(x > 0.5)"), "jumps near x = 0.5"),
    "pole in K": (Case("1/x", options={"where": "x <= 0.5"}), "undefined"),
    "pole at one token": (Case("1/x", 2, options={"where": "x[0] >= 0.5"}), "undefined"),
    "either side": (Case("1/x", options={"where": "(x >= 0.5) | (x <= 0.1)"}), "undefined"),
    "pole beside the hole": (Case("1/(x - 0.6)", options={"where": "abs(x) >= 0.5"}), "x = 0.6"),
    "pole under not": (Case("1/x", 2, options={"where": "not all(x <= 0.5)"}), "undefined"),
    "empty": (Case("1/x", options={"where": "(x >= 0.5) & (x <= 0.1)"}), "`where`"),
    "pairs": (Case(GRAVITY, 3, 2, options={"positions": False}), "positions=False"),
    "too many steps": (Case("sort(x, axis=0)", 500), "too large for a circuit"),
    "too many positions": (Case("roll(x, 1, axis=0)", 10_000), "10,000 tokens one by one"),
    "no accuracy left": (Case("sin(1e300*x)"), "rounding floor"),
}


@pytest.mark.parametrize("name", REFUSED)
def test_refusal_names_the_cause(name):
    case, message = REFUSED[name]
    with pytest.raises(epsformer.EpsformerError, match=message):
        case.compile()


@pytest.mark.parametrize(
    "case",
    [
        Case("x**2", eps=1e-300),
        Case("sin(x)", eps=1e-9, options={"dtype": "float32"}),
        Case("hypot(x[:, :1], x[:, 1:])", 1, 2, eps=1e-10),
    ],
)
def test_the_stated_floor_compiles(case):
    with pytest.raises(epsformer.EpsformerError, match="rounding floor") as refusal:
        case.compile()
    floor = float(re.search(r"which is (\S+)\. ", str(refusal.value))[1])
    assert case.eps < case.compile(eps=floor).certificate.bound <= floor < 1e-4
