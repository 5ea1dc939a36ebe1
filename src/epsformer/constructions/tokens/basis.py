"""A few columns from which all the wanted features of a step can be read."""

import numpy as np

from epsformer.constructions.tokens.codes import Array, power_above
from epsformer.program.tokens.values import classes


class Basis:
    """``columns`` are within [-1, 1], and with a constant they span all of ``wanted``.

    They are the wanted features without repeats, or an indicator of each class of values that
    those tell apart, where that takes no more rows.
    """

    def __init__(self, wanted: Array) -> None:
        varied = wanted[:, np.ptp(wanted, axis=0) > 0]
        self._places: dict[bytes, int] = {}
        for place, key in enumerate(_shapes(varied)):
            self._places.setdefault(key, place)
        kept = varied[:, list(self._places.values())]
        self._places = {key: place for place, key in enumerate(self._places)}
        labels, self._examples = classes(kept)
        self.separates = len(self._examples) == len(wanted)
        self._one_hot = kept.shape[1] >= len(self._examples)
        if self._one_hot:
            kept = np.eye(len(self._examples))[labels]
        low, high = kept.min(axis=0), kept.max(axis=0)
        kept = kept - np.clip(0, low, high)
        self.columns = kept / [power_above(x) for x in np.abs(kept).max(axis=0).tolist()]

    def express(self, feature: Array) -> tuple[float, list[tuple[float, int]]]:
        """A constant, and the factor of each column."""
        if feature.min() == feature.max():
            return float(feature[0]), []
        if self._one_hot:
            factors = feature[self._examples]
            places = np.flatnonzero(factors)
            return 0.0, list(zip(factors[places].tolist(), places.tolist(), strict=True))
        place = self._places[_shapes(feature[:, None])[0]]
        column = self.columns[:, place]
        low, high = column.argmin(), column.argmax()
        factor = float((feature[high] - feature[low]) / (column[high] - column[low]))
        constant = float(feature[low] - factor * column[low])
        return constant * (abs(constant) > 1e-14 * abs(factor)), [(factor, place)]


def _shapes(columns: Array) -> list[bytes]:
    """Equal for columns that differ by a factor and a constant."""
    moved = (columns - columns[0]).T
    moved /= np.abs(moved).max(axis=1, keepdims=True)
    signs = np.sign(moved[np.arange(len(moved)), (np.abs(moved) > 1e-3).argmax(axis=1)])
    return [row.tobytes() for row in np.round(moved * signs[:, None], 14) + 0.0]
