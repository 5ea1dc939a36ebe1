"""Functions that cannot be traced, in a module that worker processes can import."""

import math

import numpy as np


def branching(x):
    """Equivariant, with Lipschitz constant 3 in the max norm."""
    total = float(x.sum())
    return np.array([[(v if v > 0.5 else 1 - v) + math.sin(total)] for v in x[:, 0]])


def branching_batch(x):
    return np.array([branching(sample) for sample in x])


class Unpicklable(Exception):
    def __init__(self, a, b):
        super().__init__(f"{a} {b}")


def failing(x):
    if x[0, 0] > 0.7:
        raise Unpicklable("too", "large")
    return branching(x)
