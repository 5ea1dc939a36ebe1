"""Arguments and options that several commands share, and the check of their paths."""

import os
from typing import Annotated

from typer import Argument, Option

from epsformer.errors import EpsformerError

ModelPath = Annotated[str, Argument(metavar="MODEL", help="A model's .safetensors file.")]
Inputs = Annotated[
    list[str] | None,
    Option(
        metavar="COLUMN ...",
        help="The input columns, by name or by number from 1; or an NPZ file's array.",
        rich_help_panel="Data files",
    ),
]
Decimal = Annotated[
    str | None,
    Option(
        metavar=".|,",
        help="The decimal mark, for a file in which 1.234 could be read either way.",
        rich_help_panel="Data files",
    ),
]
Header = Annotated[
    bool | None,
    Option(
        "--header/--no-header",
        help="Whether a first row with numbers in it, such as years, names the columns.",
        rich_help_panel="Data files",
    ),
]
SkipIncomplete = Annotated[
    bool,
    Option("--skip-incomplete", help="Drop rows that lack a value.", rich_help_panel="Data files"),
]


def refuse_flags(when: str, **flags: object) -> None:
    """Refuse any of ``flags`` that was given, as it applies only ``when``."""
    for name, value in flags.items():
        if value or (name == "header" and value is False):
            flag = "no-" * (value is False) + name.replace("_", "-")
            raise EpsformerError(f"--{flag} applies only {when}; leave it out")


def require_distinct(output: str, *sources: str | None) -> None:
    """Refuse an ``output`` that is one of the files it is made from, under any name.

    A source "-" is standard input.
    """
    if not output:
        raise EpsformerError("the output's name is empty")
    for source in filter(None, sources):
        try:
            same = os.path.samestat(os.stat(output), os.stat(0 if source == "-" else source))
        except OSError:
            same = os.path.realpath(output) == os.path.realpath(source)
        if same:
            raise EpsformerError(
                f"writing {output} would overwrite {source}, which this command reads; "
                "choose another name"
            )
