"""What the gadgets need done, in order, on virtual rows. No block or real row is chosen here."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from numpy.typing import ArrayLike

from epsformer.constructions.blocks import Unit, Vector

Task = tuple[str, str]
"""A stage's name and purpose."""

Claim = dict[str, Any]
"""JSON values, in which a `Row`, a `Feed` and a `Look` stand for the places that they will get."""


class Row(int):
    """A virtual row. In a claim it becomes its real row."""

    __slots__ = ()


@dataclass(frozen=True)
class Channel:
    """Adds (query·z + bias)(key·z_i) to a head's scores."""

    query: Vector
    bias: float
    key: Vector


@dataclass(eq=False)
class Feed:
    """Units in one block, its only writers of ``rows``, which maps each to its label afterwards.

    In a claim it becomes [block, the slots of the first group, those of the second, ...].
    """

    groups: Sequence[Sequence[Unit]]
    rows: Mapping[int, str]
    bias: Mapping[int, float]
    task: Task

    @property
    def units(self) -> list[Unit]:
        return [unit for group in self.groups for unit in group]

    @property
    def reads(self) -> set[int]:
        return {row for unit in self.units for row in unit.read}


@dataclass(eq=False)
class Look:
    """A head, with the vectors that read and write each value. Equal scores may share one head.

    In a claim it becomes [block, head, the channel of its first value]. Scores start at channel 0.
    """

    scores: Sequence[Channel]
    values: Sequence[tuple[Vector, Vector]]
    rows: Mapping[int, str]
    task: Task

    @property
    def reads(self) -> set[int]:
        vectors = [v for c in self.scores for v in (c.query, c.key)] + [v for v, _ in self.values]
        return {row for vector in vectors for row in vector}


@dataclass
class Netlist:
    """Rows 0 to ``reserved`` - 1 are the stream's first rows. Any other starts at 0, unless given.

    Each entry of ``work`` is one head, or feeds that must share a block.
    """

    tokens: int
    reserved: int
    task: Task = ("", "")  # of whatever is added next
    work: list[Look | tuple[Feed, ...]] = field(default_factory=list)
    starts: dict[int, tuple[ArrayLike, str]] = field(default_factory=dict)
    reusable: set[int] = field(default_factory=set)
    count: int = 0  # of rows beyond the reserved ones

    def row(self, *, reusable: bool = True) -> Row:
        """A row that holds 0. After its last use, a ``reusable`` one may be cleared for another."""
        row = Row(self.reserved + self.count)
        self.count += 1
        if reusable:
            self.reusable.add(row)
        return row

    def given(self, values: ArrayLike, label: str, *, reusable: bool = False) -> Row:
        """A row with contents from the start. The positional encoding adds ``values`` to it."""
        self.starts[row := self.row(reusable=reusable)] = values, label
        return row

    def feed(
        self,
        groups: Sequence[Sequence[Unit]],
        rows: Mapping[int, str],
        bias: Mapping[int, float] | None = None,
    ) -> Feed:
        self.work.append((feed := Feed(groups, rows, bias or {}, self.task),))
        return feed

    def look(
        self,
        scores: Iterable[Channel],
        values: Iterable[tuple[Vector, Vector]],
        rows: Mapping[int, str],
    ) -> Look:
        self.work.append(look := Look(tuple(scores), tuple(values), rows, self.task))
        return look


def clearing(row: int) -> Feed:
    """z - relu(z) + relu(-z) is 0 in any arithmetic."""
    return Feed([[Unit({row: sign}, 0, {row: -sign}) for sign in (1, -1)]], {row: "0"}, {}, CLEAR)


CLEAR: Task = ("clear", "Set used rows back to 0, so that they can be used again.")
