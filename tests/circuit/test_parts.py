"""The small pieces that the circuit's proofs rest on, each against something independent."""

import itertools
from fractions import Fraction

import numpy as np
import pytest
from flint import arb, arb_series

from epsformer.check.circuit.folds import upper
from epsformer.check.circuit.rounding import Arithmetic, Load
from epsformer.errors import CheckError
from epsformer.numeric.functions import FUNCTIONS
from epsformer.numeric.rational import Span, exact, up
from epsformer.program.curve import Curve
from epsformer.program.curves import primitives
from epsformer.program.curves.cover import precise
from epsformer.program.lines import comparators
from tests.circuit.oracle import MP, NAMES


@pytest.mark.parametrize("length", range(1, 13))
def test_the_network_sorts_every_line_of_zeros_and_ones(length):
    lines = np.array(list(itertools.product((0, 1), repeat=length)))
    for i, j in comparators(length):
        lines[:, [i, j]] = np.sort(lines[:, [i, j]])
    assert (np.diff(lines) >= 0).all()


CURVES = {
    Curve(name): NAMES[name] for name in NAMES if name in FUNCTIONS and FUNCTIONS[name].series
}
CURVES |= {Curve("power", p): lambda t, p=p: t**p for p in (0.5, -1.5, 3.0, -3.0, 71.0)}
CURVES[Curve("base", 0.3)] = lambda t: 0.3**t


@pytest.mark.parametrize("curve", CURVES, ids=str)
def test_taylor_coefficients_match_mpmath(curve):
    checked = 0
    for centre in (-1.75, -0.375, 0.25, 1.5):
        with precise():
            terms = primitives.series(curve, arb_series([centre, 0.5], prec=4))
        if terms is not None:
            wanted = MP.taylor(lambda s, c=centre: CURVES[curve](c + s / 2), 0, 3)
            assert [float(terms[k]) for k in range(4)] == pytest.approx(
                list(map(float, wanted)), 1e-12
            )
            checked += 1
    assert checked


def test_a_ball_too_long_for_a_fraction_is_never_written_out():
    """FLINT would end the process, or fill the memory."""
    with precise():
        assert upper(arb(0)) == 0 < upper(arb(-1e30).exp()) < exact(5e-324)
        for ball in (arb(1e30).exp(), arb("nan"), arb("inf")):
            with pytest.raises(CheckError, match="overflow"):
                upper(ball)


def test_slop_covers_every_order_of_summation():
    rng, arithmetic, tightest = np.random.default_rng(0), Arithmetic("float32"), 0
    for _ in range(300):
        weights = rng.choice([1, -1, 2, 0.3, -1.7], 4).astype(np.float32)
        values = (rng.uniform(1, 1.3, 4) * rng.choice([0, 1, 1, 1e-3, 1e-44], 4)).astype(np.float32)
        pairs = [(exact(w), exact(v)) for w, v in zip(weights, values, strict=True)]
        load = sum((Load.term(w, Span(v, v)) for w, v in pairs), Load())
        slop = up(arithmetic.slop(load, 0))
        truth = sum(Fraction(str(w * v)) for w, v in pairs)
        for a, b, c, d in itertools.permutations(weights * values):
            for computed in (a + b + c + d, (a + b) + (c + d)):
                error = abs(Fraction(float(computed)) - truth)
                assert error <= slop
                tightest = max(tightest, error / slop if slop > 1e-30 else 0)
    assert tightest > 0.5
