"""A data file as the inputs of a model."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from epsformer.datafiles.arrays import Archive, complete_rows
from epsformer.datafiles.columns import data_columns, narrow, without_words
from epsformer.datafiles.dialect import Dialect
from epsformer.datafiles.names import Names, choose
from epsformer.datafiles.numbers import any_value
from epsformer.datafiles.sheet import Sheet
from epsformer.datafiles.source import opened
from epsformer.errors import EpsformerError, warn
from epsformer.files import PathLike
from epsformer.problem.text import lengths_text
from epsformer.text import listing, quote

Array = NDArray[np.float64]


@dataclass(frozen=True, eq=False)
class Samples:
    """``values`` (batch, n, d); from a text file, each one's line, and whether it had a header."""

    values: Array
    lines: Sequence[int] | None = None
    header: bool = False

    def place(self, index: int) -> str:
        """Where the file has the sample with that index."""
        return f"line {self.lines[index]}" if self.lines else f"sample {index}"


def read_samples(
    path: PathLike,
    tokens: int | range,
    features: int,
    *,
    inputs: Sequence[str] = (),
    known: Sequence[str] | None = None,
    decimal: str | None = None,
    header: bool | None = None,
    skip_incomplete: bool = False,
) -> Samples:
    """Read one sample a row, token by token. All have one length, which is among ``tokens``.

    ``inputs`` chooses the columns, or an NPZ file's array. Failing that, a header is searched for
    the ``known`` names of the model's inputs; failing that, columns are taken in order. The other
    options are those of `read_table`.
    """
    lengths = tokens if isinstance(tokens, range) else range(tokens, tokens + 1)
    with opened(path, Dialect(decimal, header, skip_incomplete, inputs, known or ())) as source:
        if isinstance(source, Sheet):
            columns = _columns(source, lengths, features, inputs, known)
            sheet = source.complete_in(columns)
            values = sheet.numbers(columns).reshape(len(sheet.lines), -1, features)
            return Samples(values, sheet.lines, bool(sheet.names))
        if isinstance(source, Archive):
            source = source.pick("inputs", inputs)
        elif inputs and source.ndim > 0:
            source = source[..., choose(inputs, None, source.shape[-1])]
        values = _as_batch(source, lengths, features)
        return Samples(values[complete_rows(values)] if skip_incomplete else values)


def _as_batch(array: Array, lengths: range, d: int) -> Array:
    shape, shown = array.shape, lengths_text(lengths)
    fitting = [
        n
        for n in lengths
        if shape[1:] in ((n, d), (n * d,))
        or shape in ((n, d), (n * d,))
        or (n * d == 1 and len(shape) < 2)
    ]
    if len(fitting) > 1:
        raise EpsformerError(
            f"an array of shape {shape} could have {fitting[0]} or {fitting[1]} tokens a sample; "
            f"save it as (samples, tokens, {d})"
        )
    if not fitting:
        flat = lengths[0] * d if len(lengths) == 1 else f"tokens × {d}"
        raise EpsformerError(
            f"expected shape (samples, {shown}, {d}), (samples, {flat}) or ({shown}, {d}), "
            f"found {shape}"
        )
    return array.reshape(-1, fitting[0], d)


def _columns(
    sheet: Sheet, lengths: range, features: int, inputs: Sequence[str], known: Sequence[str] | None
) -> list[int]:
    def fits(columns: list[int]) -> bool:
        return len(columns) % features == 0 and len(columns) // features in lengths

    if inputs:
        columns = sheet.choose(inputs)
    elif known and sheet.names and (named := _by_name(sheet.names, known)):
        return named
    else:
        columns = data_columns(sheet)
        if (len(lengths) > 1 or not fits(columns)) and fits(kept := without_words(sheet, columns)):
            columns = narrow(sheet, columns, kept, "it holds no numbers")
        if known and sheet.names and fits(columns):
            warn(
                f"the header has none of the model's input names ({listing(map(quote, known))}), "
                "so the columns are taken in order"
            )
        elif sheet.names and fits(columns):
            _warn_if_shuffled([sheet.names[column] for column in columns])
    if not fits(columns):
        raise _wrong_width(sheet, columns, lengths, features)
    return columns


def _warn_if_shuffled(names: list[str]) -> None:
    """Names that differ only in their numbers, as x2 and x1 do, say what order is meant."""
    indices = [list(map(int, re.findall("[0-9]{1,9}", name))) for name in names]
    stems = {re.sub("[0-9]+", "", name) for name in names}
    if len(stems) == 1 and not any_value(names) and indices != sorted(indices):
        warn(
            f"the columns are taken in the order {listing(map(quote, names))}, token by token; "
            "--inputs chooses the order"
        )


def _by_name(names: Sequence[str], known: Sequence[str]) -> list[int] | None:
    """The columns with the ``known`` names, or None if the header has none of them."""
    if tuple(names[: len(known)]) == tuple(known):  # which holds even if a name repeats
        return list(range(len(known)))
    index = Names(names)
    found: dict[int, str] = {}
    missing = []
    for name in known:
        at = index.find(name)
        if at is None or at in found:
            missing.append(name)
        else:
            found[at] = name
    if found and missing:
        raise EpsformerError(
            f"the model's input {listing(map(quote, missing))} is not among the columns, "
            f"{listing(map(quote, names))}; add it, or choose all {len(known)} with --inputs"
        )
    return list(found) or None


def _wrong_width(sheet: Sheet, columns: list[int], lengths: range, features: int) -> EpsformerError:
    count = lengths[-1] * features
    expected = f"{count} values" if len(lengths) == 1 else "a value for each feature of each token"
    advice = "put one sample on each row, token by token"
    if len(columns) > count:
        advice = "choose the input columns with --inputs"
    if sheet.separator == "," and len(columns) == 2 * count:
        advice += ", or pass --decimal , if the commas are decimal marks"
    which = f" ({listing(map(sheet.label, columns))})" if sheet.names else ""
    return EpsformerError(
        f"line {sheet.lines[0]}: expected {expected} (tokens × features = "
        f"{lengths_text(lengths)} × {features}), found {len(columns)}{which}; {advice}"
    )
