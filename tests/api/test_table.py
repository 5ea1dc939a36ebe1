"""What a Table accepts."""

import pickle

import numpy as np
import pytest

from epsformer import EpsformerError, Table

INPUTS = np.arange(24).reshape(4, 3, 2)


@pytest.mark.parametrize(
    ("given", "meant"),
    [((4,), (4, 1, 1)), ((4, 3), (4, 3, 1)), ((4, 2), (4, 1, 2)), ((4, 1, 3), (4, 1, 3))],
)
def test_outputs_are_spread_over_the_tokens(given, meant):
    outputs = np.arange(np.prod(given)).reshape(given)
    expected = np.broadcast_to(outputs.reshape(meant), (4, 3, meant[2]))
    np.testing.assert_array_equal(Table(INPUTS.tolist(), outputs.tolist()).outputs, expected)


def test_table_keeps_read_only_copies():
    inputs = INPUTS.astype(float)
    table = Table(inputs, inputs)
    inputs[:] = 0
    for kept in (table, pickle.loads(pickle.dumps(table))):
        np.testing.assert_array_equal(kept.outputs, INPUTS)
        assert not kept.inputs.flags.writeable
        assert not kept.outputs.flags.writeable


REFUSALS = [
    ([], [], "no rows"),
    (1, 1, r"\(rows, tokens, features\), got \(\)"),
    (np.zeros((4, 3)), np.zeros(4), r"inputs\[:, None, :\]"),
    (np.zeros((4, 0, 1)), np.zeros(4), "tokens must be at least 1"),
    (INPUTS, np.zeros(5), r"4 rows of inputs, but outputs of shape \(5,\)"),
    (INPUTS, np.zeros((4, 2, 2)), r"shape \(2, 2\): expected \(3, k\)"),
    (INPUTS, np.zeros((4, 3, 0)), r"expected \(3, k\)"),
    (np.zeros((4, 2, 2)), np.zeros((4, 2)), "2 tokens or the 2 features"),
    (INPUTS, list("abcd"), "outputs must be real numbers"),
    (INPUTS, [1, 2, None, 4], "outputs must be real numbers"),
    (INPUTS, [1, 2, np.nan, 4], r"outputs\[2, 0, 0\] is nan"),
    ([1, np.inf], [1, 2], r"inputs\[1, 0, 0\] is inf"),
    (np.ma.masked_equal([1, -9], -9), [1, 2], "masked"),
    (np.broadcast_to(0.0, (10**10, 2, 1)), [1], "the limit is 4,000,000"),
    (np.broadcast_to(0.0, (10**6, 1, 1000)), np.zeros(10**6), "the limit is 32,000,000"),
]


@pytest.mark.parametrize(("inputs", "outputs", "message"), REFUSALS, ids=[r[2] for r in REFUSALS])
def test_refusal_names_the_cause(inputs, outputs, message):
    with pytest.raises(EpsformerError, match=message):
        Table(inputs, outputs)
