"""Seeded random functions, domains, scales and cuts: no input may exceed the bound."""

import os
import re
from functools import partial

import numpy as np
import pytest

import epsformer
from tests.circuit.generator import random_condition, random_domain, random_formula, with_numpy
from tests.circuit.oracle import worst_error

SEEDS = int(os.environ.get("EPSFORMER_SEEDS", 40))

pytestmark = pytest.mark.filterwarnings("ignore:.* an axis of length 1")


@pytest.mark.parametrize("seed", range(SEEDS))
def test_no_point_exceeds_the_bound(seed):
    rng = np.random.default_rng(seed)
    formula = random_formula(rng, rng.integers(1, 6))
    shape = int(rng.integers(1, 5)), int(rng.integers(1, 3))
    lo, hi = random_domain(rng, shape)
    dtype = "float32" if rng.random() < 0.25 else "float64"
    eps, where = 10 ** -rng.uniform(0, 4 if dtype == "float32" else 10), None
    if seed % 3 == 1:
        where = random_condition(rng, rng.uniform(lo, hi, (20, *shape)))
    elif seed % 3 == 2:  # far from 0, and from 1 in size
        inner, outer = (10.0 ** rng.integers(-8, 9, 2)).tolist()
        body, _, last = formula.rpartition("; ")
        formula = f"x = x/{inner} - 5; {body}; {outer}*{last}"
        lo, hi, eps = (lo + 5) * inner, (hi + 5) * inner, eps * outer
    traced = seed % 2 and "gelu" not in formula
    function = partial(with_numpy, formula) if traced else formula
    request = {"tokens": shape[0], "features": shape[1], "domain": (lo, hi), "where": where}
    try:
        model = epsformer.compile(function, eps=eps, dtype=dtype, **request)
    except epsformer.EpsformerError as refusal:
        assert "rounding floor" in str(refusal), formula
        if floor := re.search(r"which is (\S+)\. ", str(refusal)):  # the advice must work
            eps = float(floor[1])
        else:
            dtype = "float64"
        model = epsformer.compile(function, eps=eps, dtype=dtype, **request)
    assert worst_error(model.data, formula, seed) <= model.certificate.bound <= eps, formula
