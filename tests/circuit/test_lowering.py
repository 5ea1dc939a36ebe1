"""A program means what NumPy says that its formula means, and stays within its ranges.

The checker trusts both, so a fault here would be a wrong certificate. No weights are built, which
leaves time for many formulas.
"""

import os
from functools import partial

import numpy as np
import pytest

from epsformer.check import format1
from epsformer.constructions.circuit.passes import Style, optimise
from epsformer.formula.parsing.parse import parse, parse_condition
from epsformer.formula.tracing.trace import trace
from epsformer.numeric.rational import nearest
from epsformer.program.elaborate import elaborate
from epsformer.program.ranges import find_ranges
from epsformer.program.region import Region
from tests.circuit import generator
from tests.circuit.generator import random_condition, random_domain, random_formula, with_numpy
from tests.circuit.interpreter import run

SEEDS = 5 * int(os.environ.get("EPSFORMER_SEEDS", 40))

pytestmark = pytest.mark.filterwarnings("ignore:.* an axis of length 1")

UNARY = [template for template in generator.UNARY if "gelu" not in template] + [
    *("({a}).T.reshape(x.shape)", "roll({a}, 1)", "cumsum({a}).reshape(x.shape)"),
    *("sort({a}, axis=None).reshape(x.shape)", "({a}).reshape(x.shape[::-1]).T"),
    *("({a}*arange(x.size).reshape(x.shape)/5)", "({a}*(arange(x.shape[0]) % 2)[:, None])"),
    "concatenate([{a}, x])[1:x.shape[0] + 1]",
    *("stack([{a}, x], axis={axis}).prod(axis={axis})", "({a} - max({a}) + min({a}))"),
    *("sqrt(abs({a}) + 0.1)**-3", "1/sqrt(exp({a}))", "cbrt({a} + 9)", "2**tanh({a})"),
    *("log(3*exp({a}) + exp({a} + {c}))", "log(sum(exp({a})) + exp(x[0]) + 0*x)"),
    *("(std({a}, axis=0) + 0*x)", "(median({a}) + 0*x)", "(sin({a}) - sin({a})**2 + 2.1)**0.5"),
]
BINARY = [
    *generator.BINARY,
    *("(({a} @ ({b}).T) @ x)", "({a} @ (({b}).T @ x))", "(({a} @ ({b}).T).T @ x)"),
    *("(diag({a} @ ({b}).T)[:, None] + 0*x)", "(softmax({a} @ ({b}).T, axis={axis}) @ x)"),
    *("(exp({a})/(exp({a}) + exp({b})))", "(exp({a})/sum(exp({a}) + exp({b})))"),
    *("log(9*exp(sin({a})) - exp(sin({b})))", "(abs({a}) + 0.5)**tanh({b})"),
    *("where({a} <= {c}/4, {c}*({a} - {c}/4), {c}/4 - {a})", "(({a} > {b})*({b} - {a})*{c})"),
    "max(({a})[None]*({b})[:, None], axis={axis})",
]
SQUARE = ["({a}).T", "({a} + sum({a}, axis={axis}))", "({a}*max({a}, axis={axis})[:, None])"]

NARROW = Style(heads=2, head_size=1, units=4, causal=False, bits=53, slack=1e-9)
WIDE = Style(heads=2, head_size=64, units=512, causal=False, bits=53, slack=1e-9)


def holds(spans, values):
    slack = 1e-9 * (1 + np.abs(values))
    inside = [(nearest(s.lo) - slack <= values) & (values <= nearest(s.hi) + slack) for s in spans]
    return np.any(inside, axis=0).all()


@pytest.mark.parametrize("seed", range(SEEDS))
def test_the_program_is_the_formula_and_keeps_its_ranges(seed):
    rng = np.random.default_rng(seed)
    shape = [(1, 1), (1, 3), (2, 2), (3, 3), (3, 1), (2, 3), (4, 2)][seed % 7]
    unary = UNARY + SQUARE * 5 * (shape[0] == shape[1])
    formula = random_formula(rng, rng.integers(1, 4), unary, BINARY)
    lo, hi = (np.broadcast_to(end / 3, shape) for end in random_domain(rng, shape))
    samples = lo + (hi - lo) * rng.choice([0, 1, *rng.random(4)], (12, *shape))
    where = random_condition(rng, samples) if seed % 2 else None

    read = partial(trace, partial(with_numpy, formula)) if seed % 3 else partial(parse, formula)
    check(
        read, formula, where, lo, hi, samples, [NARROW, WIDE, WIDE, None][seed % 4 - seed // 28 % 2]
    )


CUTS = [
    ("1/(3*x - 0.6)", "abs(0.2 - x) >= 0.1"),
    ("1/(-2*sum(x)) + 0*x", "3*abs(sum(x)/7) > 0.2"),
    ("1/x + 1/x[::-1]", "not any(abs(x) < 0.1)"),
    ("1/(x - x[0] + arange(3)[:, None]*9 + 4)", "abs(x[0]) > 0.5"),
    ("x*x + abs(x)", "abs(x[1]) >= 0.5"),
    ("sign(x[0] - x[1]) + 0*x", "abs(x[1] - x[0]) >= 0.25"),
    ("log(2.25 - sum(x*x) + 1e-3) + 0*x", "2*sqrt(sum(x*x)) <= 3"),
    ("sqrt(1 - x*x) + exp(sum(x*x))", "sqrt(sum(x*x)) >= 1"),
    ("exp(x) + exp(x.T[:1].T)", "not all(x > 0)"),
    ("exp(x)", "(x > 0.5) | (x < 0.2)"),
    ("exp(x) + exp(x[:, ::-1])", "x.T[0] <= 0.3"),
    ("sqrt(x.max(0) - x.min(0)) + exp(x.max(0) + x.min(0)) + 0*x", "sum(x) < 1"),
]


@pytest.mark.parametrize(("formula", "where"), CUTS)
@pytest.mark.parametrize("style", [NARROW, None], ids=["format 2", "format 1"])
def test_what_a_condition_says_holds_wherever_it_is_met(formula, where, style):
    lo, hi = np.full((3, 2), -1.0), np.ones((3, 2))
    samples = np.random.default_rng(0).uniform(lo, hi, (60, 3, 2))
    check(partial(parse, formula), formula, where, lo, hi, samples, style)


def test_a_token_is_picked_from_deeply_nested_masks():
    formula = "m = 1 - arange(2)[:, None]; y = x; " + "y = (y + x)*m; " * 1100 + "y[0]"
    program = elaborate(parse(formula, 2, 1))
    assert run(program, np.array([[1.0], [0.5]]))[2].tolist() == [[1101], [1101]]


def check(read, formula, where, lo, hi, samples, style):
    """Without a style, by the lowering of format 1."""
    version = 2 if style else 1
    graph = read(*lo.shape, version)
    region = Region(lo, hi, where and parse_condition(where, *lo.shape, version))
    if style:
        program = elaborate(graph, region.condition)
        first = next(x for x in samples if where is None or np.all(with_numpy(where, x)))
        wanted = with_numpy(formula, first)
        np.testing.assert_allclose(run(program, first)[2], wanted, 1e-7, 1e-7, err_msg=formula)
        program = optimise(program, region, style).program
    else:
        program = format1.lower(graph, region, 1e-9)
    ranges = find_ranges(program, region)
    inside = [x for x in samples if where is None or np.all(with_numpy(where, x))]
    assert inside
    for x in inside:
        arguments, values, outputs = run(program, x)
        np.testing.assert_allclose(outputs, with_numpy(formula, x), 1e-7, 1e-7, err_msg=formula)
        for index, step in enumerate(program.steps[: program.needed]):
            assert holds([ranges.results[index]], values[index]), (formula, where)
            for span, argument in zip(ranges.arguments[index], arguments[index], strict=True):
                assert holds(ranges.supports.get(index, [span]), argument), (formula, where)
            assert not step.uniform or np.ptp(values[index]) == 0
