"""Every float that a mean can be."""

import math
from collections.abc import Sequence

import numpy as np

from epsformer.program.tokens import limits
from epsformer.program.tokens.values import Value, number, numbers


def means(
    name: str, values: Sequence[Value], defaults: Sequence[Value], most: int
) -> tuple[Value, ...]:
    """The means of up to ``most`` of the numbers in ``values``, summed from the left, ascending.

    Where no two can be selected, a value keeps its type.

    >>> means("m", [False, True], [], 3)
    (0.0, 0.3333333333333333, 0.5, 0.6666666666666666, 1.0)
    """
    if most <= 1:
        kept = {number(v): v for v in (*defaults, *values) if not math.isnan(number(v))}
        return tuple(kept[key] for key in sorted(kept)) or (0.0,)
    terms, given = (np.unique(x[~np.isnan(x)]) for x in map(numbers, (values, defaults)))
    sums, found, work = np.zeros(1), given, 0
    for count in range(1, most + 1):
        work += len(sums) * len(terms)
        limits.check_size(name, "sums to try", work, 8 * limits.MAX_CALLS)
        sums = np.unique(sums[:, None] + terms)
        found = np.union1d(found, sums / count)
        limits.check_size(name, "values", len(found), limits.MAX_VALUES)
    return tuple(found.tolist()) or (0.0,)
