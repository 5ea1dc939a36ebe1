"""The page: gathers its parts and fills the template. All text from a model is escaped."""

import base64
import hashlib
import html
from importlib.resources import files

import numpy as np
from jinja2 import Environment, StrictUndefined
from numpy.typing import ArrayLike

from epsformer.model.certificate import format_bound
from epsformer.model.data import ModelData
from epsformer.problem.text import function_text
from epsformer.report import steps, words
from epsformer.report.figures import plots
from epsformer.report.measure import measure
from epsformer.report.target import choose_sample, target
from epsformer.report.walk import walk
from epsformer.text import clip, counted

MAX_FORMULA = 4000
MAX_TITLE = 200


def render(data: ModelData, sample: ArrayLike | None = None, title: str | None = None) -> str:
    """A whole HTML page about the model, which steps ``sample`` (n, d) through it."""
    problem, certificate = data.problem, data.certificate
    with np.errstate(all="ignore"):
        x = choose_sample(problem, sample)
        figures = plots(data, *measure(data, x))
        stream = steps.record(data, x)
        moves = walk(data, x, steps.output(stream))
        expected = target(problem, x[None])[0, : steps.MAX_TOKENS, : steps.MAX_ROWS]
    known = np.isfinite(expected).all()
    stream["expected"] = [list(map(words.number, row)) for row in expected.T.tolist() if known]
    script = _asset("page.js")
    environment = Environment(
        autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.policies["json.dumps_kwargs"] = {"ensure_ascii": False, "separators": (",", ":")}
    page = environment.from_string(_asset("page.html")).render(
        title=clip(str(title or problem.name or "A compiled Transformer"), MAX_TITLE),
        function=clip(function_text(problem), MAX_FORMULA),
        facts=words.facts(data),
        certificate=certificate,
        figure=format_bound(certificate.bound),
        promise=words.promise(certificate),
        notes=words.notes(certificate),
        budget=words.budget(certificate),
        plots=figures,
        depth=counted(data.weights.depth, "block"),
        stages=counted(len(data.stages), "stage"),
        stream=stream,
        moves=moves,
        positions=problem.positions,
        style=_asset("page.css"),
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )
    return page.encode(errors="replace").decode()  # a file's name may hold a lone surrogate


def notebook_html(data: ModelData) -> str:
    """The page in a sandboxed frame, so that it and the notebook cannot restyle each other."""
    return (
        '<iframe title="epsformer report" sandbox="allow-scripts" '
        'style="width:100%;height:760px;border:1px solid #dde1e8;border-radius:8px" '
        f'srcdoc="{html.escape(render(data))}"></iframe>'
    )


def _asset(name: str) -> str:
    return files("epsformer.report").joinpath("assets", name).read_text(encoding="utf-8")
