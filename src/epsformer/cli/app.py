"""The commands, and the names and order in which ``--help`` lists them."""

from typing import Annotated

import typer

import epsformer
from epsformer.cli.arguments import AsTyped
from epsformer.cli.building import build
from epsformer.cli.demo import demo
from epsformer.cli.exporting import export, report
from epsformer.cli.inspecting import info, verify
from epsformer.cli.running import run
from epsformer.cli.sequences import generate
from epsformer.cli.terminal import say

app = typer.Typer(add_completion=False, context_settings={"help_option_names": ["-h", "--help"]})


def _show_version(wanted: bool) -> None:
    if wanted:
        say(f"epsformer {epsformer.__version__}")
        raise typer.Exit


@app.callback()
def _overview(
    version: Annotated[
        bool,
        typer.Option(
            "--version", metavar="", callback=_show_version, is_eager=True, help="Show the version."
        ),
    ] = False,
) -> None:
    """Compile a function to Transformer weights, with a certificate of the error.

    Start with 'epsformer demo'. Exit status: 0 done, 1 a check failed, 2 bad input or a refusal,
    3 a bug in epsformer.
    """


app.command("compile", cls=AsTyped, help="Build a model of a function, table or program.")(build)
app.command("plan", cls=AsTyped, help="Say how large compile's model would be.")(build)
for _command in (info, run, generate, verify, report, export, demo):
    app.command(cls=AsTyped)(_command)
