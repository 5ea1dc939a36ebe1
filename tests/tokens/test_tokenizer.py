"""A vocabulary that a tokenizer would misread is not exported with one."""

import pytest

import epsformer
from epsformer import rasp


@pytest.mark.parametrize("token", ["new york", "\n", " "])
def test_white_space_among_longer_tokens_is_refused(token, tmp_path):
    model = epsformer.compile(rasp.tokens, vocab=["new", "york", token], tokens=3, causal=True)
    assert model([token, "new"]) == [token, "new"]
    with pytest.raises(epsformer.EpsformerError, match="splits text at white space"):
        model.to_hf(tmp_path / "model")
    assert not list(tmp_path.iterdir())
