"""Seeded random programs, on every sequence. EPSFORMER_SEEDS says how many."""

import os

import pytest

import epsformer
from epsformer import rasp
from tests.tokens.generator import random_program
from tests.tokens.oracle import assert_right

SEEDS = int(os.environ.get("EPSFORMER_SEEDS", 100))
REFUSED = {230: "too close", 370: "defined on no value"}


@pytest.mark.parametrize("seed", range(min(SEEDS, 400)))
def test_a_random_program(seed):
    program, sizes = random_program(rasp, seed), {"vocab": [0, 1, 3], "tokens": 4}
    if seed in REFUSED:
        with pytest.raises(epsformer.EpsformerError, match=REFUSED[seed]):
            epsformer.compile(program, **sizes, causal=seed % 2 == 1)
        return
    model = epsformer.compile(program, **sizes, causal=seed % 2 == 1)
    compared = assert_right(model, program)
    assert compared == 120 or "defined" in model.certificate.region
