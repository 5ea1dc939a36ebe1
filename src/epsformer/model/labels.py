"""Names for rows while blocks are at work on them."""

from collections.abc import Iterable

import numpy as np

from epsformer.model.data import RowLabel
from epsformer.model.weights import Weights


def with_interim(
    labels: Iterable[RowLabel], weights: Weights, features: int
) -> tuple[RowLabel, ...]:
    """``labels``, each of which names a finished value, and a name for each stretch between two.

    A row stops holding a value at the first block that writes to it, and holds the next after the
    last. The weights tell which blocks those are, and which rows start with a position.
    """
    writes = weights.w_2.any(axis=2) | (weights.b_2 != 0)
    writes[weights.attn_block] |= weights.w_o.any(axis=1)
    names = [{0: f"x[:, {row}]" if row < features else "0"} for row in range(weights.width)]
    found = [
        RowLabel(row, 0, f"x[:, {row}] + position" if row < features else "position")
        for row in np.flatnonzero(weights.pos.any(axis=0)).tolist()
    ]
    found += labels
    for label in found:
        names[label.row][label.after] = label.name
    for row, given in enumerate(names):
        written = np.flatnonzero(writes[:, row]) + 1  # as counts of blocks that have run
        starts = sorted(given)
        for start, stop in zip(starts, [*starts[1:], weights.depth + 1], strict=True):
            between = written[slice(*np.searchsorted(written, [start, stop], side="right"))]
            if not len(between):
                continue
            first, last, old, new = int(between[0]), int(between[-1]), given[start], given.get(stop)
            if new is None:
                found.append(RowLabel(row, first, f"{old}, changed since"))
                continue
            if first < last:
                doing = f"clearing {old}" if new == "0" else f"on the way to {new}"
                found.append(RowLabel(row, first, "scratch" if old == new == "0" else doing))
            if last < stop:
                found.append(RowLabel(row, last, new))
    return tuple(found)
