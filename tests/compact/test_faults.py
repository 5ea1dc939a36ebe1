"""A grid method's advice works, and its own faults never pass for refusals."""

import re
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest

import epsformer
from epsformer import EpsformerError
from epsformer.constructions import size
from epsformer.constructions.compact import grid, readout, table
from epsformer.constructions.proof import context, network
from epsformer.errors import InternalError

ONE = dict(tokens=1, domain=(-1, 1))


def refusal(f, **request):
    with pytest.raises(EpsformerError) as caught:
        epsformer.compile(f, **request)
    return str(caught.value)


@pytest.mark.parametrize("method", ["compact", "proof"])
def test_a_formula_is_sent_to_circuit_only_if_that_takes_it(method):
    advice = refusal("sin(9*x)", eps=1e-8, method=method, **ONE)
    blocks = int(re.search(r"'circuit' needs about (\d+) blocks", advice)[1])
    assert epsformer.compile("sin(9*x)", eps=1e-8, **ONE).depth <= 1.5 * blocks
    assert "circuit" not in refusal("x + (x > 0.3)", eps=1e-8, method=method, **ONE)


@pytest.mark.parametrize("method", ["compact", "proof"])
def test_a_black_box_is_never_sent_to_circuit(method):
    j0 = pytest.importorskip("scipy.special").j0
    advice = refusal(j0, tokens=1, domain=(0, 20), eps=1e-6, method=method)
    assert "circuit" not in advice and "method 'fit'" in advice
    assert epsformer.plan(j0, tokens=1, domain=(0, 20), eps=1e-6, method="fit").fits
    advice = refusal(j0, tokens=1, features=40, domain=(0, 20), eps=1e-6, method=method)
    assert "circuit" not in advice and "'fit'" not in advice


def test_a_table_is_sent_nowhere(monkeypatch):
    monkeypatch.setitem(size.MAX_DEPTH, "compact", 10)
    rows = np.arange(99.0).reshape(-1, 1, 1)
    assert refusal(epsformer.Table(rows, rows), eps=0.1).endswith("or fewer outputs.")


def shifted(draft, codes, integers, exponents):
    readout.read_out(draft, codes, np.roll(integers, len(integers) // 2, axis=0), exponents)


def test_wrong_values_are_no_floor(monkeypatch):
    monkeypatch.setattr(grid, "read_out", shifted)
    monkeypatch.setattr(table, "read_out", shifted)
    pulses = network.add_pulses
    monkeypatch.setattr(network, "add_pulses", lambda *a: pulses(*a[:-1], a[-1][::-1]))
    rows = np.arange(9.0).reshape(-1, 1, 1)
    with pytest.raises(InternalError, match="miss a row"):
        epsformer.compile(epsformer.Table(rows, rows), eps=0.1)
    with pytest.raises(InternalError, match="miss their own table"):
        epsformer.compile("x", eps=0.1, method="compact", positions=True, **ONE)
    with pytest.raises(InternalError, match="the bound is"):
        epsformer.compile("x", eps=0.1, method="proof", **ONE)


def test_weights_that_the_checker_rejects_are_no_refusal(monkeypatch):
    monkeypatch.setattr(context, "offset", lambda grid, highest: -1)
    with pytest.raises(InternalError, match="checker rejects"):
        epsformer.compile("x", tokens=2, domain=(0, 1), mesh=3, method="proof")
    mesh = grid.Quantiser.mesh.fget
    monkeypatch.setattr(grid.Quantiser, "mesh", property(lambda q: replace(mesh(q), margin=2)))
    with pytest.raises(InternalError, match="checker rejects"):
        epsformer.compile("x", mesh=9, **ONE)


def test_a_circuit_verifies_beside_a_compact_compile():
    """Both use Arb, at different precisions and lengths of series."""
    model = epsformer.compile("tanh(3*x)", eps=1e-9, **ONE)
    expected, verified = epsformer.verify(model), threading.Event()

    def compile_grids():
        start = 1
        while not verified.is_set():  # each new domain needs new series
            epsformer.compile("arcsinh(x)", tokens=1, domain=(start, start + 40), mesh=2000)
            start += 40

    with ThreadPoolExecutor(1) as pool:
        beside = pool.submit(compile_grids)
        try:
            found = [epsformer.verify(model) for _ in range(6)]
        finally:
            verified.set()
        beside.result()
    assert all(certificate == expected for certificate in found)
