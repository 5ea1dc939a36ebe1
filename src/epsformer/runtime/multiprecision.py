"""The forward pass in binary floating point of any precision (MPFR), from the exact weights."""

from collections.abc import Iterator
from typing import Any

import gmpy2
import numpy as np
from flint import fmpq
from numpy.typing import NDArray

from epsformer.errors import EpsformerError
from epsformer.model.data import ModelData
from epsformer.model.exact import MAX_BITS
from epsformer.runtime import scalar

_exp = np.frompyfunc(gmpy2.exp, 1, 1)


def forward(data: ModelData, x: NDArray[Any], bits: int | None = None) -> NDArray[np.float64]:
    """(batch, n, d) -> (batch, n, k), computed with ``bits`` bits: by default the certificate's."""
    with _context(data, bits):
        return scalar.forward(scalar.weights_of(data), x, data.problem.outputs, _RULES)


def states(
    data: ModelData, x: NDArray[Any], bits: int | None = None
) -> Iterator[NDArray[np.float64]]:
    """The residual stream (batch, n, D) before the first block and after each one, as float64."""
    stream = scalar.stream(scalar.weights_of(data), x, _RULES)
    for _ in range(data.weights.depth + 1):
        with _context(data, bits):  # left before yielding, so the caller's precision is its own
            state = next(stream).astype(np.float64)
        yield state


def to_mpfr(value: Any) -> Any:
    """A float or a rational, rounded once to the current precision."""
    if isinstance(value, fmpq):
        value = gmpy2.mpq(int(value.p), int(value.q))
    return gmpy2.mpfr(value, 0)


def _context(data: ModelData, bits: int | None) -> Any:
    bits = max(data.certificate.bits, 53) if bits is None else bits
    if not 2 <= bits <= MAX_BITS:
        raise EpsformerError(f"expected a precision of 2 to {MAX_BITS} bits, got {bits}")
    return gmpy2.context(precision=bits)


def _softmax(block: int, scores: NDArray[Any]) -> NDArray[Any]:
    """exp(scores) to within 2^-bits and 2^-100, which is 0 for most scores of a sharp head."""
    shares = np.where(scores == 0, 1, 0).astype(object)
    near = (scores > -max(gmpy2.get_context().precision, 70)) & (shares == 0)
    shares[near] = _exp(scores[near])
    return shares


def _relus(block: int, forms: list[scalar.Form], inputs: list[NDArray[Any]]) -> list[NDArray[Any]]:
    return [scalar.relu(values) for values in inputs]


_RULES = scalar.Rules(to_mpfr, _softmax, _relus)
