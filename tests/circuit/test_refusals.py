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
    "removable": (Case("sin(x)/x"), "undefined at x = 0"),
    "cancelled": (Case("x + 0*log(x)"), r"^log\(x\) is undefined"),
    "overflow": (Case("exp(1000*x)"), r"^exp\(1000\*x\) overflows float64 at x = 1"),
    "huge power": (Case("x**401", domain=(-9, 0)), "overflows float64 at x = -9"),
    "varying exponent": (Case("abs(x)**(2 + x)"), "the base 0 at x = 0, and a circuit needs"),
    "single cast": (Case("sin(1e300*x)", 1, 1, (1, 2), options={"dtype": "float32"}), "floor"),
    "long constant": (Case("c = x - x + 1.1; " + "c = c*c; " * 60 + "c"), "to hold exactly"),
    "huge product": (Case("x*x", domain=(0, 1e200)), "overflow"),
    "huge factor": (Case("(1e200*x)**2"), "overflow"),
    "single overflow": (Case("x*x", 1, 1, (0, 1e30), 1e55, {"dtype": "float32"}), "overflow"),
    "jump": (Case("sign(x - 0.25)"), r"^sign\(x - 0.25\) jumps near x = 0.25"),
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
        Case("sqrt(x*x + 0*x)", eps=1e-10),
    ],
)
def test_the_stated_floor_compiles(case):
    with pytest.raises(epsformer.EpsformerError, match="rounding floor") as refusal:
        case.compile()
    floor = float(re.search(r"which is (\S+)\. ", str(refusal.value))[1])
    assert case.eps < case.compile(eps=floor).certificate.bound <= floor < 1e-4
