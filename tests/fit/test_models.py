"""Compiled fits: their outputs, their certificates and their files."""

import math
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest

import epsformer
from epsformer import CheckError, EpsformerError
from epsformer.check.fit import as_circuit
from epsformer.check.fit.certify import MEASURED, POINTS, PROVED, VALUES
from epsformer.check.verify import verify
from epsformer.constructions.tabulate.checkpoint import RECHECKED
from epsformer.formula.evaluate import evaluate
from epsformer.runtime import reference
from tests.fit.cases import EPS, Box, arguments, worst_error


def wave(x):
    return math.sin(3 * float(x[0, 0]))


WIDE = {"architecture": "wide"}
WAVE = dict(tokens=1, domain=(-1, 1), eps=EPS, method="fit")


@pytest.fixture(scope="module")
def model():
    return epsformer.compile(wave, **WAVE)


def run(model):
    return lambda x: reference.forward(model.weights, x, model.data.problem.outputs)


@pytest.mark.parametrize(
    ("function", "features", "more"),
    [
        (lambda x: abs(x - 0.3) * np.cos(x), 1, {}),
        (lambda x: abs(x - 0.3) ** 0.5, 1, WIDE),
        (np.cbrt, 1, {"domain": (-1, 2), **WIDE}),
        (np.exp, 1, {"eps": 1e-3, "dtype": "float32"}),
        (lambda x, y: [np.sin(x * y), x], 2, {"eps": 1e-4}),
        (lambda x, y, z: np.exp(x * y / (3 + z)), 3, {"eps": 1e-3, **WIDE}),
        (lambda x, y: 0 * x + 2, 2, {}),
    ],
)
def test_the_weights_are_within_eps_of_the_function(function, features, more):
    box = Box(function)
    model = epsformer.compile(box, **arguments(features, **more))
    problem = model.data.problem
    assert worst_error(run(model), box, problem, [0, 0.3]) <= problem.eps
    assert epsformer.verify(model).bound <= model.certificate.bound <= problem.eps


@pytest.mark.parametrize(
    ("function", "tokens", "positions"),
    [
        (np.tanh, 40, False),
        (lambda x: np.sin(x[:, :1] * x[:, 1:]).repeat(2, axis=1), 2, True),
        (lambda x: x * np.exp(x[:, ::-1]), 2, True),
    ],
)
def test_several_tokens(function, tokens, positions):
    model = epsformer.compile(function, **arguments(tokens=tokens, eps=1e-3, architecture="wide"))
    assert model.data.problem.positions == positions
    assert worst_error(run(model), function, model.data.problem) <= 1e-3


def test_without_positions_the_tokens_cannot_meet():
    with pytest.raises(EpsformerError, match="Leave positions out"):
        epsformer.compile(lambda x: x * x[:, ::-1], **arguments(tokens=2, positions=False))


def test_a_condition_holds_at_every_fresh_point():
    model = epsformer.compile(wave, where="x*x >= 0.25", **WAVE)
    assert (abs(model.data.extras[POINTS]) >= 0.5).all()
    assert "condition" in epsformer.verify(model).region


def test_the_certificate_keeps_the_proved_apart_from_the_measured(model, tmp_path):
    model.save(tmp_path / "m.safetensors")
    loaded = epsformer.load(tmp_path / "m.safetensors")
    found, points = epsformer.verify(loaded), loaded.data.extras[POINTS]
    assert (found.norm, found.basis, set(found.terms)) == ("sup", "sampled", {PROVED, MEASURED})
    assert "an estimate, not a bound" in str(found)
    assert "1,000 fresh" in found.notes[0] and "99% confidence" in found.notes[0]
    assert "at most 0.6%" in found.notes[0] and (1 - 0.006) ** 1000 * 4 <= 0.01
    fit = as_circuit(loaded.data).problem.graph
    assert (loaded.data.extras[VALUES].ravel() == [wave(x) for x in points]).all()
    assert found.terms[MEASURED] == abs(evaluate(fit, points) - loaded.data.extras[VALUES]).max()
    x = np.linspace(-1, 1, 5001).reshape(-1, 1, 1)
    assert abs(run(loaded)(x) - evaluate(fit, x)).max() <= found.terms[PROVED]
    assert epsformer.plan(wave, **WAVE).depth == model.depth
    assert loaded.program == model.program != ""


def test_a_formula_is_measured_on_the_same_points(model):
    assert epsformer.verify(model, "sin(3*x)").basis == "sampled"
    with pytest.raises(CheckError, match="measured"):
        epsformer.verify(model, "sin(3*x) + 1e-6")


def test_a_black_box_is_called_at_the_same_points(model):
    seen = []
    found = epsformer.verify(model, lambda x: seen.append(x) or wave(x))
    np.testing.assert_array_equal(seen, model.data.extras[POINTS])
    assert found.bound == epsformer.verify(model).bound and found.basis == "sampled"
    assert not any("as they were saved" in note for note in found.notes)
    with pytest.raises(CheckError, match="measured"):
        epsformer.verify(model, lambda x: wave(x) + 1e-6)


def test_a_runtime_check_calls_the_figure_an_estimate(model):
    text = str(model.check_runtime(run(model), samples=8))
    assert "kept the sampled estimate" in text and "bound" not in text


def test_a_forged_file_fails(model):
    data, certificate = model.data, model.certificate
    points, values = data.extras[POINTS], data.extras[VALUES]
    other = epsformer.compile(lambda x: wave(x) * 1.00001, **WAVE).data
    moved = {PROVED: 0.0, MEASURED: certificate.bound}
    forgeries = {
        "claimed": [
            replace(data, extras={POINTS: points, VALUES: values + 1e-6}),
            replace(data, certificate=replace(certificate, terms=moved)),
            replace(data, certificate=replace(certificate, basis="proved")),
        ],
        "not the random points": [
            replace(data, extras={POINTS: points[[0] * 1000], VALUES: values[[0] * 1000]})
        ],
        "not finite": [replace(data, extras={POINTS: points, VALUES: values * np.nan})],
        "50 to 1,000": [replace(data, extras={POINTS: points[:3], VALUES: values[:3]})],
        ".": [
            replace(data, weights=replace(data.weights, w_2=data.weights.w_2 * (1 + 1e-5))),
            replace(
                other, weights=data.weights, claims={**data.claims, "fit": other.claims["fit"]}
            ),
            replace(data, claims={**data.claims, "fit": {}}),
        ],
    }
    for message, forged in forgeries.items():
        for one in forged:
            with pytest.raises(CheckError, match=message):
                verify(one)


def test_workers_and_a_checkpoint_change_nothing(model, tmp_path):
    calls, limit = [], [100]

    def counted(x):
        if len(calls) >= limit[0]:
            raise OSError("no licence")
        calls.append(x)
        return wave(x)

    whole = Box(lambda t: np.sin(3 * t))
    epsformer.plan(whole, **arguments())
    request, tasks = dict(WAVE, checkpoint=tmp_path / "values"), set()
    with pytest.raises(EpsformerError, match=r"OSError: no licence, at x = "):
        epsformer.compile(counted, **request)
    limit[0] = math.inf
    with ThreadPoolExecutor(3) as pool:
        resumed = epsformer.compile(
            counted, executor=pool, progress=lambda task, *_: tasks.add(task), **request
        )
    assert len(calls) <= whole.calls + 1 + RECHECKED and "evaluating the function" in tasks
    assert resumed.certificate == model.certificate
    assert (resumed.weights.w_2 == model.weights.w_2).all()


def test_auto_never_fits():
    with pytest.raises(EpsformerError, match=r"method=.fit"):
        epsformer.compile(wave, tokens=1, domain=(-1, 1), eps=EPS)


def test_a_floor_says_that_the_circuit_has_half_of_eps():
    with pytest.raises(EpsformerError, match=r"double any eps.*floor"):
        epsformer.compile(wave, **WAVE | {"eps": 1e-7, "dtype": "float32"})
