"""Models of callables that cannot be traced."""

import math
import multiprocessing
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import numpy as np
import pytest

import epsformer
from epsformer import EpsformerError
from epsformer.errors import CheckError
from epsformer.runtime.reference import forward
from tests.compact.black_boxes import branching, branching_batch, failing
from tests.compact.cases import norm_of, uniform

REQUEST = dict(tokens=2, domain=(0, 1), eps=0.1, method="compact")


def same_weights(a, b):
    tensors = b.data.weights.tensors()
    return all(np.array_equal(v, tensors[name]) for name, v in a.data.weights.tensors().items())


@pytest.mark.parametrize("positions", [None, False])
@pytest.mark.parametrize(("lipschitz", "basis"), [(3, "assumed"), (None, "sampled")])
def test_the_figure_holds_and_says_what_it_rests_on(lipschitz, basis, positions, tmp_path):
    model = epsformer.compile(branching, lipschitz=lipschitz, positions=positions, **REQUEST)
    x = uniform(model.data.problem, 1000)
    errors = forward(model.data.weights, x, 1) - branching_batch(x)
    assert norm_of(model.data.problem, errors) <= model.certificate.bound <= 0.1
    assert model.data.weights.pos.any() == (positions is None)
    model.save(tmp_path / "m.safetensors")
    derived = epsformer.verify(tmp_path / "m.safetensors")
    assert derived.basis == basis and basis in str(derived)
    notes = " ".join(derived.notes)
    assert "Checked from the weights" in notes and "Not checked" in notes
    assert ("equivariant" in notes) == (positions is False)


def test_a_formula_turns_an_assumed_bound_into_a_proved_one():
    model = epsformer.compile(branching, lipschitz=3, positions=False, **REQUEST)
    derived = epsformer.verify(model, "abs(x - 0.5) + 0.5 + sin(sum(x))")
    assert derived.basis == "proved" and derived.bound < model.certificate.bound
    assert "Not checked" not in " ".join(derived.notes)
    with pytest.raises(CheckError):
        epsformer.verify(model, "x + sin(sum(x))")


def test_scipy():
    special = pytest.importorskip("scipy.special")
    model = epsformer.compile(special.j0, tokens=1, domain=(0, 10), eps=0.02, lipschitz=0.6)
    x = uniform(model.data.problem, 2000)
    errors = forward(model.data.weights, x, 1) - special.j0(x)
    assert norm_of(model.data.problem, errors) <= model.certificate.bound <= 0.02


@pytest.mark.parametrize(
    ("function", "arguments", "message"),
    [
        (branching, {"lipschitz": 1}, r"contradicts lipschitz=1.*x = \[\["),
        (lambda x: branching(x) + float(x[0, 0]), {"positions": False}, "needs an equivariant"),
        (failing, {}, r"raised Unpicklable: too large, at x = \[\[0\.[789]"),
        (lambda x: math.nan if float(x[1, 0]) < 0.2 else 0.0, {}, r"NaN at x = \[\[.*\[0\.[01]"),
        (lambda x: np.zeros((2, 1 + (float(x[0, 0]) > 0.9))), {}, "2 outputs, not 1, at x ="),
        (lambda x: None if float(x[0, 0]) > 0.9 else 0.0, {}, r"result.*at x = \[\[0\.9"),
        (
            lambda x: np.array([failing(sample) for sample in np.asarray(x, float)]),
            {"batched": True, "lipschitz": 3},
            r"too large, at x = \[\[0\.[789]",
        ),
    ],
)
def test_a_misbehaving_function_is_reported_with_its_input(function, arguments, message):
    with pytest.raises(EpsformerError, match=message):
        epsformer.compile(function, **REQUEST, **arguments)


@pytest.mark.parametrize(
    ("function", "request_"),
    [
        (lambda x: x * float(x[0, 0] > x[1, 0]), dict(tokens=2, mesh=1)),
        (lambda x: x * float(x[0, 0]), dict(tokens=3, eps=1e-4)),
        (lambda x: x + 1e10 + float(x[0, 0]), dict(tokens=2, mesh=5)),
    ],
    ids=["all representatives are tied", "too large anyway", "under an offset"],
)
@pytest.mark.parametrize("call", [epsformer.compile, epsformer.plan])
def test_a_false_claim_of_equivariance_is_the_first_thing_refused(call, function, request_):
    with pytest.raises(EpsformerError, match="needs an equivariant"):
        call(function, domain=(0, 1), positions=False, method="compact", **request_)


def test_float32_rounding_does_not_contradict_equivariance():
    def single(x):
        return x * float(x.astype(np.float32).sum())

    model = epsformer.compile(single, tokens=3, domain=(0, 1), mesh=7, positions=False)
    assert not model.data.weights.pos.any()


def test_values_near_the_largest_float_are_named_as_the_cause():
    with pytest.raises(EpsformerError, match="values reach 1"):
        epsformer.compile(lambda x: 1.7e308 * math.sin(9 * float(x[0, 0])), **REQUEST)


def test_a_batched_function_gives_the_same_weights_in_few_calls():
    sizes = []

    def counted(x):
        sizes.append(len(x))
        return branching_batch(x)

    batched = epsformer.compile(counted, batched=True, lipschitz=3, **REQUEST)
    assert same_weights(batched, epsformer.compile(branching, lipschitz=3, **REQUEST))
    assert np.mean(sizes) > 20


def test_a_function_may_overwrite_its_input():
    def greedy(x):
        y = branching(x)
        x[:] = 0
        return y

    models = (epsformer.compile(f, lipschitz=3, **REQUEST) for f in (greedy, branching))
    assert same_weights(*models)


def processes():
    return ProcessPoolExecutor(2, mp_context=multiprocessing.get_context("spawn"))


@pytest.mark.parametrize("pool", [lambda: ThreadPoolExecutor(3), processes])
def test_an_executor_changes_nothing(pool, tmp_path):
    request = dict(tokens=2, domain=(0, 1), mesh=6, lipschitz=3)
    alone = epsformer.compile(branching, **request)
    with pool() as executor:
        request["executor"] = executor
        assert same_weights(alone, epsformer.compile(branching, **request))
        assert same_weights(alone, epsformer.compile(branching_batch, batched=True, **request))
        with pytest.raises(EpsformerError, match=r"too large, at x = \[\[0\.[789]"):
            epsformer.compile(failing, checkpoint=tmp_path / "values", **request)


def test_a_function_that_cannot_be_sent_to_a_process_is_refused():
    with processes() as executor, pytest.raises(EpsformerError, match="top level of a module"):
        epsformer.compile(lambda x: branching(x), executor=executor, lipschitz=3, **REQUEST)


@pytest.mark.parametrize("method", ["compact", "proof"])
def test_a_sampled_figure_sees_a_jump_that_the_probes_miss(method):
    def step(x):
        return float(x[0, 0] > 0.57)

    model = epsformer.compile(step, tokens=1, domain=(-1, 1), mesh=1013, method=method)
    x = np.linspace(0.568, 0.572, 201)[:, None, None]  # elsewhere the table is exact
    error = np.sqrt(0.004 * np.mean((model(x) - (x > 0.57)) ** 2))
    assert 0.005 < error <= model.certificate.bound <= 0.1
