"""A fault of our own is an internal error: never a certificate, and never a refusal."""

import subprocess
import sys
from dataclasses import replace

import flint
import pytest

import epsformer
from epsformer.check.circuit import folds
from epsformer.constructions.blocks import Unit
from epsformer.constructions.circuit import passes
from epsformer.constructions.circuit.gadgets import heads, kinks, patterns, squares
from epsformer.constructions.circuit.netlist import Netlist
from epsformer.errors import InternalError
from epsformer.numeric.rational import Q
from epsformer.program.algebra import Algebra
from tests.circuit.cases import Case
from tests.stored.test_stored import FOLDER

EVERYTHING = Case("1/sqrt(x + 2) + x*mean(x) + roll(x, 1, axis=0)", 3, eps=1e-3)


def test_an_internal_error_is_no_refusal():
    assert not issubclass(InternalError, epsformer.EpsformerError)


@pytest.mark.parametrize("fault", ["changes a step", "forges a call"])
@pytest.mark.parametrize(
    "number", range(len(passes.PASSES)), ids=lambda k: passes.PASSES[k].__name__
)
def test_a_faulty_pass_gives_no_certificate(number, fault, monkeypatch):
    honest = passes.PASSES[number]

    def faulty(rewriter, style):
        honest(rewriter, style)
        program = rewriter.program
        if fault == "changes a step":
            outputs = tuple(form.shifted(Q(1, 10**9)) for form in program.outputs)
            rewriter.program = replace(program, outputs=outputs)
        else:
            rewriter.log.append([[0, "flip_power"]])

    monkeypatch.setattr(passes, "PASSES", [faulty if p is honest else p for p in passes.PASSES])
    with pytest.raises(InternalError, match="a pass"):
        Case("1/x", domain=(1, 2), eps=1e-3).compile()


def test_a_model_verifies_after_the_passes_change(monkeypatch):
    model = EVERYTHING.compile()
    kept = [run for run in passes.PASSES if run.__name__ != "powers"]
    monkeypatch.setattr(passes, "PASSES", kept)
    assert EVERYTHING.compile().data.claims["log"] != model.data.claims["log"]
    assert epsformer.verify(model).bound <= model.certificate.bound


def test_verify_imports_nothing_of_the_compiler(tmp_path):
    EVERYTHING.compile().save(path := tmp_path / "m.safetensors")
    script = "import sys, epsformer; epsformer.verify(sys.argv[1]); print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", script, path], text=True)
    assert "epsformer.program.rules" in modules and "epsformer.constructions" not in modules


@pytest.mark.parametrize("architecture", ["narrow", "wide"])
@pytest.mark.parametrize("module", [squares.Fold, heads, kinks, Netlist], ids=lambda m: m.__name__)
def test_a_division_by_zero_is_no_rounding_floor(module, architecture, monkeypatch):
    name = next(n for n in ("tightest", "mean", "copy", "feed") if hasattr(module, n))
    monkeypatch.setattr(module, name, lambda *args: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        EVERYTHING.compile(architecture=architecture)


@pytest.mark.parametrize("architecture", ["narrow", "wide"])
@pytest.mark.parametrize("part", ["read", "bias", "write"])
@pytest.mark.parametrize("formula", ["x + abs(x)", "2*x + 1", "x*x", "sin(x)", "x*mean(x)"])
def test_a_wrong_weight_is_not_charged_as_rounding(formula, part, architecture, monkeypatch):
    honest = Netlist.feed

    def feed(self, groups, *rest):
        def off(unit):
            wrong = (
                {row: 1.01 * w for row, w in getattr(unit, part).items()}
                if part != "bias"
                else unit.bias + 0.3
            )
            return Unit(**vars(unit) | {part: wrong})

        return honest(self, [list(map(off, group)) for group in groups], *rest)

    monkeypatch.setattr(Netlist, "feed", feed)
    with pytest.raises(InternalError, match=r"misses its own predicted error|checker rejects"):
        Case(formula, 2).compile(architecture=architecture)


def test_a_coarse_gadget_misses_its_prediction(monkeypatch):
    honest = squares.plan_folds
    monkeypatch.setattr(squares, "plan_folds", lambda *args: honest(*args)[:2])
    with pytest.raises(InternalError, match=r"the gadget for `x\*\*2` misses its own predicted"):
        Case("x**2").compile()


def test_a_wrong_pattern_misses_its_prediction(monkeypatch):
    monkeypatch.setattr(
        patterns, "_logarithm", lambda weight: float(weight) - 1 if weight else -float("inf")
    )
    with pytest.raises(InternalError, match="misses its own predicted error"):
        Case("(1 + arange(400).reshape(20, 20) % 7) @ x", 20).compile(architecture="wide")


def test_the_tripwire_stops_a_wrong_reciprocal_in_trusted_code(monkeypatch):
    honest = Algebra.reciprocal
    monkeypatch.setattr(Algebra, "reciprocal", lambda self, a: honest(self, a).scaled(Q(2)))
    with pytest.raises(InternalError, match=r"the model gives .* and the function"):
        Case("1/x", domain=(1, 2)).compile()


def test_a_fault_in_the_checker_is_not_blamed_on_the_file(monkeypatch):
    model = Case("x**2").compile()
    monkeypatch.setattr(folds, "add_squares", lambda *args: 1 / 0)
    with pytest.raises(InternalError, match="ZeroDivisionError"):
        epsformer.verify(model)


def test_no_file_depends_on_how_flint_prints(monkeypatch):
    model = EVERYTHING.compile()
    monkeypatch.setattr(flint.ctx, "pretty", False)
    for other in (model, *map(epsformer.load, sorted(FOLDER.glob("coverage/pro*")))):
        assert epsformer.verify(other).bound <= other.certificate.bound
