"""Text files of token sequences, one a line."""

import csv
import os
from collections.abc import Sequence
from typing import Any, TextIO

from epsformer.datafiles.source import binary
from epsformer.datafiles.text import read_lines
from epsformer.datafiles.writing import as_text
from epsformer.errors import EpsformerError
from epsformer.files import PathLike, atomic, require_writable

_SEPARATORS = {".csv": ",", ".tsv": "\t"}


def read_sequences(path: PathLike, vocab: Sequence[Any]) -> dict[int, str]:
    """The text on each line that holds any, by its number."""
    with binary(path) as stream:
        texts = enumerate((sequence_text(line, vocab) for line in read_lines(stream)), 1)
        if found := {line: text for line, text in texts if text}:
            return found
        raise EpsformerError("expected one sequence of tokens a line, but found none")


def sequence_text(line: str, vocab: Sequence[Any]) -> str:
    """A typed sequence as a model reads it. Separators that are in no token are taken as such.

    >>> sequence_text(" a, b c", "abc"), sequence_text("1;20", [1, 20]), sequence_text("a b", "a b")
    ('abc', '1 20', 'a b')
    """
    texts = list(map(str, vocab))
    signs = set("".join(texts))
    line = line.translate({ord(sign): "\0" for sign in ' \t\xa0,;"' if sign not in signs})
    return ("" if max(map(len, texts)) == 1 else " ").join(filter(None, line.split("\0")))


def spelled(sequences: Sequence[Sequence[Any]], vocab: Sequence[Any]) -> list[str]:
    """A line for each sequence: with spaces, unless all values are tokens of one character.

    >>> spelled([["a", "b"]], "ab"), spelled([["a", None]], "ab"), spelled([[1, 2]], [1, 2])
    (['ab'], ['a None'], ['1 2'])
    """
    letters = set(vocab) if all(isinstance(t, str) and len(t) == 1 for t in vocab) else set()
    gap = "" if all(letters.issuperset(values) for values in sequences) else " "
    return [gap.join(map(str, values)) for values in sequences]


def require_text_output(path: PathLike) -> None:
    """Refuse a path that `write_sequences` could not write to."""
    require_writable(path)
    if os.path.splitext(path)[1].lower() in (".npy", ".npz"):
        raise EpsformerError(f"cannot write {path}: for sequences, end it in .txt, .csv or .tsv")


def write_sequences(
    path: PathLike, sequences: Sequence[Sequence[Any]], vocab: Sequence[Any]
) -> None:
    """Save a line for each sequence. In a .csv or .tsv file each value has a cell."""
    separator = _SEPARATORS.get(os.path.splitext(path)[1].lower())
    encoding = "utf-8" if not separator or str(vocab).isascii() else "utf-8-sig"  # as Excel needs
    with atomic(path) as draft, draft.open("w", encoding=encoding, newline="") as text:
        if separator is None:
            text.writelines(line + "\n" for line in spelled(sequences, vocab))
        else:
            _write_cells(text, sequences, separator)


def _write_cells(stream: TextIO, sequences: Sequence[Sequence[Any]], separator: str) -> None:
    def cell(value: Any) -> Any:
        return as_text(value) if isinstance(value, str) and not value.isalnum() else value

    writer = csv.writer(
        stream, delimiter=separator, lineterminator="\n", quoting=csv.QUOTE_NONNUMERIC
    )
    writer.writerows(map(cell, values) for values in sequences)
