"""From the words of a command to the arguments of `epsformer.compile`."""

import os
import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from epsformer.cli.arguments import domain_ends
from epsformer.errors import EpsformerError
from epsformer.formula.evaluate import evaluate
from epsformer.formula.parsing.parse import parse
from epsformer.problem import Architecture
from epsformer.text import quote

_DATA_SUFFIX = re.compile(r"\.(csv|tsv|tab|txt|dat|np[yz]|xlsx?|ods|parquet|pkl|gz|zip)$", re.I)
_NUMBER = re.compile(r"-?(0|[1-9][0-9]{0,17})(\.[0-9]+)?")


def is_data_file(f: str) -> bool:
    """Whether F names a table. A file called ``x`` does not hide the formula ``x``."""
    is_named = f == "-" or bool(_DATA_SUFFIX.search(f))
    return is_named or (os.path.exists(f) and not re.search(r"\bx\b", f))


def read_domain(flags: Sequence[str], features: int | None) -> dict[str, Any]:
    """``domain`` and ``features``, from one ``--domain`` for all features or one for each."""
    if not flags:
        return {"domain": None, "features": features}
    lo, hi = zip(*(map(_end, domain_ends(flag)) for flag in flags), strict=True)
    if len(flags) == 1:
        return {"domain": (lo[0], hi[0]), "features": features}
    if features not in (None, len(flags)):
        raise EpsformerError(
            f"--domain is given {len(flags)} times, but --features is {features}; give it once "
            "for all features, or once for each"
        )
    return {"domain": (list(lo), list(hi)), "features": len(flags)}


def read_tokens(word: str | None) -> int | range | None:
    """A number, or a range that includes both its ends.

    >>> read_tokens("8"), read_tokens("1..64")
    (8, range(1, 65))
    """
    if word is None:
        return None
    try:
        ends = [int(end) for end in word.split("..", 1)]
    except ValueError:
        raise EpsformerError(
            f"--tokens takes a whole number, or a range such as 1..64, got {quote(word)}"
        ) from None
    if ends[0] > ends[-1]:
        raise EpsformerError(f"--tokens {word} is reversed: the shortest length comes first")
    return ends[0] if ends[0] == ends[-1] else range(ends[0], ends[1] + 1)


def read_architecture(name: str | None, *sizes: int | None) -> str | Architecture | None:
    """A name, or the heads, head size and units, of which the compiler chooses those left out."""
    if name not in (None, "narrow", "wide"):
        raise EpsformerError(f"--architecture must be narrow or wide, got {quote(str(name))}")
    if all(size is None for size in sizes):
        return name
    if name == "narrow":
        raise EpsformerError(
            "--architecture narrow fixes all sizes: leave it out, or leave out --heads, "
            "--head-size and --units"
        )
    return Architecture(*sizes)


def read_vocab(words: Sequence[str]) -> list[Any] | None:
    """Numbers if all words are, and otherwise text. A single word stands for its characters.

    >>> read_vocab(["1", "2.5"]), read_vocab(["1", "+"]), read_vocab(["01"])
    ([1, 2.5], ['1', '+'], ['0', '1'])
    """
    if len(words) < 2:
        return list(words[0]) if words else None
    if all(_NUMBER.fullmatch(word) for word in words):
        return [float(word) if "." in word else int(word) for word in words]
    return list(words)


def read_norm(word: str | None) -> str | float | None:
    """A number as a float; any other word is for `epsformer.compile` to judge."""
    try:
        return None if word is None else float(word)
    except ValueError:
        return word


def _end(word: str) -> float:
    """A number, or a constant formula such as ``-pi``."""
    try:
        return float(word.replace("\u2212", "-"))
    except ValueError:
        pass
    refusal = EpsformerError(f"--domain takes numbers, such as -1e-3 or 2*pi, got {word!r}")
    if re.search(r"\bx\b|,", word):
        raise refusal
    try:
        with np.errstate(all="ignore"):
            return float(evaluate(parse(word, 1, 1), np.zeros((1, 1, 1))).item())
    except (EpsformerError, ValueError):
        raise refusal from None
