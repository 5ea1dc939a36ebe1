"""``demo``: compile a function of the gallery, and measure the model against it."""

import itertools
import os
import shlex
from typing import Annotated, Any

from typer import Argument, Option

import epsformer
from epsformer.cli.gallery import GALLERY, Demo
from epsformer.cli.terminal import progress_bar, say, say_fields
from epsformer.errors import CheckError, EpsformerError
from epsformer.files import atomic, require_writable


def demo(
    name: Annotated[str, Argument(metavar="NAME", help="A name from --list.")] = "standardise",
    output: Annotated[
        str | None,
        Option(
            "-o", "--output", metavar="MODEL", help="Default: NAME.safetensors, or a free name."
        ),
    ] = None,
    list_names: Annotated[bool, Option("--list", help="List the gallery.")] = False,
) -> None:
    """Compile a function from the gallery, run it and save it."""
    if list_names:
        return say_fields((key, entry.about) for key, entry in GALLERY.items())
    if name not in GALLERY:
        raise EpsformerError(f"there is no demo {name!r}; choose from {', '.join(GALLERY)}")
    from epsformer.cli import summary
    from epsformer.cli.measuring import measure

    entry = GALLERY[name]
    output = _free_name(name, ".safetensors") if output is None else output
    require_writable(output)
    say(f"{name}: {entry.about}")
    function, arguments, words = _request(entry, os.path.splitext(output)[0])
    with progress_bar("compiling") as progress:
        model = epsformer.compile(function, **arguments, progress=progress)
    with progress_bar("running"):
        error, description = measure(model)
    if not error <= model.certificate.bound:
        raise CheckError(f"measured {description}, but the certificate says {model.certificate}")
    model.save(output)
    say()
    measured = ("measured", description)
    say_fields([*summary.model_fields(model.data), measured, summary.saved_field(output)])
    say()
    say("The same model from the command line, and what to try next:")
    path = output if not output.startswith("-") else os.path.join(".", output)
    say("  " + shlex.join(["epsformer", "compile", *words, "-o", path]))
    say("  " + shlex.join(["epsformer", "verify", path]))
    say("  " + shlex.join(["epsformer", "report", path, "-o", _free_name(name, ".html")]))
    say("  epsformer demo --list")


def _request(entry: Demo, stem: str) -> tuple[Any, dict[str, Any], list[str]]:
    """The function, compile's arguments, and the words that ask for the same on a command line."""
    from epsformer.datafiles import read_table

    arguments: dict[str, Any] = {"tokens": entry.tokens, "eps": entry.eps}
    if entry.features > 1:
        arguments["features"] = entry.features
    if entry.method != "auto":
        arguments["method"] = entry.method
    flags = [word for key, value in arguments.items() for word in (f"--{key}", str(value))]
    if isinstance(entry.f, str):
        domain = ["--domain", *(f"{end:g}" for end in entry.domain)]
        return entry.f, arguments | {"domain": entry.domain}, [entry.f, *domain, *flags]
    text, path = entry.f(), _free_name(stem, ".csv")
    with atomic(path) as draft:
        draft.write_text(text, encoding="utf-8")
    say(f"wrote {path}")
    column = text.partition("\n")[0].rpartition(",")[2]
    table = read_table(path, outputs=[column], tokens=entry.tokens)
    return table, arguments, [path, "--outputs", column, *flags]


def _free_name(stem: str, suffix: str) -> str:
    """``stem.suffix`` or, if that is taken, ``stem-2.suffix`` and so on."""
    names = (f"{stem}-{n}{suffix}" if n > 1 else stem + suffix for n in itertools.count(1))
    return next(name for name in names if not os.path.lexists(name))
