"""The page: gathers its parts and fills the templates. All text from a model is escaped."""

import base64
import hashlib
import html
from importlib.resources import files
from typing import Any

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined

from epsformer.model.data import ModelData
from epsformer.problem.text import function_text
from epsformer.report import grid, live, words
from epsformer.report.figures import plots
from epsformer.report.measure import measure
from epsformer.report.outline import outline
from epsformer.report.recording import record
from epsformer.report.script import Array, to_text
from epsformer.report.target import choose_sample
from epsformer.report.tokens import choose_sequence
from epsformer.report.variables import in_outline, mechanism
from epsformer.text import clip, counted

MAX_BYTES = 4_950_000
MAX_FORMULA = 4000
MAX_LISTING = 20_000
MAX_TITLE = 200

_STYLES = ("page", "tables", "run", "proof", "stepper", "mechanism")
_SCRIPTS = (  # each may use those before it as it loads
    *("helpers", "format", "arithmetic", "network", "special", "graph", "truth", "mesh", "verdict"),
    *("runs", "numbers", "table", "result", "patterns", "stream", "stepper", "plane"),
    *("readings", "proof", "variables", "program", "tokens", "diagram", "mechanism", "main"),
)


def render(data: ModelData, sample: Any = None, title: str | None = None) -> str:
    """A whole HTML page about the model, which opens on ``sample``: (n, d), or some tokens."""
    problem, program = data.problem, data.problem.token_program
    x: Array
    with np.errstate(all="ignore"):
        if program is None:
            mesh = grid.mesh_of(data)
            x = choose_sample(problem, sample, mesh.size if mesh else 0)
            figures = plots(data, *measure(data, x))
        else:
            x, figures = choose_sequence(program, sample), []
        variables, circuit = mechanism(data)
        page = outline(data, x) | {"variables": in_outline(variables), "circuit": circuit}
        parts = {
            "title": clip(str(title or problem.name or "A compiled Transformer"), MAX_TITLE),
            "function": clip(function_text(problem), MAX_FORMULA),
            "listing": program and clip(program.listing(), MAX_LISTING),
            "facts": words.facts(data),
            "certificate": words.certificate(data),
            "plots": figures,
            "mesh": grid.in_words(data),
            "stairs": grid.stairs(data, np.asarray(x, np.float64)),
            "depth": counted(data.weights.depth, "block"),
            "stages": counted(len(data.stages), "stage"),
            "blocks": words.blocks(data),
        }
        try:
            room = MAX_BYTES - len(_fill(parts, page, None, None).encode())
            return _fill(parts, page, live.model(data, page, variables, room), None)
        except live.TooLarge as reason:
            return _fill(parts, page, record(data, x, page, variables), str(reason))


def notebook_html(data: ModelData) -> str:
    """The page in a sandboxed frame, so that it and the notebook cannot restyle each other."""
    return (
        '<iframe title="epsformer report" sandbox="allow-scripts" '
        'style="width:100%;height:760px;border:1px solid #dde1e8;border-radius:8px" '
        f'srcdoc="{html.escape(render(data))}"></iframe>'
    )


def _fill(parts: dict[str, Any], page: dict[str, Any], model: Any, fixed: str | None) -> str:
    """``fixed`` is the reason why ``model`` is a recording."""
    script = '"use strict";\n' + "\n".join(_asset("script", f"{name}.js") for name in _SCRIPTS)
    environment = Environment(
        loader=PackageLoader("epsformer.report", "assets/templates"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.policies["json.dumps_function"] = to_text
    environment.policies["json.dumps_kwargs"] = {}
    text = environment.get_template("page.html").render(
        **parts,
        page={**page, "isLive": fixed is None},
        model=model,
        fixed=fixed,
        style="\n".join(_asset("style", f"{name}.css") for name in _STYLES),
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )
    return text.encode(errors="replace").decode()  # a file's name may hold a lone surrogate


def _asset(folder: str, name: str) -> str:
    return files("epsformer.report").joinpath("assets", folder, name).read_text(encoding="utf-8")
