"""Damaged models: whatever the checker still accepts must be right on every sequence."""

import copy
from dataclasses import replace

import numpy as np
import pytest

import epsformer
from epsformer import rasp
from epsformer.check.tokens import derive
from epsformer.check.verify import verify
from epsformer.errors import CheckError, InternalError
from epsformer.rasp import library
from tests.tokens.cases import CASES
from tests.tokens.oracle import every_sequence, first_error, truths

TENSORS = ("embed", "pos", "unembed", "w_1", "b_1", "w_2", "b_2", "w_q", "b_q", "w_k", "w_v", "w_o")
NAMES = ("induction", "reverse", "histogram", "or", "mean with a default", "difference of means")


def damaged(data, rng):
    """One weight, or one whole vector, changed by anything from a rounding to its own size."""
    name = rng.choice([name for name in TENSORS if getattr(data.weights, name).size])
    array = getattr(data.weights, name).copy()
    used = np.argwhere(array) if array.any() and rng.random() < 0.6 else np.argwhere(array == array)
    place = tuple(used[rng.integers(len(used))])[: -1 if rng.random() < 0.2 else None]
    amount = rng.choice([-1, 1]) * 2.0 ** rng.choice([rng.uniform(-12, 2), rng.uniform(-30, 2), 0])
    array[place] += amount * (array[place] if rng.random() < 0.5 else 1)
    return replace(data, weights=replace(data.weights, **{name: array}))


@pytest.mark.parametrize("form", ["float64", "float32", "disguised"])
@pytest.mark.parametrize("name", NAMES)
def test_what_is_accepted_is_right(name, form, count=40):
    case, rng = CASES[name], np.random.default_rng(len(name))
    model = case.compile(dtype=form.replace("disguised", "float64"), eps=1e-2)
    data = (model.disguise(0) if form == "disguised" else model).data
    known = truths(case.program, every_sequence(case.vocab, case.tokens), case.causal)
    accepted = 0
    for _ in range(count):
        mutant = damaged(data, rng)
        try:
            bound = derive(mutant).bound
        except CheckError:
            continue
        accepted += 1
        assert first_error(mutant, known, bound) is None
    assert (
        0 < accepted < count + rasp.is_numerical(case.program)
    )  # a number just gets a wider bound


@pytest.mark.parametrize(
    "name", ["reverse", "last other", "mean against token", "product of means"]
)
def test_damage_at_the_edge_of_acceptance_is_harmless(name):
    case, rng = CASES[name], np.random.default_rng(0)
    data = case.compile().data
    known = truths(case.program, every_sequence(case.vocab, case.tokens), case.causal)
    for tensor in ("embed", "pos", "w_k", "w_v", "w_1", "w_2"):
        array = getattr(data.weights, tensor)
        noise, low, high, accepted = rng.standard_normal(array.shape), -40, 8, []
        for _ in range(7):
            changed = {tensor: array + 2.0 ** (middle := (low + high) / 2) * noise}
            mutant = replace(data, weights=replace(data.weights, **changed))
            try:
                accepted.append((mutant, derive(mutant).bound))
                low = middle
            except CheckError:
                high = middle
        mutant, bound = accepted[-1]
        assert first_error(mutant, known, bound) is None


def test_the_tripwire_stops_a_faulty_rule(monkeypatch):
    monkeypatch.setattr("epsformer.check.tokens.readout.check_labels", lambda *_: [])
    monkeypatch.setattr("epsformer.constructions.tokens.compiler._LOGIT_GAP", 1e-60)
    with pytest.raises(InternalError, match="a certified model gives"):
        CASES["reverse"].compile(dtype="float32")


def test_a_fault_on_one_token_in_a_thousand_is_found():
    model = epsformer.compile(library.induction(0), vocab=range(1000), tokens=64, causal=True)
    embed = model.data.weights.embed.copy()
    embed[617] = embed[616]
    with pytest.raises(CheckError, match="block 1: step 'induction'"):
        verify(replace(model.data, weights=replace(model.data.weights, embed=embed)))


@pytest.mark.parametrize("value", [np.nan, np.inf, 1e200])
@pytest.mark.parametrize("name", TENSORS)
def test_a_wild_weight_is_rejected(name, value):
    data = CASES["reverse"].compile().data
    array = getattr(data.weights, name).copy()
    array.flat[0] = value
    with pytest.raises(CheckError):
        derive(replace(data, weights=replace(data.weights, **{name: array})))


def test_false_claims_are_rejected():
    data, rng = CASES["sort"].compile().data, np.random.default_rng(0)
    known = truths(CASES["sort"].program, every_sequence("abc", 4), False)
    rejected = 0
    for _ in range(60):
        holder = claims = copy.deepcopy(data.claims)
        while True:
            key = (
                rng.choice(list(holder)) if isinstance(holder, dict) else rng.integers(len(holder))
            )
            if not isinstance(holder[key], list | dict) or rng.random() < 0.1:
                break
            holder = holder[key]
        holder[key] = [-1, 0, 1, 2, 10**9, 0.5, None, "x", [], {}][rng.integers(10)]
        try:
            verify(replace(data, claims=claims))
        except CheckError:
            rejected += 1
    assert rejected > 45 and first_error(data, known, 0) is None


def test_another_program_or_mask_is_rejected():
    model = CASES["running histogram"].compile()
    assert epsformer.verify(model, library.histogram()) == model.certificate
    with pytest.raises(CheckError):
        epsformer.verify(model, library.histogram(library.shift(1, default="a")))
    with pytest.raises(CheckError, match="mask"):
        verify(replace(model.data, weights=replace(model.data.weights, causal=False)))


def test_a_layer_norm_needs_a_row_of_zeros():
    data = CASES["induction"].compile(dtype="float32").data
    with pytest.raises(CheckError):
        derive(data, centred=True)
    changes = {}
    for name in set(TENSORS) - {"b_1", "b_q"}:
        array, axis = getattr(data.weights, name), 1 if name == "w_2" else -1
        reads = name in ("w_q", "w_k", "w_v", "w_1", "unembed")
        changes[name] = np.concatenate([array, -array.sum(axis, keepdims=True) * reads], axis)
    assert derive(replace(data, weights=replace(data.weights, **changes)), centred=True).bound == 0
