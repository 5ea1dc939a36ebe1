"""``info`` and ``verify``."""

import json
from typing import Annotated

from typer import Option

import epsformer
from epsformer.cli.functions import load_function, split_reference
from epsformer.cli.options import ModelPath
from epsformer.cli.terminal import progress_bar, say, say_fields
from epsformer.errors import EpsformerError
from epsformer.text import clip

_STAGES_SHOWN = 60
_STAGE_NAME = 100  # characters; a wide block may hold hundreds of steps


def info(
    model: ModelPath,
    as_json: Annotated[bool, Option("--json", help="Print one JSON object.")] = False,
    program: Annotated[
        bool, Option("--program", help="Print the steps that the model computes.")
    ] = False,
) -> None:
    """Show a model's function, size, certificate and stages."""
    from epsformer.cli import summary

    if program and as_json:
        raise EpsformerError("give --program or --json, not both")
    loaded = epsformer.load(model)
    data = loaded.data
    if program:
        for line in loaded.program.split("\n"):
            say(line)
        return None
    if as_json:
        return say(json.dumps(summary.as_json(data), allow_nan=False))
    say_fields([*summary.model_fields(data), *summary.certificate_fields(data.certificate)])
    say()
    stages = [
        (
            f"{s.start}-{s.stop - 1}" if s.stop > s.start + 1 else str(s.start),
            f"{clip(s.name, _STAGE_NAME)}: {s.purpose}",
        )
        for s in data.stages[:_STAGES_SHOWN]
        if s.stop > s.start
    ]
    if len(data.stages) > _STAGES_SHOWN:
        stages.append(("...", f"{len(data.stages) - _STAGES_SHOWN:,} more; --json lists them all"))
    say_fields([("blocks", "stage"), *stages])
    say()
    say("This is the certificate as the file states it; 'epsformer verify' checks it.")


def verify(
    model: ModelPath,
    function: Annotated[
        str | None,
        Option(metavar="F", help="Check against this formula or file.py:name instead."),
    ] = None,
) -> None:
    """Derive a model's certificate anew from its weights."""
    from epsformer.cli import summary
    from epsformer.problem.reading import with_function

    loaded = epsformer.load(model)
    reference = None if function is None else split_reference(function)
    target = function if reference is None else load_function(*reference)
    data = loaded.data
    problem, is_fit = data.problem, data.problem.method == "fit"
    if target is not None and not (is_fit and callable(target)):  # a black box has no text
        problem = with_function(problem, target, data.format)
    with progress_bar("verifying"):
        derived = epsformer.verify(loaded, target)
    subject = "the stored function" if function is None else "the function given by --function"
    scope = [("checked", f"the weights, and their distance from {subject}")]
    if is_fit and function is not None:
        scope = [
            ("checked", f"the weights, and the fit against {subject}, at the fresh points"),
            ("not checked", "the function between those points; see the notes"),
        ]
    elif derived.basis != "proved":
        scope = [
            ("checked", "the weights, and the figures given what the file says of the function"),
            ("not checked", "the function itself, which is not in the file; see the notes"),
        ]
    say_fields(
        [
            *summary.problem_fields(problem, brief=False),
            *summary.network_fields(loaded.data),
            ("claimed", str(loaded.certificate)),
            ("derived", str(derived)),
            *summary.certificate_fields(derived),
            *scope,
            ("result", "verified" if derived.basis == "proved" else "verified in part"),
        ]
    )
