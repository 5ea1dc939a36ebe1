"""``demo``: compile a function of the gallery, and measure the model against it."""

import itertools
import os
import shlex
from typing import Annotated, Any

from typer import Argument, Option

import epsformer
from epsformer.cli.functions import load_function
from epsformer.cli.gallery import GALLERY, Demo, Source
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
    from epsformer.cli.measuring import measure, try_prompt

    entry = GALLERY[name]
    output = _free_name(name, ".safetensors") if output is None else output
    require_writable(output)
    say(f"{name}: {entry.about}")
    function, arguments, words = _request(entry, os.path.splitext(output)[0])
    with progress_bar("compiling") as progress:
        model = epsformer.compile(function, **arguments, progress=progress)
    with progress_bar("running"):
        error, description = measure(model, function)
    is_estimate = model.certificate.basis == "sampled"
    if not error <= (entry.eps if is_estimate else model.certificate.bound):
        raise CheckError(f"measured {description}, but the certificate says {model.certificate}")
    model.save(output)
    say()
    measured = [("measured", description)]
    if entry.example is not None:
        measured += try_prompt(model, _example(entry.example).prompt)
    say_fields([*summary.model_fields(model.data), *measured, summary.saved_field(output)])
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

    arguments = _arguments(entry)
    flags = [word for key, value in arguments.items() for word in _flag(key, value)]
    if isinstance(entry.f, str):
        return entry.f, arguments, [entry.f, *flags]
    if isinstance(entry.f, Source):
        path = _write(stem, ".py", entry.f.text)
        return load_function(path, entry.f.name), arguments, [f"{path}:{entry.f.name}", *flags]
    path = _write(stem, ".csv", text := entry.f())
    column = text.partition("\n")[0].rpartition(",")[2]
    table = read_table(path, outputs=[column], tokens=entry.tokens)
    return table, arguments, [path, "--outputs", column, *flags]


def _arguments(entry: Demo) -> dict[str, Any]:
    """Those that differ from their defaults."""
    if entry.example is not None:
        example = _example(entry.example)
        arguments = {"vocab": example.vocab, "tokens": example.tokens, "causal": example.causal}
    else:
        arguments = {
            "domain": not callable(entry.f) and entry.domain,
            "tokens": entry.tokens,
            "eps": entry.eps,
            "features": entry.features > 1 and entry.features,
            "method": entry.method != "auto" and entry.method,
            "architecture": entry.architecture,
        }
    return {key: value for key, value in arguments.items() if value}


def _flag(key: str, value: Any) -> list[str]:
    if key == "domain":
        return ["--domain", *(f"{end:g}" for end in value)]
    return [f"--{key}"] if value is True else [f"--{key}", str(value)]


def _example(name: str) -> Any:
    from epsformer.rasp import library

    return library.gallery()[name]


def _write(stem: str, suffix: str, text: str) -> str:
    path = _free_name(stem, suffix)
    with atomic(path) as draft:
        draft.write_text(text, encoding="utf-8")
    say(f"wrote {path}")
    return path


def _free_name(stem: str, suffix: str) -> str:
    """``stem.suffix`` or, if that is taken, ``stem-2.suffix`` and so on."""
    names = (f"{stem}-{n}{suffix}" if n > 1 else stem + suffix for n in itertools.count(1))
    return next(name for name in names if not os.path.lexists(name))
