"""What only a process of its own shows: imports, signals, pipes and terminals."""

import os
import shlex
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from subprocess import PIPE

import numpy as np
import pytest

import epsformer

posix = pytest.mark.skipif(os.name != "posix", reason="needs signals and terminals")
SLOW = """
import os, time
def f(x):
    if os.path.exists("probed"):
        open(f"busy-{os.getpid()}", "w").close()
        time.sleep(600)
    open("probed", "w").close()
    return x
"""


def start(command, python=(), **streams):
    words = [sys.executable, *python, "-m", "epsformer", *shlex.split(command)]
    return subprocess.Popen(words, text=True, **{"stdout": PIPE, "stderr": PIPE} | streams)


def finish(process, status=0):
    out, err = process.communicate(timeout=300)
    assert process.returncode == status, err
    return out, err


def test_help_loads_no_numerical_library():
    out, err = finish(start("--help", python=["-X", "importtime"]))
    loaded = {line.rpartition("|")[2].strip() for line in err.splitlines()}
    assert "compile" in out
    assert "typer" in loaded
    assert not loaded & {"numba", "torch", "numpy"}


@posix
@pytest.mark.parametrize("workers", ["", "--workers 2"])
def test_ctrl_c_is_one_line_and_keeps_the_earlier_model(workers):
    Path("slow.py").write_text(SLOW)
    Path("old").write_text("an earlier model")
    command = f"compile slow.py:f --tokens 1 --domain 0 1 --mesh 4 --lipschitz 1 -o old {workers}"
    process = start(command, start_new_session=True, preexec_fn=heed_ctrl_c)
    while not list(Path().glob("busy-*")) and process.poll() is None:
        time.sleep(0.05)
    os.killpg(process.pid, signal.SIGINT)  # as a terminal does
    assert finish(process, 130) == ("", "interrupted\n")  # the pipes close only if workers end
    assert Path("old").read_text() == "an earlier model"


def heed_ctrl_c():
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # a background job starts with it ignored


@posix
def test_a_closed_pipe_is_silent_and_the_model_is_saved():
    reader, writer = os.pipe()
    os.close(reader)
    process = start("compile x --tokens 1 --domain 0 1 --mesh 4 -o m", stdout=writer)
    os.close(writer)
    assert finish(process, 141) == (None, "")
    assert epsformer.load("m").tokens == 1


@posix
def test_a_terminal_gets_a_progress_bar(monkeypatch):
    monkeypatch.setenv("TERM", "xterm")
    screen, terminal = os.openpty()
    process = start("compile x --tokens 1 --domain 0 1 --mesh 4 -o m", stderr=terminal)
    os.close(terminal)
    shown = b""
    with open(screen, "rb", buffering=0) as stream, suppress(OSError):  # Linux's end of file
        while piece := stream.read(4096):
            shown += piece
    out, _ = finish(process)
    assert b"compiling" in shown
    assert "\x1b" not in out


@pytest.mark.parametrize(
    ("formula", "lo", "eps", "f"),
    [
        (
            "sin(pi*x)*sin(pi*(sum(x)-x))*x",
            0,
            0.15,
            lambda x: np.sin(np.pi * x) * np.sin(np.pi * x[:, ::-1]) * x,
        ),
        ("x*x[0] - x[1]", -1, 0.3, lambda x: x * x[:, :1] - x[:, 1:]),
    ],
    ids=["set", "sequence"],
)
def test_the_proof_from_formula_to_csv(formula, lo, eps, f):
    request = f"--tokens 2 --domain {lo} 1 --eps {eps} --method proof"
    assert finish(start(f"compile '{formula}' {request} -o m.safetensors"))[1] == ""
    # The bound is within about 5% of the error, so a few hundred random points are too noisy.
    sides = [(np.arange(count) + 0.5) / count for count in (59, 61)]
    x = lo + (1 - lo) * np.stack(np.meshgrid(*sides), axis=-1).reshape(-1, 2)
    np.savetxt("points.csv", x, delimiter=",")
    assert finish(start("run m.safetensors points.csv -o out.csv"))[1] == ""
    errors = np.loadtxt("out.csv", delimiter=",") - f(x)
    measured = np.sqrt((1 - lo) ** 2 * (errors**2).sum(axis=1).mean())
    assert measured < epsformer.load("m.safetensors").certificate.bound <= eps
