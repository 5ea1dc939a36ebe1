"""A value marked with ``named`` is in the stream, or the request is refused."""

import pytest

import epsformer
from epsformer import rasp


def test_it_names_a_value_of_a_token_program():
    program = epsformer.named(rasp.tokens == "a", "is a") + 1
    model = epsformer.compile(program, vocab="ab", tokens=3)
    assert model.trace("ab").values["is a"] == [True, False]


@pytest.mark.parametrize("method", ["compact", "proof"])
def test_a_method_without_the_value_refuses(method):
    with pytest.raises(epsformer.EpsformerError, match=f"method '{method}' .* named 'square'"):
        epsformer.compile(
            'named(x*x, "square") + 1', tokens=1, domain=(0, 1), eps=0.3, method=method
        )
