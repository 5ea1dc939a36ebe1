"""Named models to report on, each compiled once, and a reader of the page that they give."""

import functools
import json
import math
import re
from dataclasses import replace
from unittest import mock

import numpy as np

import epsformer
from epsformer.formula.parsing.parse import parse
from epsformer.model.data import RowLabel, Stage
from epsformer.model.weights import Weights, shapes
from epsformer.report import live, render

HOSTILE = "</script><img src=x onerror=\"document.title='hit'\"><!-- $\\frac{$ {{ 7*7 }} &amp; '"
_RANDOM = np.random.default_rng(0)
_PAIRS = np.array([[1.0, 1], [1, 2], [2, 1], [12, 8]])[..., None]


def _branching(x):
    return x * 2 if x.sum() > 5 else x * x.sum()


def _opaque(x):
    return math.exp(math.sin(3 * x.item()))


CASES = {
    "circuit": ("c = x - mean(x); c/sqrt(mean(c*c) + 0.1)", dict(tokens=8, eps=1e-6)),
    "circuit, where": ("1/sum(x*x)", dict(tokens=2, eps=1e-3, where="sum(x*x) >= 0.25")),
    "float32": ("x*x[0]", dict(tokens=3, features=2, eps=1e-3, dtype="float32")),
    "attention": (
        "softmax(x @ x.T, axis=1) @ x",
        dict(tokens=12, features=2, eps=1e-6, architecture="wide"),
    ),
    "causal": (
        "tanh(cumsum(x, axis=0))",
        dict(tokens=range(2, 13, 2), eps=1e-4, architecture="wide", causal=True),
    ),
    "many tokens": ("x - max(x)", dict(tokens=200, eps=1e-3)),
    "far from 0": ("x - mean(x)", dict(tokens=4, eps=1e-6, domain=(1000, 1000.01))),
    "proof": ("x*sum(x)", dict(tokens=2, mesh=6, method="proof", domain=(0, 1))),
    "proof, long codes": ("x*sum(x)", dict(tokens=8, mesh=9, method="proof", domain=(0, 1))),
    "proof, positions": ("x*x[0] - x[1]", dict(tokens=2, mesh=3, method="proof")),
    "proof, one token": ("x*x", dict(tokens=1, features=2, mesh=3, method="proof")),
    "zero": ("0*x", dict(tokens=2, eps=0.1, method="proof")),
    "compact, where": ("x + 2", dict(tokens=2, mesh=9, where="sum(x*x) <= 1", norm=3)),
    "null set": ("x + 1", dict(tokens=2, mesh=2, domain=(1, 1))),
    "tiny scale": ("x*1e-150", dict(tokens=1, mesh=4, domain=(1e-7, 3e-7))),
    "sampled": (_branching, dict(tokens=2, mesh=6)),
    "assumed": (_branching, dict(tokens=2, mesh=6, lipschitz=4, positions=False)),
    "fit": (_opaque, dict(tokens=1, eps=1e-5, method="fit", architecture="wide")),
    "table": (epsformer.Table(_RANDOM.random((9, 3, 2)), _RANDOM.random((9, 3, 4))), None),
    "named table": (epsformer.Table(_PAIRS, [5, 6, 7, 8], "t", ["a", "b"], ["score"]), None),
    "unordered table": (epsformer.Table(_PAIRS[:2], _PAIRS[:2] * 3), dict(positions=False)),
}


@functools.cache
def model(name):
    f, arguments = CASES[name]
    if isinstance(f, epsformer.Table):
        return epsformer.compile(f, eps=1e-6, **(arguments or {}))
    return epsformer.compile(f, **{"domain": (-1, 1), **arguments})


@functools.cache
def whole_page(name):
    return render(model(name).data)


@functools.cache
def page(name):
    return without_plots(model(name).data)


def without_plots(data, sample=None, title=None):
    """Plots take most of the time."""
    with mock.patch("epsformer.report.page.measure", return_value=(None, None)):
        return render(data, sample, title)


def recorded(data, sample=None):
    """The page as it would be if the model were too large to run in it."""
    with mock.patch.object(live, "MAX_WORK", 0):
        return without_plots(data, sample)


def stored(html, part):
    return json.loads(re.search(f'id="{part}" type="application/json">(.*?)</script>', html)[1])


@functools.cache
def random_model(causal):
    """Dense weights with 3 heads of size 4 and 7 units, for every length up to 12."""
    data, random = model("circuit").data, np.random.default_rng(1)
    sizes = shapes(12, 6, 4, 3, channels=12, units=7)
    arrays = {name: random.normal(0, 0.4, shape) for name, shape in sizes.items()}
    weights = Weights(**{**arrays, "attn_block": np.array([0, 1, 3])}, heads=3, causal=causal)
    graphs = [parse(f"tril(ones(({n}, {n}))) @ x", n, 2) for n in range(1, 13)]
    problem = replace(
        data.problem,
        **dict(tokens=12, features=2, outputs=2, lo=-np.ones((12, 2)), hi=np.ones((12, 2))),
        **dict(graph=graphs[-1], shorter=range(1, 12), shorter_graphs=graphs[:-1], causal=causal),
    )
    stages = (Stage("first", 0, 2, ""), Stage("second", 2, 4, ""))
    return replace(data, problem=problem, weights=weights, stages=stages, labels=())


def with_text(data, text):
    """``data`` with ``text`` in every place that a file can put one."""
    problem = replace(data.problem, formula=text, name=text, where=text)
    certificate = replace(
        data.certificate, terms={text: 1.0}, region=text, notes=(text,), arithmetic=text
    )
    return replace(
        data,
        problem=problem,
        certificate=certificate,
        stages=tuple(Stage(text, stage.start, stage.stop, text) for stage in data.stages),
        labels=(RowLabel(0, 0, text),),
    )
