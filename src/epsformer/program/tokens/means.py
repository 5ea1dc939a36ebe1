"""Every float that a mean can be."""

from collections.abc import Sequence

import numpy as np

from epsformer.program.tokens import limits
from epsformer.program.tokens.values import Value, numbers


def means(
    name: str, values: Sequence[Value], defaults: Sequence[Value], most: int
) -> tuple[Value, ...]:
    """The means of up to ``most`` of the numbers in ``values``, summed from the left, ascending.

    >>> means("m", [False, True], [], 3)
    (0.0, 0.3333333333333333, 0.5, 0.6666666666666666, 1.0)
    """
    terms, given = (np.unique(x[~np.isnan(x)]) for x in map(numbers, (values, defaults)))
    sums, found, work = np.zeros(1), given, 0
    for count in range(1, max(most, 1) + 1):
        work += len(sums) * len(terms)
        limits.check_size(name, "sums to try", work, 8 * limits.MAX_CALLS)
        sums = np.unique(sums[:, None] + terms)
        found = np.union1d(found, sums / count)
        limits.check_size(name, "values", len(found), limits.MAX_VALUES)
    return tuple(found.tolist()) or (0.0,)
