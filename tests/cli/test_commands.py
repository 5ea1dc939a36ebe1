"""The commands that take a model."""

import json
import re
from dataclasses import replace
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest

import epsformer
from epsformer.model.file import save

X = np.array([[[0.1], [-0.7]], [[0.9], [0.4]], [[-0.3], [0.2]]])


def test_version(cli):
    assert cli("--version").out == f"epsformer {epsformer.__version__}\n"


def test_help_does_not_offer_a_value_for_a_flag(cli):
    assert "bool" not in cli("compile --help").out


def test_json_has_fixed_keys_and_exact_values(cli, model):
    found = json.loads(cli("info m.safetensors --json").out)
    assert " ".join(found) == (
        "function method tokens features outputs domain where eps mesh lipschitz positions dtype "
        "depth width attention_blocks parameters nonzero_parameters certificate stages "
        "lengths architecture causal vocab"
    )
    assert " ".join(found["certificate"]) == (
        "bound norm basis arithmetic bits terms region interior_error excluded_measure margin notes"
    )
    assert found["certificate"]["bound"] == model.certificate.bound
    assert found["domain"] == {"lo": [[-1], [-1]], "hi": [[1], [1]]}
    assert found["stages"][-1]["stop"] == found["depth"] == model.depth


def test_printed_bounds_round_up(cli, model):
    out = cli("info m.safetensors").out
    printed = [float(figure) for figure in re.findall(r"<= ([\d.e+-]+)", out)]
    exact = [model.certificate.bound, *model.certificate.terms.values()]
    for shown, value in zip(printed[: len(exact)], exact, strict=True):
        assert value <= shown <= 1.01 * value


def test_text_from_a_file_is_neither_markup_nor_escapes(cli, model):
    text = "[bold]x[/red] \x1b[2J \x9b \u202e"
    stages = tuple(replace(stage, name=text + "\nresult  verified") for stage in model.stages)
    problem = replace(model.data.problem, formula=text)
    save(replace(model.data, problem=problem, stages=stages), "m.safetensors")
    out = cli("info m.safetensors").out
    assert r"[bold]x[/red] \x1b[2J \x9b \u202e" in out
    assert all(line.isprintable() and not line.startswith("result") for line in out.split("\n"))
    assert json.loads(cli("info m.safetensors --json").out)["function"] == text
    assert "\x1b" not in cli("info '\x1b[2J'", 2).err


@pytest.mark.parametrize("header", ["", "a,b"])
def test_run_on_csv_is_exact_and_keeps_the_rows_aligned(header, cli, model):
    np.savetxt("in.csv", X[..., 0], delimiter=",", header=header, comments="")
    cli("run m.safetensors in.csv -o out.csv")
    found = np.loadtxt("out.csv", delimiter=",", skiprows=1 if header else 0)
    assert np.array_equal(found, model(X)[..., 0])
    assert cli("run m.safetensors in.csv").out == Path("out.csv").read_text()


def test_run_on_npy(cli, model):
    np.save("in.npy", X)
    cli("run m.safetensors in.npy -o out.npy")
    assert np.array_equal(np.load("out.npy"), model(X))


def test_a_warning_is_one_line_that_names_the_line_of_the_file(cli):
    cli("compile x --tokens 1 --domain 0 1 --mesh 4 --positions -o m.safetensors")
    Path("in.csv").write_text("x\n0.5\n0.5\n\n7\n8\n9\n")
    (warning,) = cli("run m.safetensors in.csv").err.splitlines()
    assert warning.startswith("warning: line 5, ")


def test_verify(cli, model):
    out = cli("verify m.safetensors").out
    assert out.split()[-2:] == ["result", "verified"]
    assert all(note in out for note in epsformer.verify(model).notes)
    Path("f.py").write_text("def f(x):\n    return x * x.sum()")
    cli("verify m.safetensors --function f.py:f")
    assert cli("verify m.safetensors --function -x*sum(x)", 1).err.startswith("check failed: ")
    cli("verify m.safetensors --function 'x +'", 2)


def test_verify_prints_all_that_it_checked(cli):
    formula, where = f"c = x  # {'long ' * 100}\nc * 2", "sum(x) <= 1"
    model = epsformer.compile(formula, tokens=1, domain=(0, 2), where=where, eps=0.1)
    model.save("m.safetensors")
    lines = [" ".join(line.split()) for line in cli("verify m.safetensors").out.splitlines()]
    first, second = formula.splitlines()
    expected = [
        f"function {' '.join(first.split())}",
        second,
        "domain [0, 2]",
        f"where {where}",
    ]
    assert lines[:4] == expected
    Path("f.py").write_text("def f(x):\n    return x + x")
    out = cli("verify m.safetensors --function f.py:f").out
    assert out.splitlines()[0].split() == ["function", "x", "+", "x"]


def test_verify_fails_on_a_changed_weight(cli, model):
    weights = replace(model.weights, b_2=model.weights.b_2 + 0.25)
    save(replace(model.data, weights=weights), "m.safetensors")
    assert cli("verify m.safetensors", 1).out == ""


def test_export_json(cli, model):
    cli("export m.safetensors --to json -o m.json")
    found = json.loads(Path("m.json").read_text())["ffn.b_1"]
    assert [[Fraction(value) for value in row] for row in found] == model.weights.b_1.tolist()


def test_export_onnx(cli, model):
    onnx = pytest.importorskip("onnx")
    for flag, scans in (("--unroll", False), ("--no-unroll", True)):
        cli(f"export m.safetensors --to onnx {flag} -o m.onnx")
        assert ("Scan" in {node.op_type for node in onnx.load("m.onnx").graph.node}) == scans


def test_report(cli, model):
    Path("in.csv").write_text("0.25,0.5")
    cli("report m.safetensors --sample in.csv --title '<b>Mine' -o m.html")
    assert "&lt;b&gt;Mine" in Path("m.html").read_text("utf-8")
