"""A function that tells equal numbers apart sees the same in the model as in the interpreter."""

import operator

import numpy as np
import pytest

import epsformer
from epsformer import rasp
from epsformer.rasp import Aggregate, Comparison, Map, Select, SequenceMap, indices, tokens
from tests.tokens.oracle import every_sequence, outputs

SO_FAR = Select(indices, indices, Comparison.LEQ)
BEFORE = Select(indices, indices, lambda k, q: k == q - 1)
SAME = Aggregate(Select(tokens, tokens, Comparison.EQ), tokens)


def spelled_mean(selector, x):
    return Map(str, rasp.numerical(Aggregate(selector, x, default=0)))


CASES = {
    "signed zero": (Map(str, tokens * indices), [-1.0, 1.0], [-1.0, -1.0], ["0.0", "-1.0"]),
    "mean of one": (spelled_mean(SO_FAR, tokens), [1, 2], [2, 1], ["2.0", "1.5"]),
    "default": (spelled_mean(BEFORE, tokens == "a"), "ab", "bab", ["0.0", "0.0", "1.0"]),
    "equal floats": (SAME == 0.1, [0.1, 0.2], [0.1, 0.1, 0.1], [True, True, True]),
    "equal ints": (Map("xy".__getitem__, SAME), [0, 1], [1, 1], ["y", "y"]),
    "NumPy's bools": (
        SequenceMap(operator.add, Map(np.bool_, tokens), Map(np.bool_, indices)),
        [0, 1],
        [1, 1],
        [1, 2],
    ),
}


@pytest.mark.parametrize("name", CASES)
def test_the_model_agrees_with_the_interpreter(name):
    program, vocab, example, right = CASES[name]
    assert program(example) == right
    model = epsformer.compile(program, vocab=vocab, tokens=3)
    assert "defined" not in model.certificate.region
    for batch in every_sequence(vocab, 3):
        assert outputs(model.data, batch) == [program(sequence) for sequence in batch]
