"""Bad input gives one message and exit status 2, and changes no file."""

from pathlib import Path

import pytest

from epsformer.cli import summary

REST = "--tokens 1 --domain 0 1 --mesh 4 -o old"
CASES = {
    "compiel": "Did you mean 'compile'",
    "compile": "Missing argument",
    f"compile x {REST} --esp 1": "--eps",
    f"compile x {REST} --eps": "--eps needs a value",
    f"compile x {REST} --seed many": "'--seed'",
    f"compile x + 1 {REST}": "quotes",
    "compile x -o old": "missing --tokens N and --domain LO HI and --eps E",
    "compile x --tokens 1 --domain 0 1 --mesh 4": "-o model.safetensors",
    f"compile x --domain 0 {REST}": "--domain takes two numbers",
    f"compile x --domain 0 one {REST}": "got 'one'",
    f"compile x --domain 0 1 --features 3 {REST}": "--domain is given 2 times",
    "compile x --tokens 1 --domain 1 -1 --eps 1 -o old": "reversed",
    "compile x --tokens 1 --domain -inf 1 --eps 1 -o old": "finite",
    "compile x --tokens 1 --domain 0 1 --eps -1e-3 -o old": "greater than 0",
    f"compile sinn(x) {REST}": "sin",
    f"compile log(x-2) {REST}": "log",
    f"compile x {REST} --norm big": "'big'",
    f"compile x {REST} --method best": "'best'",
    f"compile x {REST} --outputs y": "--outputs applies only",
    f"compile none.py:f {REST}": "no file none.py",
    f"compile f.py {REST}": "write f.py:FUNCTION; it defines f",
    f"compile f.py:g {REST}": "no function 'g'",
    f"compile f.py:k {REST}": "not a function",
    f"compile f.py:f {REST}": "ZeroDivisionError",
    f"compile quits.py:f {REST}": "quits.py, line 2: SystemExit",
    f"compile quits.py:f {REST} -o nowhere/m": "no folder nowhere",  # before anything runs
    f"compile f.py:f {REST} -o ./f.py": "would overwrite",
    f"compile f.py:f {REST} --checkpoint old": "would overwrite",
    "compile none.csv --outputs y --eps 1 -o old": "cannot read none.csv",
    "compile in.csv --outputs b --eps 1 -o in.csv": "would overwrite",
    "compile in.csv --outputs b --eps 1 --decimal x -o old": "decimal mark",
    "info none": "none",
    "info in.csv": "in.csv",
    "verify old": "old",
    "run m.safetensors in.csv -o link.csv": "would overwrite",
    "run m.safetensors in.csv -o out.xlsx": ".csv, .tsv, .npy or .npz",
    "run m.safetensors in.csv -o ''": "empty",
    "run m.safetensors in.csv -o .": "folder",
    "run m.safetensors . -o old": "cannot read",
    "run m.safetensors m.safetensors -o old": "m.safetensors: ",
    "report m.safetensors -o m.safetensors": "would overwrite",
    "export m.safetensors --to json -o m.safetensors": "would overwrite",
    "export m.safetensors --to torch -o old": "to_torch()",
    "export m.safetensors --to json --unroll -o old": "only to --to onnx",
    "demo nothing": "choose from standardise",
}


def files():
    return {path: path.read_bytes() for path in Path().iterdir() if path.is_file()}


@pytest.mark.parametrize("command", CASES)
def test_refusal(command, cli, model):
    Path("old").write_text("an earlier result")
    Path("in.csv").write_text("a,b\n0.5,0.5\n")
    Path("link.csv").symlink_to("in.csv")
    Path("f.py").write_text("k = 1\ndef f(x):\n    return 1 / 0")
    Path("quits.py").write_text("import sys\nsys.exit(0)")
    before = files()
    _, out, err = cli(command, 2)
    assert out == ""
    assert err.startswith("error: ")
    assert CASES[command] in err
    assert files() == before


def test_a_bug_is_one_line_and_not_a_failed_check(cli, model, monkeypatch):
    monkeypatch.delenv("EPSFORMER_TRACEBACK")
    monkeypatch.setattr(summary, "model_fields", lambda _: 1 / 0)
    (line,) = cli("info m.safetensors", 3).err.splitlines()
    assert "ZeroDivisionError" in line
    assert "EPSFORMER_TRACEBACK" in line
