import csv
import re
from dataclasses import replace
from fractions import Fraction
from functools import cache
from itertools import product

import numpy as np
import pytest
from scipy.optimize import minimize

import epsformer
from epsformer import EpsformerError
from epsformer.export.vnnlib import to_vnnlib
from epsformer.export.vnnlib.extremes import Objective
from epsformer.formula.parsing.parse import parse
from tests.export import cases

ort = pytest.importorskip("onnxruntime")
compat = pytest.importorskip("vnnlib.compat")
vnnlib = pytest.importorskip("vnnlib")
pytest.importorskip("onnx")

MORE = {
    "small": ("x*mean(x)", dict(tokens=3, domain=(-1, 1), eps=0.02)),
    "small float32": ("x*mean(x)", dict(tokens=2, domain=(-0.1, 0.7), eps=0.02, dtype="float32")),
    "ring": ("x*x", dict(tokens=1, features=2, domain=(-1, 1), where="sum(x*x) >= 1.5", eps=1e-3)),
    "tiny": ("x*x", dict(tokens=1, domain=(1e-7, 3e-7), eps=1e-18)),
    "constant": ("0*x", dict(tokens=2, domain=(-1, 1), eps=1e-6)),
}


@cache
def model(name):
    return epsformer.compile(MORE[name][0], **MORE[name][1]) if name in MORE else cases.model(name)


def listed(folder, suffix=""):
    """(network, property, answer, witness) of each instance."""
    rows = list(csv.reader((folder / f"instances{suffix}.csv").read_text().splitlines()))
    answers = list(csv.DictReader((folder / "answers.csv").read_text().splitlines()))
    for (network, query, timeout), known in zip(rows, answers, strict=True):
        assert (network, (folder / query).stem, timeout) == (known["onnx"], known["name"], "300")
        yield folder / network, folder / query, known["answer"], folder / known[f"witness{suffix}"]


def assigned(witness, query):
    """The tensors of an answer in VNN-LIB 2.0, which must be those that the query declares."""
    (network,) = vnnlib.parse_query_file(str(query)).networks
    lines = iter(witness.read_text().splitlines())
    assert next(lines) == "sat"
    for tensor in (*network.inputs, *network.outputs):
        dtype, shape = {"F32": "float32", "F64": "float64"}[tensor.dtype.name], list(tensor.shape)
        assert next(lines) == f"{tensor.name} {dtype} {str(shape).replace(' ', '')}"
        yield np.array([float(next(lines)) for _ in range(np.prod(shape))])
    assert not list(lines)


def parsed(query):
    """The box, and the row a and number b of the condition a·y <= b."""
    (case,) = compat.transform(vnnlib.parse_query_file(str(query)))
    (condition,) = case.output_constraints
    return *np.array(case.input_box).T, np.ravel(condition.coeff_matrix), condition.rhs[0]


@pytest.mark.parametrize("name", [*MORE, "softmax", "sharp heads", "float32", "causal heads"])
def test_the_answers_are_true(name, tmp_path):
    built, rng = model(name), np.random.default_rng(0)
    to_vnnlib(built.data, tmp_path, instances=4)
    instances, problem = list(listed(tmp_path)), built.data.problem
    assert sorted(answer for _, _, answer, _ in instances) == ["sat"] * 2 + ["unsat"] * 2
    session = ort.InferenceSession(instances[0][0], providers=["CPUExecutionProvider"])

    def network(x):
        sample = x.reshape(1, built.tokens, -1).astype(built.weights.pos.dtype)
        return session.run(None, {"x": sample})[0].ravel().astype(np.float64)

    for (_, query, answer, witness), old in zip(instances, listed(tmp_path, "-1.0"), strict=True):
        lo, hi, a, b = parsed(query)
        assert (problem.lo.ravel() <= lo).all() and (lo < hi).all()
        assert (hi <= problem.hi.ravel()).all()
        if name == "ring":
            assert (np.clip(0, lo, hi) ** 2).sum() >= 1.5
        if answer == "sat":
            x, y = assigned(witness, query)
            assert [*x, *y] == list(
                map(float, re.findall(r"\([XY]_\d+ (\S+?)\)", old[3].read_text()))
            )
            assert (lo <= x).all() and (x <= hi).all() and a @ network(x) <= b - 1e-4
        else:
            points = [*map(np.array, product(*np.c_[lo, hi])), *rng.uniform(lo, hi, (50, len(lo)))]
            assert min(a @ network(x) for x in points) > b + 1e-4


@pytest.mark.parametrize("formula", ["sin(9*x)*sum(x)", "abs(x - x[0])*x", "exp(x)/sum(exp(x))"])
@pytest.mark.parametrize("sign", [1, -1])
def test_the_ceiling_is_just_above_the_maximum(formula, sign):
    objective = Objective(parse(formula, 2, 1), 1, 0, sign)
    lo, hi = np.array([[-0.3], [0.1]]), np.array([[0.4], [0.9]])

    def loss(x):
        return -sign * eval(formula, vars(np) | {"x": x})[1]

    grid = np.array(list(product(*np.linspace(lo.ravel(), hi.ravel(), 30).T)))
    top = -minimize(loss, min(grid, key=loss), bounds=np.c_[lo, hi], tol=1e-14).fun
    point, spread = objective.search(lo, hi, np.random.default_rng(0))
    assert top - 0.02 * spread < objective.floor(point) <= -loss(point.ravel()) + 1e-15
    assert top <= objective.ceiling(lo, hi) < top + 0.02 * spread


@pytest.mark.parametrize(("name", "small"), [("small float32", True), ("softmax", False)])
def test_no_tier_is_added_if_none_is_needed_or_wanted(name, small, tmp_path):
    model(name).to_vnnlib(tmp_path, instances=2, small=small)
    assert [path.name for path in (tmp_path / "onnx").iterdir()] == ["model.onnx"]


def test_both_versions_state_the_same_exact_numbers(tmp_path):
    to_vnnlib(model("sharp heads").data, tmp_path, instances=4)
    for new, old in zip(listed(tmp_path), listed(tmp_path, "-1.0"), strict=True):
        flat = re.sub(
            r"\[0, (\d), (\d)]", lambda m: f"_{2 * int(m[1]) + int(m[2])}", new[1].read_text()
        )
        assertions = re.findall(r"\(assert \((\S+) (\S+) (\S+)\)\)", old[1].read_text())
        assert assertions == re.findall(r"\(assert \((\S+) (\S+) (\S+)\)\)", flat)
        assert len(assertions) == 13
        assert all(Fraction(number) == float(number) for *_, number in assertions)


def test_the_seed_decides_the_instances(tmp_path):
    texts = []
    for seed in (1, 1, 2):
        to_vnnlib(model("small").data, tmp_path, instances=2, seed=seed)
        texts.append([query.read_text() for _, query, _, _ in listed(tmp_path)])
    assert texts[0] == texts[1] != texts[2]


def test_the_users_text_stays_in_comments(tmp_path):
    data = model("small").data
    text = "x*mean(x) # é\r(assert (<= X_0 -9.0))\n(assert (<= X[0, 0, 0] -9.0))"
    to_vnnlib(replace(data, certificate=replace(data.certificate, notes=(text,))), tmp_path)
    for suffix in ("", "-1.0"):
        query = next(listed(tmp_path, suffix))[1]
        lines = query.read_text(encoding="ascii").splitlines()
        assert {line[0] for line in lines if "-9.0" in line} == {";"}
    assert parsed(next(listed(tmp_path))[1])[1].min() > -1


@pytest.mark.parametrize(
    ("name", "reason"), [("compact", "L_2 error"), ("table", "rows of its"), ("dense", "sampled")]
)
def test_a_certificate_that_supports_no_property_is_refused(name, reason, tmp_path):
    with pytest.raises(EpsformerError, match=f"{reason}.*method circuit"):
        cases.model(name).to_vnnlib(tmp_path / "out")
    assert not list(tmp_path.iterdir())


def test_a_false_certificate_gives_no_benchmark(tmp_path):
    data = model("small").data
    claimed = replace(data.certificate, bound=1e-9, terms={"all": 1e-9})
    with pytest.raises(epsformer.errors.CheckError):
        to_vnnlib(replace(data, certificate=claimed), tmp_path / "out")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("options", [{"instances": 1}, {"seed": -1}, {"timeout": "1,2"}])
def test_bad_options_are_refused(options, tmp_path):
    with pytest.raises(EpsformerError, match=f"{next(iter(options))} must be"):
        to_vnnlib(model("small").data, tmp_path, **options)
