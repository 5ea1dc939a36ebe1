"""``compile`` and ``plan`` give what the same request gives in Python."""

import json
from pathlib import Path

import numpy as np
import pytest

import epsformer
from epsformer.model.certificate import format_bound

BOX = """
import math
from beside import SCALE

def wave(x):
    return [[SCALE * math.sin(v)] for v in x[:, 0].tolist()]

anonymous = lambda x: wave(x)

def many(x):
    return [wave(sample) for sample in x]
"""


def same_weights(a, b):
    theirs = b.weights.tensors()
    return all(np.array_equal(mine, theirs[name]) for name, mine in a.weights.tensors().items())


@pytest.mark.parametrize(
    ("words", "f", "arguments"),
    [
        ("-x --domain -1e-3 1", "-x", {"domain": (-1e-3, 1)}),
        ("--domain=-2 -1 '-exp(x)'", "-exp(x)", {"domain": (-2, -1)}),
        ("--domain -pi 2*pi -- --x", "--x", {"domain": (-np.pi, 2 * np.pi)}),
        ("x --domain 0 1 --domain -3 -2", "x", {"features": 2, "domain": ([0, -3], [1, -2])}),
        ("x --domain 0 1 --features 2", "x", {"features": 2, "domain": (0, 1)}),
        (
            "x --domain -1 1 --where '-sum(x) <= 0.5' --norm 1 --positions --seed 3",
            "x",
            {"domain": (-1, 1), "where": "-sum(x) <= 0.5", "norm": 1, "positions": True, "seed": 3},
        ),
    ],
)
def test_arguments_as_typed(words, f, arguments, cli):
    Path("x").touch()  # does not hide the formula
    out = cli(f"compile -o m.safetensors --tokens 1 --mesh 4 {words}").out
    expected = epsformer.compile(f, tokens=1, mesh=4, **arguments)
    assert same_weights(epsformer.load("m.safetensors"), expected)
    assert str(expected.certificate) in out


def test_workers_are_ignored_for_a_formula_as_an_executor_is(cli):
    result = cli("compile x --tokens 1 --domain 0 1 --mesh 4 --workers 2 -o m.safetensors")
    assert result.err == "warning: --workers applies only if F is file.py:function: ignored\n"


def test_plan_writes_nothing(cli):
    out = cli("plan x*x --tokens 2 --domain 0 1 --mesh 50 -o m.safetensors").out
    depth = epsformer.plan("x*x", tokens=2, domain=(0, 1), mesh=50).depth
    assert f"depth about {depth:,}" in out
    assert not list(Path().iterdir())


@pytest.mark.parametrize(
    "words",
    [
        "t.csv --outputs p q",
        "--outputs p --outputs q t.csv",
        "--outputs p q t.csv",
        "t.csv --outputs p,q",
    ],
)
def test_a_table_is_compiled_and_run_by_column_name(words, cli):
    Path("t.csv").write_text("Results\n\na;p;b;q\n1;0,5;2;7\n3;1,5;4;8\n")
    cli(f"compile --eps 1e-9 -o m.safetensors {words}")
    Path("in.csv").write_text("B,note,A\n4,second,3\n2,first,1\n")
    for source, expected in (("t.csv", [[0.5, 7], [1.5, 8]]), ("in.csv", [[1.5, 8], [0.5, 7]])):
        header, *rows = cli(f"run m.safetensors {source}").out.splitlines()
        assert header == "p,q"
        assert np.allclose(np.loadtxt(rows, delimiter=","), expected, rtol=0, atol=1e-9)


def test_contradicting_rows_are_named_by_their_lines(cli):
    Path("t.csv").write_text("Title\na,y\n1,5\n\n2,6\n1,7\n")
    error = cli("compile t.csv --outputs y --eps 1e-6 -o m.safetensors", 2).err
    assert "lines 3 and 6 contradict" in error
    assert "'y' on line 3 is 5.0 and 'y' on line 6 is 7.0. " in error


def test_a_black_box_gives_the_same_weights_however_it_is_called(cli):
    Path("code").mkdir()
    Path("code/beside.py").write_text("SCALE = 0.5")
    Path("code/random.py").write_text(BOX)
    request = "--tokens 2 --domain 0 1 --mesh 4 --lipschitz 1 -o m.safetensors"
    models = []
    for words in ("wave", "anonymous --workers 2", "many --batched --checkpoint kept"):
        assert "assumed" in cli(f"compile code/random.py:{words} {request}").out
        models.append(epsformer.load("m.safetensors"))
    assert all(same_weights(models[0], other) for other in models[1:])
    assert Path("kept").stat().st_size > 0
    assert "not checked" in cli("verify m.safetensors").out


def test_a_sampled_figure_is_always_called_sampled(cli):
    Path("f.py").write_text("def f(x):\n    return float(x[0, 0]) ** 2")
    Path("in.csv").write_text("0.5")
    commands = [
        "compile f.py:f --tokens 1 --domain 0 1 --mesh 4 -o m.safetensors",
        "info m.safetensors",
        "verify m.safetensors",
        "run m.safetensors in.csv -o out.csv",
    ]
    outputs = [cli(command).out for command in commands]
    certificate = json.loads(cli("info m.safetensors --json").out)["certificate"]
    assert certificate["basis"] == "sampled"
    figure = format_bound(certificate["bound"])
    for out in outputs:
        lines = [line for line in out.splitlines() if figure in line]
        assert lines
        assert all("sampled" in line for line in lines)
    cli("export m.safetensors --to hf -o folder")
    card = Path("folder/README.md").read_text("utf-8").splitlines()
    lines = [line for line in card if line.startswith(("certificate:", "error from"))]
    assert len(lines) == 1 + len(certificate["terms"])
    assert all("sampled" in line for line in lines)
