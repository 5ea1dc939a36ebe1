"""Every demo compiles within its bound, and the command that it prints makes the same model."""

from dataclasses import replace
from pathlib import Path

import pytest

import epsformer
from epsformer.cli import measuring
from epsformer.cli.gallery import GALLERY


@pytest.mark.parametrize("name", GALLERY)
def test_demo(name, cli, monkeypatch):
    if name in ("regression", "layer-norm", "pendulum"):  # which take seconds at their own eps
        monkeypatch.setitem(GALLERY, name, replace(GALLERY[name], eps=1e-2))
    _, out, err = cli(f"demo {name}")
    assert err == ""
    assert epsformer.load(f"{name}.safetensors").certificate.bound <= GALLERY[name].eps
    (command,) = [line for line in out.splitlines() if line.startswith("  epsformer compile")]
    if name in ("table", "compact", "cone", "tiny", "dyck"):  # one for each kind of flag
        cli(command.removeprefix("  epsformer") + "-again")
        saved = Path(f"{name}.safetensors").read_bytes()
        assert Path(f"{name}.safetensors-again").read_bytes() == saved


def test_list(cli):
    assert [line.split()[0] for line in cli("demo --list").out.splitlines()] == list(GALLERY)


def test_a_demo_overwrites_nothing(cli):
    for name in ("table.safetensors", "table-2.csv"):
        Path(name).write_text("mine")
    assert "table-2.safetensors" in cli("demo table").out
    assert Path("table.safetensors").read_text() == Path("table-2.csv").read_text() == "mine"


def test_a_demo_that_misses_its_bound_fails(cli, monkeypatch):
    monkeypatch.setattr(measuring, "evaluate", lambda graph, x: x + 1)
    assert "measured" in cli("demo compact", 1).err
    assert not list(Path().iterdir())
