"""Compiled programs against the interpreter, on every sequence where that is few enough."""

import numpy as np
import pytest

import epsformer
from epsformer import rasp
from epsformer.check.tokens import variables
from epsformer.rasp import library
from epsformer.runtime import reference
from tests.tokens.cases import CASES, MEAN
from tests.tokens.oracle import assert_right, outputs, some_sequences


@pytest.mark.parametrize("dtype", ["float64", "float32"])
@pytest.mark.parametrize("name", CASES)
def test_every_sequence(name, dtype):
    case = CASES[name]
    model = case.compile(dtype=dtype, eps=1e-6 if dtype == "float64" else 1e-2)
    assert assert_right(model, case.program) > 0
    assert len(model.data.problem.token_program.doubts) == case.doubts
    assert epsformer.verify(model) == model.certificate
    assert (model.certificate.bound > 0) == rasp.is_numerical(case.program)


@pytest.mark.parametrize("name", library.gallery())
def test_the_gallery(name):
    example = library.gallery()[name]
    model = epsformer.compile(
        example.program, vocab=example.vocab, tokens=example.tokens, causal=example.causal
    )
    assert_right(model, example.program, some_sequences(example.vocab, example.tokens, 5))
    assert model.certificate.region.endswith(f"vocabulary of {len(example.vocab)}")
    assert model.data.weights.depth <= {"induction": 2, "adder": 2}.get(name, 4)


def test_the_adder_adds():
    model = epsformer.compile(library.adder(), vocab="0123456789+=", tokens=63, causal=True)
    rng = np.random.default_rng(0)
    numbers = [int("".join(rng.choice(list("0459"), 20))) for _ in range(20)]
    top = 10**20 - 1
    for a, b in [(0, 0), (top, 1), (top, top), *zip(numbers[:10], numbers[10:], strict=True)]:
        assert "".join(model.generate(f"{a:020}+{b:020}=", 21)) == f"{a + b:021}"


def test_the_library_against_python():
    for (text,) in some_sequences("([])", 8, 1, seed=1) + [[t] for t in ("([])()", "([)]", "())(")]:
        assert library.sort()(text) == sorted(text)
        assert library.reverse()(text) == list(text)[::-1]
        assert library.histogram()(text) == list(map(text.count, text))
        for end, balanced in enumerate(library.dyck()(text), 1):
            rest = "".join(text[:end])
            for _ in rest:
                rest = rest.replace("()", "").replace("[]", "")
            assert balanced == (not rest)


@pytest.mark.parametrize(
    ("program", "size", "tokens", "causal", "dtype"),
    [
        (library.reverse(), 1000, 300, False, "float64"),
        (library.histogram(), 1000, 512, False, "float64"),
        (library.induction(0), 1000, 512, True, "float64"),
        (library.induction(0), 5000, 16, True, "float32"),
        (library.induction(0), 8, 1000, True, "float32"),
    ],
)
def test_large_sizes(program, size, tokens, causal, dtype):
    model = epsformer.compile(program, vocab=range(size), tokens=tokens, causal=causal, dtype=dtype)
    assert model.data.weights.width < 64
    sequence = np.random.default_rng(0).choice([0, 1, 2, size - 2, size - 1], tokens).tolist()
    assert outputs(model.data, [sequence]) == [rasp.evaluate(program, sequence, causal)]


def test_linear_maps_of_a_mean_need_no_set_of_values():
    vocab = np.random.default_rng(0).normal(size=30).tolist()
    program = rasp.numerical((MEAN - library.fraction(rasp.tokens > 0)) / 4 + 1)
    model = epsformer.compile(program, vocab=vocab, tokens=40)
    assert assert_right(model, program, some_sequences(vocab, 40, 3)) == 9


@pytest.mark.parametrize("name", ["reverse", "dyck", "product of means", "or"])
def test_a_small_architecture_takes_more_blocks(name):
    case, sizes = CASES[name], epsformer.Architecture(heads=1, head_size=16, units=3)
    model = case.compile(architecture=sizes)
    assert model.architecture == sizes
    assert model.data.weights.depth > case.compile().data.weights.depth
    assert_right(model, case.program)


@pytest.mark.parametrize("hidden", [False, True])
@pytest.mark.parametrize("name", ["causal dyck", "sort", "induction", "difference of means"])
def test_named_values_are_in_the_stream(name, hidden):
    case = CASES[name]
    model = case.compile().disguise(1) if hidden else case.compile()
    stored, weights = model.data.problem.token_program, model.data.weights
    named = [variable for variable in variables(model.data) if variable.named]
    assert [variable.name for variable in named] == list(stored.sets.names.values())
    for sequence in some_sequences(case.vocab, case.tokens)[-1]:
        ids = stored.ids(sequence)
        states, truth = (
            list(reference.states(weights, weights.embed[ids[None]])),
            stored.evaluate(ids),
        )
        for variable in named:
            assert variable.heads or variable.units
            found = variable.decode(states[variable.block][0, 1:])
            assert found == (
                pytest.approx(truth[variable.name]) if variable.real else truth[variable.name]
            )


def test_the_checker_finds_what_each_head_reads():
    found = {v.name: (v.heads, v.reads) for v in variables(CASES["induction"].compile().data)}
    assert found == {
        "tokens": ((), {}),
        "indices": ((), {}),
        "previous": (((0, 0),), {"q": ("indices",), "k": ("indices",), "v": ("tokens",)}),
        "induction": (
            ((1, 0),),
            {"q": ("tokens",), "k": ("previous", "indices"), "v": ("tokens",)},
        ),
        "logits": ((), {"in": ("induction",)}),
    }


def test_two_values_never_share_a_name():
    program = library.shift(1).named("near") + library.shift(2).named("near")
    model = epsformer.compile(program, vocab="ab", tokens=3)
    assert [v.name for v in variables(model.data) if v.named] == ["near", "near_2"]
    names = [label.name for label in model.data.labels]
    assert len(set(names)) == len(names)
