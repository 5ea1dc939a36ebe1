"""A data file as a `Table`."""

import os
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from epsformer.datafiles.arrays import Archive, complete_rows
from epsformer.datafiles.columns import data_columns, narrow, warn_of_coded_dates, without_words
from epsformer.datafiles.dialect import Dialect
from epsformer.datafiles.names import choose, offer
from epsformer.datafiles.numbers import any_value
from epsformer.datafiles.sheet import Sheet
from epsformer.datafiles.source import opened
from epsformer.errors import EpsformerError
from epsformer.files import PathLike
from epsformer.problem.table import Table
from epsformer.text import listing, quote

Array = NDArray[np.float64]


class _FileTable(Table):
    """A table whose messages name the columns of its file, and its "line"s or "row"s."""

    lines: Sequence[int]
    noun: str

    def describe_rows(self, *rows: int) -> str:
        places = " and ".join(str(self.lines[row]) for row in rows)
        return f"{self.noun}{'s' * (len(rows) > 1)} {places}"

    def describe_output(self, row: int, token: int, column: int) -> str:
        names, at = self.output_names, token * self.outputs.shape[2] + column
        name = quote(names[at % len(names)]) if names else f"output {column} of token {token}"
        return f"{name} on {self.describe_rows(row)}"


def read_table(
    path: PathLike,
    *,
    outputs: Sequence[str] = (),
    inputs: Sequence[str] = (),
    tokens: int | None = None,
    features: int | None = None,
    decimal: str | None = None,
    header: bool | None = None,
    skip_incomplete: bool = False,
) -> Table:
    """Read one sample a row, token by token. ``outputs`` and ``inputs`` name columns or arrays.

    By default the inputs are all other columns, and they are the features of a single token.
    Output columns are shared out among the tokens if they divide evenly, else given to all.
    ``header`` says whether a first row with numbers in it names the columns. ``skip_incomplete``
    drops the rows that lack a value, with a warning. The path "-" is standard input.
    """
    lines, x_names, y_names = None, None, None
    with opened(path, Dialect(decimal, header, skip_incomplete, [*inputs, *outputs])) as source:
        if isinstance(source, Archive):
            x, y = source.pick("inputs", inputs), source.pick("outputs", outputs)
        elif isinstance(source, Sheet):
            x_at, y_at = _sheet_columns(source, inputs, outputs)
            source = source.complete_in([*x_at, *y_at])
            x, y = np.hsplit(source.numbers([*x_at, *y_at]), [len(x_at)])
            lines = source.lines
            if source.names is not None:
                x_names, y_names = ([source.names[c] for c in at] for at in (x_at, y_at))
        else:
            x, y = _array_columns(source, inputs, outputs)
        x = _as_samples(x, tokens, features, x_names)
        if y.ndim == 2:
            y = y.reshape(len(y), x.shape[1] if y.shape[1] % x.shape[1] == 0 else 1, -1)
        if lines is None and skip_incomplete and y.shape[:1] == x.shape[:1]:
            rows = complete_rows(x, y)
            x, y, lines = x[rows], y[rows], rows.tolist()
        if lines is None:
            return Table(x, y, os.path.basename(path))
        table = _FileTable(x, y, os.path.basename(path), x_names, y_names)
        table.lines, table.noun = lines, "line" if isinstance(source, Sheet) else "row"
        return table


def _chosen(
    inputs: Sequence[str],
    outputs: Sequence[str],
    names: Sequence[str] | None,
    width: int,
    numbered: bool = False,
) -> tuple[list[int], list[int]]:
    if not outputs:
        raise EpsformerError(f"choose the output columns with --outputs; {offer(names, width)}")
    x_at, y_at = (choose(side, names, width, numbered) for side in (inputs, outputs))
    if shared := set(x_at) & set(y_at):
        name = quote(names[min(shared)]) if names else min(shared) + 1
        raise EpsformerError(f"column {name} is chosen twice, as an input and as an output")
    return x_at, y_at


def _sheet_columns(
    sheet: Sheet, inputs: Sequence[str], outputs: Sequence[str]
) -> tuple[list[int], list[int]]:
    x_at, y_at = _chosen(inputs, outputs, sheet.names, len(sheet.columns), sheet.numbered)
    if not x_at:
        rest = data_columns(sheet, set(y_at))
        x_at = narrow(sheet, rest, without_words(sheet, rest) or rest, "it holds no numbers")
        warn_of_coded_dates(sheet, x_at)
    if not x_at:
        raise EpsformerError("every column is an output; at least one must be an input")
    for column in (*y_at, *x_at):
        if not any_value(sheet.columns[column]):
            first = sheet.columns[column][0]
            fix = "" if column in y_at else ", or choose the input columns with --inputs"
            raise EpsformerError(
                f"column {sheet.label(column)} holds no numbers (line {sheet.lines[0]} has "
                f"{quote(first) if first else 'an empty cell'}); put numbers in it{fix}"
            )
    return x_at, y_at


def _array_columns(
    array: Array, inputs: Sequence[str], outputs: Sequence[str]
) -> tuple[Array, Array]:
    if array.ndim != 2:
        raise EpsformerError(
            f"expected an array (rows, columns), found shape {array.shape}; for other shapes use "
            "numpy.savez(file, inputs=..., outputs=...)"
        )
    x_at, y_at = _chosen(inputs, outputs, None, array.shape[1])
    return array[:, x_at] if x_at else np.delete(array, y_at, axis=1), array[:, y_at]


def _as_samples(
    x: Array, tokens: int | None, features: int | None, names: Sequence[str] | None
) -> Array:
    """(rows, ...) -> (rows, n, d)."""
    if x.ndim == 0 or x.size == 0:
        raise EpsformerError(f"expected rows of inputs, found shape {x.shape}")
    count = x[0].size
    if tokens is None and features is None and x.ndim >= 3:
        return x
    n = tokens if tokens is not None else count // max(1, features or count)
    d = features if features is not None else count // max(1, n)
    if n < 1 or n * d != count or (x.ndim >= 3 and x.shape[1:] != (n, d)):
        asked = {"--tokens": tokens, "--features": features}
        flags = " and ".join(f"{flag} {size}" for flag, size in asked.items() if size is not None)
        found = f"shape {x.shape[1:]}" if x.ndim >= 3 else f"{count} input values"
        which = f" ({listing(map(quote, names))})" if names else ""
        raise EpsformerError(
            f"each row has {found}{which}, which does not fit {flags}; a row must be tokens × "
            "features values"
        )
    return x.reshape(len(x), n, d)
