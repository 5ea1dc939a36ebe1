"""Where the function is least smooth along a line: a kink, a cusp, or a jump or noise to refuse.

When the spacing of points is halved, their fourth differences fall 16-fold where the function is
smooth, 2-fold across a kink, less across a cusp, and not at all across a jump.
"""

from dataclasses import dataclass

import numpy as np

from epsformer.constructions.fit.view import View
from epsformer.errors import EpsformerError
from epsformer.numeric.functions import Array

_GRADING = 1 / 8  # of a piece, cut off at an end where the function is singular
_SMOOTH = 100  # the fall in two halvings that no kink gives
_JUMP = 3  # tolerances
_FINEST = 2.0**-100  # of the variable's range


class RoughError(EpsformerError):
    """A jump or noise of about ``size``."""

    def __init__(self, message: str, size: float = 0.0) -> None:
        super().__init__(message)
        self.size = size


@dataclass(frozen=True, eq=False)
class Line:
    """The function along the variable ``axis``, through ``anchor``."""

    view: View
    axis: int
    anchor: Array

    def points(self, t: Array) -> Array:
        points = self.anchor[None].repeat(len(t), axis=0)
        points[:, self.axis] = t
        return points

    def __call__(self, t: Array) -> Array:
        return self.view(self.points(t))

    @property
    def ends(self) -> tuple[float, float]:
        lo, hi = self.view.box
        return float(lo[self.axis]), float(hi[self.axis])

    def place(self, t: float) -> str:
        return self.view.place(self.points(np.array([t]))[0])

    def jump(self, t: float, size: float, tolerance: float) -> EpsformerError:
        return self._noise(tolerance) or RoughError(
            f"the function jumps by {size:.3g} at {self.place(t)}, or is too steep there for "
            "float64. A fit is continuous: keep the domain to one side, raise eps, or use method "
            "'compact' for an L_p error",
            size,
        )

    def too_many_pieces(self, most: int, t: float, tolerance: float) -> EpsformerError:
        return self._noise(tolerance) or EpsformerError(
            f"the function has too much detail: {most} polynomials cover one variable only up to "
            f"{self.place(t)}, and {self.view.sampler.state()}. Raise eps, or shrink the domain"
        )

    def _noise(self, tolerance: float) -> RoughError | None:
        """A refusal, if the function is rough in several short stretches, at two scales alike."""
        lo, hi = self.ends
        shares = (
            np.linspace(0.07, 0.91, 7)[:, None]
            + np.multiply.outer([1e-5, 1e-6], np.arange(9))[:, None]
        )
        t = lo + (hi - lo) * shares
        differences = np.diff(self(t.ravel()).reshape(*t.shape, -1), 4, axis=2)
        sizes, finer = np.abs(differences).max(axis=(2, 3)) / 8
        typical = int(np.argsort(sizes)[-3])
        if sizes[typical] <= tolerance / 2 or sizes[typical] > 100 * np.sort(finer)[-3]:
            return None
        return RoughError(
            f"the function is noisy: its values scatter by about {sizes[typical]:.2g}, as near "
            f"{self.place(t[0, typical, 0])}. A fit needs an eps of 20 times that or more: raise "
            "eps, or compute the function more accurately",
            float(sizes[typical]),
        )


def find_edge(line: Line, start: float, stop: float, tolerance: float) -> float | None:
    """Where to cut a piece that is no polynomial; None if floats allow no shorter one."""
    width, t = stop - start, _halved(_halved(np.array([start, start / 2 + stop / 2, stop])))
    sizes: list[float] = []
    while True:
        values = line(t)
        steps = np.abs(np.diff(values, axis=0)).max(axis=1)
        least = max(4 * np.spacing(np.abs(t).max()), _FINEST * np.ptp(line.ends))
        if t[-1] - t[0] <= least:
            if steps.max() > _JUMP * tolerance:
                raise line.jump(t[steps.argmax() + 1], float(steps.max()), tolerance)
            break
        differences = np.abs(np.diff(values, 4, axis=0)).max(axis=1)
        sizes.append(float(differences.max()))
        if len(sizes) > 2 and sizes[-3] > _SMOOTH * sizes[-1]:
            if len(sizes) <= 6:  # no narrow feature: there is just too much for one piece
                return start / 2 + stop / 2
            break
        if sizes[-1] < tolerance / 1000 or min(t[-1] - start, stop - t[0]) < width / 64:
            break
        t = _halved(t[differences.argmax() :][:5])
    edge = float(t[1 + np.abs(np.diff(values, 2, axis=0)).max(axis=1).argmax()])
    if t[0] < 0 < t[-1]:  # at 0 a circuit's cut is exact, which the steepest cusps need
        edge = 0.0
    if min(edge - start, stop - edge) < width / 64:
        edge = start + _GRADING * width if edge - start < stop - edge else stop - _GRADING * width
    return edge if start < edge < stop and width > least else None


def _halved(t: Array) -> Array:
    return np.insert(t, np.arange(1, len(t)), t[:-1] / 2 + t[1:] / 2)
