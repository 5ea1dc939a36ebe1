"""What the user says about a data file, where its content cannot."""

from collections.abc import Sequence
from dataclasses import dataclass

from epsformer.errors import EpsformerError, warn
from epsformer.problem.values import flag
from epsformer.text import counted, listing


@dataclass(frozen=True)
class Dialect:
    """The decimal mark, whether there is a header, and whether to drop rows that lack a value.

    ``wanted`` are the columns that the user has chosen, and ``known`` the names of a model's
    inputs. Either may show that a row of numbers is a header.
    """

    decimal: str | None = None
    header: bool | None = None
    skip_incomplete: bool = False
    wanted: Sequence[str] = ()
    known: Sequence[str] = ()

    def __post_init__(self) -> None:
        if self.decimal not in (None, ".", ","):
            raise EpsformerError(f"the decimal mark must be '.' or ',', not {self.decimal!r}")
        if self.header is not None:
            flag("header", self.header)
        flag("skip_incomplete", self.skip_incomplete)


def report_skipped(skipped: Sequence[int], left: int, noun: str) -> None:
    """Say which incomplete rows are dropped, by "line" or "row", or refuse if none is ``left``."""
    if not left:
        raise EpsformerError("every row lacks a value; choose fuller columns with --inputs")
    if skipped:
        warn(
            f"skipped {counted(len(skipped), 'incomplete row')} of {len(skipped) + left:,}: "
            f"{noun}{'s' * (len(skipped) > 1)} {listing(map(str, skipped))}"
        )
