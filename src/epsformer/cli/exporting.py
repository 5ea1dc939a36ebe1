"""``report`` and ``export``."""

from typing import Annotated, Any

from typer import Option

import epsformer
from epsformer.cli.options import (
    Decimal,
    Header,
    Inputs,
    ModelPath,
    SkipIncomplete,
    require_distinct,
)
from epsformer.cli.terminal import progress_bar, say_fields
from epsformer.errors import EpsformerError
from epsformer.files import require_writable

_FILES, _FOLDERS = ("circuit", "json", "onnx"), ("hf", "vnnlib")


def report(
    model: ModelPath,
    output: Annotated[str, Option("-o", "--output", metavar="HTML", help="The page to write.")],
    sample: Annotated[
        str | None, Option(metavar="FILE", help="Step this file's first sample through the model.")
    ] = None,
    title: Annotated[str | None, Option(metavar="TEXT", help="The page's heading.")] = None,
    inputs: Inputs = None,
    decimal: Decimal = None,
    header: Header = None,
    skip_incomplete: SkipIncomplete = False,
) -> None:
    """Write one self-contained HTML page that explains a model."""
    from epsformer.cli.summary import saved_field
    from epsformer.datafiles import read_samples
    from epsformer.datafiles.sequences import read_sequences

    require_distinct(output, model, sample)
    require_writable(output)
    loaded = epsformer.load(model)
    x: Any = None
    table = loaded.data.problem.table
    if sample is not None and loaded.vocab is not None:
        x = next(iter(read_sequences(sample, loaded.vocab).values()))
    elif sample is not None:
        x = read_samples(
            sample, loaded.lengths, loaded.features, inputs=inputs or (), decimal=decimal,
            header=header, skip_incomplete=skip_incomplete,
            known=table.input_names if table else None,
        ).values[0]  # fmt: skip
    with progress_bar("drawing"):
        loaded.report(output, x, title)
    say_fields([saved_field(output)])


def export(
    model: ModelPath,
    to: Annotated[
        str,
        Option(metavar="FORMAT", help="circuit, json or onnx (a file); hf or vnnlib (a folder)."),
    ],
    output: Annotated[str, Option("-o", "--output", metavar="PATH", help="What to write.")],
    unroll: Annotated[
        bool | None,
        Option("--unroll/--no-unroll", help="onnx: nodes for each block, or one Scan."),
    ] = None,
    instances: Annotated[
        int | None, Option(metavar="N", help="vnnlib: how many properties to write.")
    ] = None,
) -> None:
    """Write a model for another tool."""
    from epsformer.cli.summary import saved_field

    to = to.lower()
    if to not in (*_FILES, *_FOLDERS):
        python = f". In Python, epsformer.load(MODEL).to_{to}() gives that model"
        raise EpsformerError(
            f"--to must be one of {', '.join((*_FILES, *_FOLDERS))}, got {to!r}"
            + (python if to in ("torch", "lens") else "")
        )
    options: dict[str, Any] = {}
    for name, value, owner in (("unroll", unroll, "onnx"), ("instances", instances, "vnnlib")):
        if value is not None:
            if to != owner:
                raise EpsformerError(f"--{name} applies only to --to {owner}; leave it out")
            options[name] = value
    require_distinct(output, model)
    if to in _FILES:
        require_writable(output)
    loaded = epsformer.load(model)
    with progress_bar("exporting"):
        write = loaded.circuit().save if to == "circuit" else getattr(loaded, f"to_{to}")
        write(output, **options)
    say_fields([saved_field(output)])
