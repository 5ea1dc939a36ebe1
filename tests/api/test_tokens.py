"""Token models as a user calls, saves and loads them."""

import pickle
from dataclasses import replace

import numpy as np
import pytest

import epsformer
from epsformer import CheckError, EpsformerError, EpsformerWarning, Model, rasp
from epsformer.rasp import library
from tests.api.models import read, write

INDUCTION = library.induction("a")


@pytest.fixture(scope="module")
def model():
    return epsformer.compile(INDUCTION, vocab="abc", tokens=8, causal=True)


def meant(sequence):
    return rasp.evaluate(INDUCTION, sequence, causal=True)


@pytest.mark.parametrize("runtime", ["auto", "reference", "multiprecision"])
def test_sequences_and_batches(model, runtime):
    for sequence in ("abcab", list("abcab"), tuple("abcab"), np.array(list("abcab"))):
        assert model(sequence, runtime) == meant("abcab")
    batch = ["abab", "c", list("cbc"), "bcbc"]
    assert model(batch, runtime) == list(map(meant, batch))


def test_members(model):
    assert (model.vocab, model.lengths, model.causal) == (("a", "b", "c"), range(1, 9), True)
    assert str(model.certificate) == "exact (proved; float64)"
    assert "previous" in model.program and "vocabulary of 3" in repr(model)
    planned = epsformer.plan(INDUCTION, vocab="abc", tokens=8, causal=True)
    assert (planned.depth, planned.architecture) == (model.depth, model.architecture)


def test_generating_is_running_again_and_again(model):
    text = "abca"
    while len(text) <= 8:
        text += model(text)[-1]
    assert model.generate("abca", 5) == list(text[4:])
    assert model.generate("abca") == list(text[4:8])
    assert (model.generate("abca", 2), model.generate("abca", 0)) == (list(text[4:6]), [])
    with pytest.raises(EpsformerError, match="can add 5 to this prompt of 4, not 6"):
        model.generate("abca", 6)


def test_none_ends_what_is_generated():
    ending = rasp.Map({"a": "b", "b": None}.get, rasp.tokens)
    assert epsformer.compile(ending, vocab="ab", tokens=8, causal=True).generate("a", 5) == ["b"]


def test_the_output_comes_from_the_weights(model):
    weights = replace(model.weights, unembed=model.weights.unembed[[1, 0, 2, 3]])
    swapped = Model(replace(model.data, weights=weights))
    assert (swapped("cc")[0], swapped.generate("c", 1)) == ("b", ["b"])
    with pytest.raises(CheckError):
        epsformer.verify(swapped)


def test_a_trace_has_decoded_values(model):
    trace = model.trace("abc")
    assert trace.states.shape[1:] == (4, model.width)
    assert trace.values["previous"] == [None, "a", "b"]
    assert model.trace(["ab", "ca"], by="block").values["previous"] == [[None, "a"], [None, "c"]]


def test_numbers_in_and_out():
    share = library.fraction(rasp.tokens == 20)
    model = epsformer.compile(share, vocab=[1, 20], tokens=4, causal=True)
    for sequence in ([20, 1, 1], "20 1 1", np.array([20, 1, 1])):
        np.testing.assert_allclose(model(sequence), [1, 1 / 2, 1 / 3], atol=1e-6)
    with pytest.raises(EpsformerError, match="cannot generate"):
        model.generate([1], 1)


def test_an_undefined_sequence_is_reported_once():
    everything = rasp.Select(rasp.tokens, rasp.tokens, rasp.Comparison.TRUE)
    same = rasp.Aggregate(everything, rasp.tokens).named("same")
    model = epsformer.compile(same, vocab="ab", tokens=3)
    assert model("bb") == ["b", "b"]
    with pytest.warns(EpsformerWarning, match="'same' is undefined on sequence 1"):
        model(["aa", "ab"])
    model("ab")


def test_a_file_and_a_pickle(model, tmp_path):
    model.save(path := tmp_path / "m.safetensors")
    for copy in (epsformer.load(path), pickle.loads(pickle.dumps(model))):
        assert copy("abcab") == meant("abcab")
        assert epsformer.verify(copy).bound == epsformer.verify(copy, INDUCTION).bound == 0
    with pytest.raises(CheckError):
        epsformer.verify(path, library.induction("b"))
    with pytest.raises(EpsformerError, match="against a RASP program"):
        epsformer.verify(path, "x")
    document, tensors = read(path)
    renamed = {"function": document["function"] | {"vocab": ["b", "a", "c"]}}
    for changes in (renamed, {"causal": False}, {"tokens": 7}, {"outputs": 3}, {"format": 1}):
        write(path, document | changes, tensors)
        with pytest.raises(EpsformerError, match="cannot load"):
            epsformer.load(path)


@pytest.mark.parametrize(
    ("x", "message"),
    [
        ("abz", "unknown token 'z'"),
        (["ab", "az"], "sequence 1: unknown token 'z'"),
        ("a" * 9, "1 to 8 tokens, got 9"),
        ([], "got 0"),
        (3, "expected a sequence"),
    ],
)
def test_bad_sequences(model, x, message):
    with pytest.raises(EpsformerError, match=message):
        model(x)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"vocab": None}, "give vocab"),
        ({"tokens": None}, "give tokens"),
        ({"tokens": range(2, 5)}, "give tokens=4"),
        ({"domain": np.array([0, 1])}, "domain does not apply"),
        ({"method": "compact"}, "method does not apply"),
        ({"eps": 0}, "greater than 0"),
    ],
)
def test_bad_requests(changes, message):
    with pytest.raises(EpsformerError, match=message):
        epsformer.compile(INDUCTION, **{"vocab": "abc", "tokens": 4} | changes)
