"""Packs a netlist's units and heads into the earliest blocks that an architecture has room in.

Time counts sublayers: block b attends at time 2b and feeds forward at time 2b + 1.
"""

from collections import defaultdict, deque
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, field

from epsformer.constructions.circuit.netlist import Feed, Look, Netlist, clearing
from epsformer.errors import EpsformerError
from epsformer.problem import Architecture
from epsformer.problem.architecture import WIDE_HEADS, WIDE_UNITS
from epsformer.problem.limits import MAX_HEAD_SIZE, MAX_UNITS

Work = Look | tuple[Feed, ...]


@dataclass
class Draft:
    """One block. Each head is a list of looks with the same scores."""

    feeds: list[Feed] = field(default_factory=list)
    units: int = 0
    heads: list[list[Look]] = field(default_factory=list)


@dataclass
class Schedule:
    """``homes`` maps a virtual row to the earlier one whose place it takes over, or to itself."""

    netlist: Netlist
    blocks: list[Draft]
    homes: dict[int, int]
    architecture: Architecture

    @property
    def depth(self) -> int:
        return len(self.blocks)

    @property
    def width(self) -> int:
        return len(set(self.homes.values()))

    @property
    def attention(self) -> int:
        return sum(bool(draft.heads) for draft in self.blocks)


def schedule(netlist: Netlist, asked: Architecture) -> Schedule:
    """A size that ``asked`` leaves out aims first at few blocks, and then at being small."""
    uses = [_Use(work) for work in netlist.work]
    most = max((use.units for use in uses), default=0)
    size = max((use.channels for use in uses), default=0)
    units, head_size = asked.units or max(WIDE_UNITS, most), asked.head_size or MAX_HEAD_SIZE
    if most > min(units, MAX_UNITS) or size > head_size:
        raise _too_small(asked, most, size)
    scratch = 2 * units + 6

    def packed(heads: int, units: int) -> _Packer:
        return _Packer(netlist, uses, (heads, head_size, units), scratch)

    best = packed(asked.heads or WIDE_HEADS, units)
    depth, heads = len(best.blocks), max(1, *(len(draft.heads) for draft in best.blocks))
    if asked.units is None:
        low = max(most, 2, sum(draft.units for draft in best.blocks) // depth) - 1
        high = max(draft.units for draft in best.blocks)
        while high - low > 1 + high // 16:
            trial = packed(heads, middle := (low + high) // 2)
            low, high, best = (
                (middle, high, best) if len(trial.blocks) > depth else (low, middle, trial)
            )
    looks = [head for draft in best.blocks for head in draft.heads]
    sizes = Architecture(
        asked.heads or heads,
        asked.head_size or max([1, *map(_channels, looks)]),
        asked.units or max(1, *(draft.units for draft in best.blocks)),
    )
    return Schedule(netlist, best.blocks, best.homes, sizes)


def _channels(looks: Sequence[Look]) -> int:
    return max(len(looks[0].scores), sum(len(look.values) for look in looks))


def _too_small(asked: Architecture, units: int, size: int) -> EpsformerError:
    needs = f"blocks of {max(units, 1):,} units and heads of size {max(size, 1):,}"
    if units > MAX_UNITS or size > MAX_HEAD_SIZE:
        return EpsformerError(
            f"this function needs {needs}; the limits are {MAX_UNITS:,} and {MAX_HEAD_SIZE:,}"
        )
    least = {"heads": 1, "head_size": size, "units": units}
    sizes = [f"{k}={max(v, getattr(asked, k))}" for k, v in least.items() if getattr(asked, k)]
    return EpsformerError(
        f"this function needs {needs}, so the architecture cannot hold it. "
        f'Architecture({", ".join(sizes)}) would, and so would "wide"'
    )


class _Use:
    """What one piece of work takes."""

    def __init__(self, work: Work) -> None:
        parts: Sequence[Look | Feed] = [work] if isinstance(work, Look) else work
        self.work = work
        self.reads = sorted({row for part in parts for row in part.reads})
        self.writes = [row for part in parts for row in part.rows]
        self.units = self.channels = 0
        self.scores: Hashable = None
        if isinstance(work, Look):
            self.channels = _channels([work])
            self.scores = tuple((*c.query.items(), c.bias, *c.key.items()) for c in work.scores)
        else:
            self.units = sum(len(feed.units) for feed in work)


class _Packer:
    """Beyond ``scratch`` reusable rows, a finished one is cleared rather than a new one added."""

    def __init__(
        self, netlist: Netlist, uses: Sequence[_Use], sizes: tuple[int, int, int], scratch: int
    ) -> None:
        self.blocks = [Draft()]
        self.homes = {row: row for row in (*range(netlist.reserved), *netlist.starts)}
        self._heads, self._head_size, self._units = sizes
        self._written: dict[int, int] = defaultdict(lambda: -1)
        self._read: dict[int, int] = defaultdict(lambda: -1)
        self._open: dict[tuple[int, Hashable], list[Look]] = {}  # the last head with these scores
        last = {row: number for number, use in enumerate(uses) for row in (*use.reads, *use.writes)}
        finished: deque[int] = deque()
        for number, use in enumerate(uses):
            rows = dict.fromkeys((*use.reads, *use.writes))
            for row in rows:
                if row in self.homes:
                    continue
                if finished and scratch <= 0 and self._units > 1:
                    self._place(_Use((clearing(old := finished.popleft()),)))
                    self.homes[row] = self.homes[old]
                else:
                    self.homes[row] = row
                    scratch -= row in netlist.reusable
            self._place(use)
            finished += (row for row in rows if last[row] == number and row in netlist.reusable)

    def _place(self, use: _Use) -> None:
        """A sublayer reads before it writes, so it may overwrite a row that it also reads."""
        reads, writes = self._places(use.reads), self._places(use.writes)
        after_writes = (self._written[row] + 1 for row in (*reads, *writes))
        time = max([0, *after_writes, *(self._read[row] for row in writes)])
        if isinstance(use.work, Look):
            block = (time + 1) // 2
            while not self._seat(block, use.work, use.scores):
                block += 1
            time = 2 * block
        else:
            block = time // 2
            while self._draft(block).units + use.units > self._units:
                block += 1
            self.blocks[block].feeds += use.work
            self.blocks[block].units += use.units
            time = 2 * block + 1
        for row in reads:
            self._read[row] = max(self._read[row], time)
        for row in writes:
            self._written[row] = time

    def _places(self, rows: Iterable[int]) -> list[int]:
        return [self.homes[row] for row in rows]

    def _seat(self, block: int, look: Look, scores: Hashable) -> bool:
        heads, head = self._draft(block).heads, self._open.get((block, scores))
        if head is not None and _channels([*head, look]) <= self._head_size:
            head.append(look)
        elif len(heads) < self._heads:
            heads.append([look])
            self._open[block, scores] = heads[-1]
        else:
            return False
        return True

    def _draft(self, block: int) -> Draft:
        while block >= len(self.blocks):
            self.blocks.append(Draft())
        return self.blocks[block]
