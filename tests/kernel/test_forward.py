"""The kernel against the reference pass."""

import numpy as np
import pytest

from epsformer.runtime import reference
from epsformer.runtime.kernel import Kernel
from tests.kernel.cases import CASES, random_input

DTYPES = ["float64", "float32"]


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("name", CASES)
def test_matches_the_reference_pass(name, dtype):
    weights = CASES[name](dtype)
    kernel = Kernel(weights)
    for batch, features, outputs in [
        (1, 1, weights.width),
        (3, None, 1),
        (70, None, weights.width),
    ]:
        x = random_input(weights, batch if weights.tokens < 100 else min(batch, 3), features)
        y, expected = kernel(x, outputs), reference.forward(weights, x, outputs)
        assert (y.shape, y.dtype) == (expected.shape, expected.dtype)
        assert np.abs(y - expected).max() <= 300 * np.finfo(dtype).eps * np.abs(expected).max()
