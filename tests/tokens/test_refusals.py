"""What is refused, what is left undefined, and what a damaged file does."""

import copy
import json

import numpy as np
import pytest

import epsformer
from epsformer import EpsformerError, rasp
from epsformer.program.tokens import TokenProgram, elaborate, is_rasp
from epsformer.rasp import indices, library, tokens
from tests.tokens.cases import CASES, MEAN, SAME, SHARE

DECIMALS = [0.1, 0.2, 0.3]
REFUSALS = {
    "selector": (SAME, {}, "a value for each token"),
    "length": (rasp.length + 1, {"causal": True}, "length looks ahead"),
    "constant": (rasp.ConstantSOp([1]), {}, "ConstantSOp cannot be compiled"),
    "typo": (rasp.Map(lambda t: t.uper(), tokens), {}, "no value .AttributeError"),
    "list": (rasp.Map(list, tokens).named("odd"), {}, "step 'odd': a value must be"),
    "no numbers": (rasp.numerical(tokens), {}, "marked numerical"),
    "repeat": (tokens, {"vocab": "aba"}, "'a' more than once"),
    "same text": (tokens, {"vocab": [1, "1"]}, "'1' more than once"),
    "None": (tokens, {"vocab": ["a", None]}, "got None"),
    "vocabulary": (tokens, {"vocab": range(10**9)}, "1 to 8,192 tokens"),
    "close": (MEAN.named("m") == 0.2, {"vocab": DECIMALS}, "too close .* values of 'm'"),
    "means": (
        MEAN.named("m") > 0,
        {"vocab": np.sqrt(np.arange(50)).tolist(), "tokens": 64},
        "step 'm' has at least [0-9,]+ values, and the limit is 131,072",
    ),
    "table": (
        rasp.SequenceMap(lambda t, i: (t, i), tokens, indices).named("pair"),
        {"vocab": range(5000), "tokens": 1000},
        "step 'pair' has at least 5,000,000 combinations",
    ),
    "narrow": (library.histogram(), {"architecture": "narrow"}, "head_size=3"),
    "eps": (SHARE, {"dtype": "float32"}, 'only for eps=.* dtype="float64" works'),
    "bits": (library.reverse(), {"dtype": "float32", "tokens": 200}, "float32 has too few bits"),
}


@pytest.mark.parametrize("name", REFUSALS)
def test_a_refusal_names_its_cause(name):
    program, options, words = REFUSALS[name]
    with pytest.raises(EpsformerError, match=words):
        epsformer.compile(program, **{"vocab": "abc", "tokens": 4} | options)


def test_the_region_names_the_doubtful_step():
    model = CASES["mixed aggregate"].compile()
    assert model.certificate.region.endswith("on which 'before' is defined")
    assert model("aab", runtime="reference") == ["c", "a", "a"]
    with pytest.warns(epsformer.EpsformerWarning, match="'before' is undefined"):
        model("abb", runtime="reference")


def test_a_class_is_no_program_for_its_name_alone():
    assert is_rasp(tokens) and not is_rasp(type("Map", (), {})())


def test_a_long_chain_needs_no_recursion():
    program = tokens
    for _ in range(1500):
        program = rasp.Map(lambda x: (x + 1) % 7, program, simplify=False)
    model = epsformer.compile(program, vocab=range(7), tokens=2)
    assert model([0, 6], runtime="reference") == program([0, 6]) == [2, 1]


@pytest.mark.parametrize("name", CASES)
def test_a_program_survives_json(name):
    case = CASES[name]
    stored = elaborate(case.program, case.vocab, case.tokens, case.causal).to_json()
    again = TokenProgram.from_json(json.loads(json.dumps(stored, allow_nan=False)))
    assert json.dumps(again.to_json()) == json.dumps(stored)


@pytest.mark.parametrize("name", ["sort", "difference of means", "selector on a mean"])
def test_damaged_json_is_refused_or_runs(name):
    case, rng, refused = CASES[name], np.random.default_rng(0), 0
    original = elaborate(case.program, case.vocab, case.tokens, case.causal).to_json()
    junk = [-1, 0, 1, 3, 10**30, 0.5, 1e308, None, True, "x", "count", "table", [], [[]], {}]
    for _ in range(300):
        holder = stored = copy.deepcopy(original)
        while True:
            key = (
                rng.choice(list(holder)) if isinstance(holder, dict) else rng.integers(len(holder))
            )
            if not (isinstance(holder[key], list | dict) and holder[key]) or rng.random() < 0.1:
                break
            holder = holder[key] if key == "steps" or rng.random() < 0.9 else stored["steps"]
        holder[key] = junk[rng.integers(len(junk))]
        try:
            program = TokenProgram.from_json(stored)
        except EpsformerError:
            refused += 1
            continue
        assert program.region and program.listing()
        assert program.evaluate(program.ids(program.vocab[:1]))
    assert refused > 150


@pytest.mark.parametrize("tokens", [4, 16, 100])
def test_the_tolerance_that_a_refusal_names_works(tokens):
    options = {"vocab": "abc", "tokens": tokens, "dtype": "float32"}
    with pytest.raises(EpsformerError, match="only for eps=") as refusal:
        epsformer.compile(SHARE, **options)
    eps = float(str(refusal.value).partition("eps=")[2].split()[0])
    assert epsformer.compile(SHARE, eps=eps, **options).certificate.bound <= eps
