"""Token programs, sizes, masks and ranges on the command line."""

import io
import json
import sys
from pathlib import Path

import numpy as np
import pytest

SOURCE = """\
from epsformer.rasp import library
induction, order, backwards = library.induction("a"), library.sort(), library.reverse()
"""


@pytest.fixture(autouse=True)
def source(scratch):
    Path("p.py").write_text(SOURCE)


def test_compile_run_and_generate(cli):
    assert "exact" in cli("compile --vocab a b c p.py:induction --tokens 8 --causal -o m").out
    Path("in.txt").write_bytes("abab\r\n\r\nc, b, c \r\n".encode("utf-16"))
    assert cli("run m in.txt").out == "aaba\naab\n"
    assert cli("generate m abcab --count 3").out == cli("generate m a b c a b --count 3").out
    assert cli("generate m abcab").out == "cab\n"
    assert json.loads(cli("info m --json").out)["vocab"] == ["a", "b", "c"]
    assert "previous" in cli("info m --program").out
    assert "verified" in cli("verify m --function p.py:induction").out
    Path("in.txt").write_text("ab\n\naz\n")
    assert "line 3: unknown token 'z'" in cli("run m in.txt", 2).err


def test_numbers_as_tokens(cli, monkeypatch):
    cli("compile p.py:order --vocab -1 2 10 --tokens 4 -o m")
    monkeypatch.setattr(sys, "stdin", io.StringIO("10 -1 2\n"))
    assert cli("run m -").out == "-1 2 10\n"
    assert "causal" in cli("generate m 2", 2).err


def test_no_token_becomes_a_spreadsheet_formula(cli):
    cli("compile p.py:backwards --vocab =1+ --tokens 4 -o m")
    Path("in.txt").write_text("1+1=\n")
    cli("run m in.txt -o out.csv")
    assert Path("out.csv").read_text() == '"\'=","1","\'+","1"\n'


def test_sizes_a_mask_and_a_range(cli):
    request = "'cumsum(x, axis=0)' --tokens 1..6 --causal --domain -1 1 --eps 1e-6 --heads 3"
    assert "3 heads" in cli(f"plan {request}").out
    assert "(1..6, 1)" in cli(f"compile {request} --units 32 -o m").out
    about = json.loads(cli("info m --json").out)
    assert (about["architecture"]["units"], about["causal"]) == (32, True)
    assert about["lengths"] == [1, 2, 3, 4, 5, 6]
    Path("in.csv").write_text("0.5,-1,0.25\n")
    found = np.array(cli("run m in.csv").out.split(","), float)
    np.testing.assert_allclose(found, [0.5, -0.5, -0.25], atol=1e-6)
    assert cli("info m --program").out.strip()


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("compile p.py:order --tokens 4 -o o", "missing --vocab"),
        ("compile x --vocab a b --tokens 4 -o o", "--vocab applies only"),
        ("plan x --tokens 4..2 --domain 0 1 --eps 1", "reversed"),
        ("plan x --tokens 1-4 --domain 0 1 --eps 1", "such as 1..64"),
        ("plan x --tokens 1 --domain 0 1 --eps 1 --architecture narrow --units 8", "fixes all"),
        ("plan x --tokens 1 --domain 0 1 --eps 1 --no-header", "--no-header applies only"),
        ("info m.safetensors --program", "has no program"),
        ("generate m.safetensors ab", "only a token model"),
    ],
)
def test_refusals(command, message, cli, model):
    assert message in cli(command, 2).err
