"""Functions that cannot be traced, in a module that worker processes can import."""

import math
import time
from contextlib import suppress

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


class Licensed:
    """A smooth function, which beyond 0.7 fails as often as ``folder`` has files "denial*".

    Each finished call takes ``seconds``, and adds a byte to the file "calls".
    """

    def __init__(self, folder, seconds=0.0):
        self.folder, self.seconds = folder, seconds

    def __call__(self, x):
        total = float(x.sum())
        if x[0, 0] > 0.7:
            for denial in self.folder.glob("denial*"):
                with suppress(FileNotFoundError):  # another thread took it
                    denial.unlink()
                    raise OSError("no licence")
        time.sleep(self.seconds)
        with open(self.folder / "calls", "ab") as calls:
            calls.write(b".")
        return np.full_like(x, math.sin(total))

    def deny(self, times):
        for number in range(times):
            (self.folder / f"denial{number}").touch()

    @property
    def calls(self):
        return (self.folder / "calls").stat().st_size
