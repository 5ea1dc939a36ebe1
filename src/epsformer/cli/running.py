"""``run``."""

import sys
import time
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

import epsformer
from epsformer.cli.options import (
    Decimal,
    Header,
    Inputs,
    ModelPath,
    SkipIncomplete,
    refuse_flags,
    require_distinct,
)
from epsformer.cli.sequences import run_sequences
from epsformer.cli.terminal import progress_bar, say_fields
from epsformer.progress import Progress

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from epsformer.datafiles import Samples

_PIECE_SECONDS = 0.25  # pieces grow until they take this long, so Ctrl-C and the bar stay live


def run(
    model: ModelPath,
    source: Annotated[
        str, Argument(metavar="IN", help="A CSV, NPY or NPZ file: one sample, or sequence, a row.")
    ],
    output: Annotated[
        str | None,
        Option(
            "-o", "--output", metavar="OUT", help="A .csv, .tsv, .npy or .npz file. Default: print."
        ),
    ] = None,
    inputs: Inputs = None,
    decimal: Decimal = None,
    header: Header = None,
    skip_incomplete: SkipIncomplete = False,
) -> None:
    """Run a model on the samples in a file."""
    from epsformer import datafiles
    from epsformer.cli.summary import saved_field

    output = None if output in ("-", "/dev/stdout") else output
    if output is not None:
        require_distinct(output, model, source)
    loaded = epsformer.load(model)
    if loaded.vocab is not None:
        refuse_flags(
            "to a model of numbers",
            inputs=inputs,
            decimal=decimal,
            header=header,
            skip_incomplete=skip_incomplete,
        )
        return run_sequences(loaded, source, output)
    if output is not None:
        datafiles.require_output(output)
    table = loaded.data.problem.table
    with progress_bar("reading") as progress:
        samples = datafiles.read_samples(
            source, loaded.lengths, loaded.features, inputs=inputs or (), decimal=decimal,
            header=header, skip_incomplete=skip_incomplete,
            known=table.input_names if table else None,
        )  # fmt: skip
        y = _in_pieces(loaded, samples, progress)
    names = table.output_names if table else None
    heading = datafiles.output_header(y.shape[1], loaded.outputs, names) if samples.header else None
    if output is None:
        return datafiles.write_rows(sys.stdout, y, heading)
    with progress_bar("saving"):
        datafiles.write_samples(output, y, heading)
    lines = f", from lines {samples.lines[0]} to {samples.lines[-1]}" if samples.lines else ""
    certificate = ("certificate", str(loaded.certificate))
    say_fields([("samples", f"{len(y):,}{lines}"), certificate, saved_field(output)])


def _in_pieces(model: "epsformer.Model", samples: "Samples", progress: Progress) -> "NDArray[Any]":
    """The model's outputs. A message about a sample names its line."""
    import numpy as np

    from epsformer.api.inputs import InputCheck
    from epsformer.api.running import Runner

    x, _ = InputCheck(model.data.problem, samples.place).accept(samples.values)
    y = np.empty((*x.shape[:2], model.outputs), model.weights.pos.dtype)
    runner, done, step = Runner(model.data), 0, 1
    while done < len(x):
        progress("running", done, len(x))
        started = time.perf_counter()
        y[done : done + step] = runner(x[done : done + step], "auto")
        done += step
        if time.perf_counter() - started < _PIECE_SECONDS:
            step *= 2
    return y
