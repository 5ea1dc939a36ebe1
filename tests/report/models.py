"""Named models to report on, each compiled once, and a reader of the page that they give."""

import functools
import json
import re
from dataclasses import replace

import numpy as np

import epsformer
from epsformer.model.data import RowLabel, Stage
from epsformer.report import render

HOSTILE = "</script><img src=x onerror=\"document.title='hit'\"><!-- $\\frac{$ {{ 7*7 }} &amp; '"
_RANDOM = np.random.default_rng(0)


def _branching(x):
    return x * 2 if x.sum() > 5 else x * x.sum()


CASES = {
    "circuit": ("c = x - mean(x); c/sqrt(mean(c*c) + 0.1)", dict(tokens=8, eps=1e-6)),
    "circuit, where": ("1/sum(x*x)", dict(tokens=2, eps=1e-3, where="sum(x*x) >= 0.25")),
    "float32": ("x*x[0]", dict(tokens=3, features=2, eps=1e-3, dtype="float32")),
    "many tokens": ("x - max(x)", dict(tokens=1000, eps=1e-3)),
    "proof": ("x*sum(x)", dict(tokens=2, mesh=5, method="proof")),
    "proof, positions": ("x*x[0] - x[1]", dict(tokens=2, mesh=3, method="proof")),
    "proof, one token": ("x*x", dict(tokens=1, features=2, mesh=3, method="proof")),
    "zero": ("0*x", dict(tokens=2, eps=0.1, method="proof")),
    "compact, where": ("x + 2", dict(tokens=2, mesh=9, where="sum(x*x) <= 1", norm=3)),
    "null set": ("x + 1", dict(tokens=2, mesh=2, domain=(1, 1))),
    "tiny scale": ("x*1e-150", dict(tokens=1, mesh=4, domain=(1e-7, 3e-7))),
    "sampled": (_branching, dict(tokens=2, mesh=6)),
    "assumed": (_branching, dict(tokens=2, mesh=6, lipschitz=4, positions=False)),
    "table": (epsformer.Table(_RANDOM.random((9, 3, 2)), _RANDOM.random((9, 3, 4))), None),
}


@functools.cache
def model(name):
    f, arguments = CASES[name]
    if arguments is None:
        return epsformer.compile(f, eps=1e-6)
    return epsformer.compile(f, **{"domain": (-1, 1), **arguments})


@functools.cache
def page(name):
    return render(model(name).data)


def stream_of(html):
    return json.loads(re.search(r'id="data" type="application/json">(.*?)</script>', html)[1])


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
