"""Seeded random functions, domains, scales and cuts. None is refused, and none breaks its bound."""

import os
from functools import partial

import numpy as np
import pytest

import epsformer
from epsformer import Architecture
from tests.circuit import generator
from tests.circuit.generator import random_condition, random_domain, random_formula, with_numpy
from tests.circuit.oracle import worst_error

SEEDS = int(os.environ.get("EPSFORMER_SEEDS", 40))
SIZES = ["narrow", "wide", "narrow", Architecture(1, 3, 24), Architecture(3, 1, 2)]

pytestmark = pytest.mark.filterwarnings("ignore:.* an axis of length 1")

SIMPLEST = [
    *("x", "-x", "x + {c}", "{c} - x", "x*{c} + {c}", "x/3 - {c}", "{c} + 0*x", "x + x + {c}"),
    *("x[:, ::-1] + {c}", "x[::-1] - {c}", "x + mean(x) + {c}", "x + {c} + 1e-9*sin(x)"),
    *("abs(x) + {c}", "x - max(x) + {c}", "(x + {c})*1", "x + arange(len(x))[:, None]"),
]


@pytest.mark.parametrize("seed", range(2 * SEEDS))
def test_the_simplest_functions_are_exact(seed):
    rng = np.random.default_rng(seed)
    formula = SIMPLEST[seed % len(SIMPLEST)].format(c=rng.choice([1, 2, 0.1, 100, 3.7]))
    shape = int(rng.integers(1, 4)), int(rng.integers(1, 4))
    domain = [(-1, 1), (0, 1), (5, 9), (-3, -2), random_domain(rng, shape)][seed % 5]
    single = seed % 7 == 0
    model = epsformer.compile(
        formula,
        tokens=shape[0],
        features=shape[1],
        domain=domain,
        eps=(eps := 1e-3 if single else 1e-11),
        dtype="float32" if single else "float64",
        architecture=SIZES[seed % 3],
    )
    scope = formula.replace("len(x)", str(shape[0]))
    assert worst_error(model.data, scope, seed) <= model.certificate.bound <= eps


def well_scaled(rng, operations):
    """Each operation has a modest slope, and each value is squashed before it can grow large."""
    unary = [template for template in generator.UNARY if "sqrt(abs" not in template]
    growing = ("**2)", "**3", "prod(", "var(", "sum(", "cumsum(", "{c}*{a})")
    unary = [
        f"tanh({t}/4)" if any(g in t for g in growing) or t.endswith("**2") else t for t in unary
    ]
    binary = [f"tanh({t}/2)" if "*{b})" in t else t for t in generator.BINARY]
    return random_formula(rng, operations, unary, binary)


@pytest.mark.parametrize("seed", range(SEEDS))
def test_a_well_scaled_function_compiles_and_keeps_its_bound(seed):
    rng = np.random.default_rng(seed)
    single = rng.random() < 0.2
    formula = well_scaled(rng, rng.integers(1, 3 if single else 5))
    shape = int(rng.integers(1, 5)), int(rng.integers(1, 3))
    lo, hi = random_domain(rng, shape)
    eps, where = 10 ** -(rng.uniform(0, 1.5) if single else rng.uniform(1, 6)), None
    if seed % 3 == 1:
        where = random_condition(rng, rng.uniform(lo, hi, (20, *shape)))
    elif seed % 3 == 2 and not single:  # far from 0, and from 1 in size
        inner, outer = (10.0 ** rng.integers(-8, 9, 2)).tolist()
        body, _, last = formula.rpartition("; ")
        formula = f"x = x/{inner} - 5; {body}; {outer}*{last}"
        lo, hi, eps = (lo + 5) * inner, (hi + 5) * inner, eps * outer
    traced = seed % 2 and "gelu" not in formula
    model = epsformer.compile(
        partial(with_numpy, formula) if traced else formula,
        tokens=shape[0],
        features=shape[1],
        domain=(lo, hi),
        where=where,
        eps=eps,
        dtype="float32" if single else "float64",
        architecture=SIZES[seed % len(SIZES)],
    )
    assert worst_error(model.data, formula, seed) <= model.certificate.bound <= eps, formula
