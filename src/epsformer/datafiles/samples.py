"""A data file as the inputs of a model."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from epsformer.datafiles.arrays import Archive
from epsformer.datafiles.columns import Names, choose, data_columns, narrow, without_words
from epsformer.datafiles.sheet import Sheet
from epsformer.datafiles.source import opened
from epsformer.errors import EpsformerError, warn
from epsformer.files import PathLike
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
    tokens: int,
    features: int,
    *,
    inputs: Sequence[str] = (),
    known: Sequence[str] | None = None,
    decimal: str | None = None,
) -> Samples:
    """Read one sample a row, token by token.

    ``inputs`` chooses the columns, or an NPZ file's array. Failing that, a header is searched for
    the ``known`` names of the model's inputs; failing that, columns are taken in order.
    """
    with opened(path, decimal) as source:
        if isinstance(source, Sheet):
            values = source.numbers(_columns(source, tokens, features, inputs, known))
            return Samples(values.reshape(-1, tokens, features), source.lines, bool(source.names))
        if isinstance(source, Archive):
            source = source.pick("inputs", inputs)
        elif inputs and source.ndim > 0:
            source = source[..., choose(inputs, None, source.shape[-1])]
        n, d, shape = tokens, features, source.shape
        if shape[1:] in ((n, d), (n * d,)) or shape in ((n, d), (n * d,)):
            return Samples(source.reshape(-1, n, d))
        if n * d == 1 and len(shape) < 2:
            return Samples(source.reshape(-1, 1, 1))
        raise EpsformerError(
            f"expected shape (samples, {n}, {d}), (samples, {n * d}) or ({n}, {d}), found {shape}"
        )


def _columns(
    sheet: Sheet, tokens: int, features: int, inputs: Sequence[str], known: Sequence[str] | None
) -> list[int]:
    count = tokens * features
    if inputs:
        columns = choose(inputs, sheet.names, len(sheet.columns))
    elif known and sheet.names and (named := _by_name(sheet.names, known)):
        return named
    else:
        columns = data_columns(sheet)
        if len(columns) > count and len(kept := without_words(sheet, columns)) == count:
            columns = narrow(sheet, columns, kept, "it holds no numbers")
        if known and sheet.names and len(columns) == count:
            warn(
                f"the header has none of the model's input names ({listing(map(quote, known))}), "
                "so the columns are taken in order"
            )
        elif sheet.names and len(columns) == count:
            _warn_if_shuffled([sheet.names[column] for column in columns])
    if len(columns) != count:
        raise _wrong_width(sheet, columns, tokens, features)
    return columns


def _warn_if_shuffled(names: list[str]) -> None:
    """Names that differ only in their numbers, as x2 and x1 do, say what order is meant."""
    indices = [list(map(int, re.findall("[0-9]{1,9}", name))) for name in names]
    if len({re.sub("[0-9]+", "", name) for name in names}) == 1 and indices != sorted(indices):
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


def _wrong_width(sheet: Sheet, columns: list[int], tokens: int, features: int) -> EpsformerError:
    count = tokens * features
    advice = "put one sample on each row, token by token"
    if len(columns) > count:
        advice = "choose the input columns with --inputs"
    if sheet.separator == "," and len(columns) == 2 * count:
        advice += ", or pass --decimal , if the commas are decimal marks"
    which = f" ({listing(map(sheet.label, columns))})" if sheet.names else ""
    return EpsformerError(
        f"line {sheet.lines[0]}: expected {count} values (tokens × features = {tokens} × "
        f"{features}), found {len(columns)}{which}; {advice}"
    )
