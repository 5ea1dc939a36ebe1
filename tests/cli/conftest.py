"""Running the command line in a scratch folder, in this process or in one of its own."""

import shlex
import sys
from typing import NamedTuple

import pytest

import epsformer
from epsformer.cli import main


class Result(NamedTuple):
    status: int
    out: str
    err: str


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("EPSFORMER_TRACEBACK", "1")
    monkeypatch.setattr(sys, "path", list(sys.path))


@pytest.fixture
def cli(capsys):
    """Run a command as a shell would split it, and require its exit status."""

    def run(command, status=0):
        result = Result(main(shlex.split(command)), *capsys.readouterr())
        assert result.status == status, result
        return result

    return run


@pytest.fixture(scope="session")
def small_model():
    return epsformer.compile("x*sum(x)", tokens=2, domain=(-1, 1), mesh=4)


@pytest.fixture
def model(small_model):
    """``small_model``, saved as m.safetensors."""
    small_model.save("m.safetensors")
    return small_model
