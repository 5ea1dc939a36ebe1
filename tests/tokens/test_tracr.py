"""Against Tracr's own interpreter, library and test cases."""

import inspect
import types

import pytest

import epsformer
from epsformer import rasp
from tests.tokens.generator import random_program
from tests.tokens.oracle import assert_right, every_sequence, first_error, some_sequences

theirs = pytest.importorskip("tracr.rasp.rasp")
causal_eval = pytest.importorskip("tracr.rasp.causal_eval")
lib = pytest.importorskip("tracr.compiler.lib")
cases = pytest.importorskip("tracr.compiler.test_cases")

CASES = [(case, False) for case in cases.TEST_CASES + cases.UNSUPPORTED_TEST_CASES[1:]]
CASES += [(case, True) for case in cases.CAUSAL_TEST_CASES]


def interpret(program, sequence, causal):
    return (causal_eval.evaluate if causal else theirs.evaluate)(program, list(sequence))


@pytest.mark.parametrize(("case", "causal"), CASES, ids=[c["testcase_name"] for c, _ in CASES])
def test_its_objects_compile(case, causal):
    program, vocab, tokens = case["program"], sorted(case["vocab"]), case["max_seq_len"]
    model = epsformer.compile(program, vocab=case["vocab"], tokens=tokens, causal=causal)
    stored = model.data.problem.token_program
    batches = [[case.get("test_input", vocab)], *some_sequences(vocab, tokens, 4)]
    assert stored.undefined(stored.ids(batches[0][0])) is None
    known = [
        [(sequence, interpret(program, sequence, causal))]
        for batch in batches
        for sequence in batch
        if stored.undefined(stored.ids(sequence)) is None
    ]
    assert first_error(model.data, known, model.certificate.bound) is None


@pytest.mark.parametrize("size", [(4, 5), (12, 8)])
def test_its_sorts_fit_float32(size):
    vocab, tokens = range(1, size[0] + 1), size[1]
    by_value = lib.make_sort(theirs.tokens, theirs.tokens, max_seq_len=tokens, min_key=1)
    for program in (by_value, lib.make_sort_freq(tokens)):
        model = epsformer.compile(program, vocab=vocab, tokens=tokens, dtype="float32")
        known = [[(s, program(s)) for s in batch] for batch in some_sequences(vocab, tokens, 4)]
        assert first_error(model.data, known, 0) is None


def test_its_library_works_with_the_import_swapped():
    swapped = types.ModuleType("swapped")
    source = inspect.getsource(lib).replace(
        "from tracr.rasp import rasp", "from epsformer import rasp"
    )
    exec(source, vars(swapped))
    makers = [
        lambda m: m.make_reverse(m.rasp.tokens),
        lambda m: m.make_shuffle_dyck([(1, 2)]),
        lambda m: m.make_sort_freq(4),
        lambda m: m.make_sort(m.rasp.tokens, m.rasp.tokens, max_seq_len=4, min_key=1),
        lambda m: m.detect_pattern(m.rasp.tokens, [1, 2]),
        lambda m: m.make_count_less_freq(1),
        lambda m: m.make_nary_sequencemap(max, m.rasp.tokens, m.rasp.indices, m.length),
    ]
    for make in makers:
        ours, original = make(swapped), make(lib)
        known = [[(s, original(s)) for s in batch] for batch in every_sequence([1, 2], 4)]
        assert all(ours(s) == truth for pairs in known for s, truth in pairs)
        assert first_error(epsformer.compile(ours, vocab=[1, 2], tokens=4).data, known, 0) is None


def test_its_objects_mix_with_ours():
    counts = lib.make_hist()
    rarer = theirs.Select(counts, counts, theirs.Comparison.LT)
    nearest = rasp.Last(rasp.Select(counts, rasp.indices, rasp.Comparison.GT) & rarer, counts, 0)
    program = rasp.numerical(nearest + rasp.numerical(lib.length))
    assert program("abaa") == [5, 4, 4, 4]
    assert assert_right(epsformer.compile(program, vocab="ab", tokens=4), program) == 30


def test_every_public_class_and_constructor_has_its_name():
    own = {
        name for name, x in vars(theirs).items() if getattr(x, "__module__", "") == theirs.__name__
    }
    internal = {
        "Annotator",
        "RASPEvaluator",
        "DefaultRASPEvaluator",
        "default_encoding",
        "default_name",
    }
    variables = {"VT", "T", "RASPExprT", "SOpT"}
    assert {name for name in own if name[0] != "_"} - internal - variables <= set(rasp.__all__)


@pytest.mark.parametrize("causal", [False, True])
def test_the_interpreters_agree(causal):
    compared = 0
    for seed in range(150):
        ours, original = (random_program(module, seed, 4, tracr=True) for module in (rasp, theirs))
        for (sequence,) in some_sequences([0, 1, 3], 4, 1, seed):
            try:
                truth = interpret(original, sequence, causal)
            except (ArithmeticError, TypeError, ValueError):
                continue
            assert rasp.evaluate(ours, sequence, causal) == truth
            compared += 1
    assert compared > 350
