"""Fits a curve by G = c_0 + q(c_1 + q(c_2 + ... + q c_m)), where q = 1 - y².

y and each c_i are piecewise linear in the argument t, so one set of ReLUs makes them all. Pieces
of two kinds alternate. On a *span*, y runs from one of ±1 to the other, and G is any polynomial of
degree 2m + 1. On a *chord*, y rests, so q = 0 and G = c_0, while the other c_i move to their next
values. The products need little accuracy, since c_0 is already close to the curve.

Nothing here is rigorous. The checker bounds the error of whatever is built.
"""

from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.typing import NDArray

from epsformer.constructions.circuit.gadgets.sampling import Sampler

Floats = NDArray[np.float64]

_NEAR_ENDS = 1 - 2.0 ** -np.arange(9, 40, 3)
_PROBES = np.sort(np.concatenate([np.cos(np.linspace(0, np.pi, 41)), _NEAR_ENDS, -_NEAR_ENDS]))
_HALVINGS = 2.0 ** -np.arange(32)
_NEARBY = 1.06 ** np.arange(4, -4, -1)
_LONG = 96  # knots, after which a piece is first tried about as wide as the last of its kind
_STRETCHES = np.linspace(2, 1, 17)[1:]


@dataclass(frozen=True, eq=False)
class Fit:
    knots: Floats  # (K,), ascending
    coefficients: Floats  # (m + 1, K): each c_i at the knots
    y: Floats  # (K,), or with ``signs`` one row for each
    steepest: float  # the largest |G'|
    signs: tuple[int, ...] = ()  # if any, G is c_0 + Σ sign · y² instead


def _basis(levels: int, s: Floats) -> Floats:
    """(points, 2m + 2): q^i (1 - s)/2 and q^i (1 + s)/2, whose weights are c_i at the two ends."""
    ends = ((1 - s) / 2, (1 + s) / 2)
    return np.stack([(1 - s * s) ** i * end for i in range(levels + 1) for end in ends], 1)


@cache
def _interpolation(levels: int) -> tuple[Floats, Floats, Floats]:
    """Nodes in [-1, 1], and the maps from values there to coefficients and to G at the probes."""
    nodes = -np.cos(np.linspace(0, np.pi, 2 * levels + 2))
    solve = np.linalg.inv(_basis(levels, nodes)).astype(float)
    return nodes, solve, _basis(levels, _PROBES) @ solve


def _values(curve: Sampler, start: float, stops: Floats, s: Floats) -> Floats:
    """(stops, points): the curve at the points s of each piece."""
    t = start * (1 - s) / 2 + stops[:, None] * (1 + s) / 2
    return curve.evaluate(np.clip(t, start, stops[:, None]))


def _reach(
    curve: Sampler, start: float, end: float, levels: int, tolerance: float, guess: float
) -> float:
    """The end of nearly the longest piece from ``start`` that keeps the tolerance.

    The probes could miss a narrow bump, but the landmarks do not. ``guess`` is a width or 0.
    """
    nodes, solve, _ = _interpolation(levels)
    while True:
        stop = _probed_reach(curve, start, end, levels, tolerance, guess)
        if not len(t := curve.between(start, stop)):
            return stop
        weights = solve @ _values(curve, start, np.array([stop]), nodes)[0]
        fitted = _basis(levels, ((t - start) - (stop - t)) / (stop - start)) @ weights
        if not (missed := np.abs(fitted - curve.evaluate(t)) > 1.1 * tolerance).any():
            return stop
        end = float(t[missed.argmax()])


def _probed_reach(
    curve: Sampler, start: float, end: float, levels: int, tolerance: float, guess: float
) -> float:
    nodes, _, predict = _interpolation(levels)

    def first_good(stops: Floats) -> float | None:
        at_nodes, wanted = (_values(curve, start, stops, s) for s in (nodes, _PROBES))
        good = np.abs(at_nodes @ predict.T - wanted).max(axis=1) <= tolerance
        good |= stops == np.nextafter(start, end)  # floats allow no shorter piece
        return float(stops[good.argmax()]) if good.any() else None

    def after(widths: Floats) -> Floats:
        stops = np.clip(start + widths, np.nextafter(start, end), end)
        return np.where(widths >= end - start, end, stops)

    if guess and (stop := first_good(stops := after(guess * _NEARBY))) not in (None, stops[0]):
        return stop or 0.0
    widths = (end - start) * _HALVINGS
    while (stop := first_good(after(widths))) is None:
        widths = widths * _HALVINGS[-1]
    if stop == end:
        return stop
    stops = after((stop - start) * _STRETCHES)
    kinks = curve.between(stop, stops[0])
    return first_good(np.sort(np.append(stops, kinks[:: 1 + len(kinks) // 128]))[::-1]) or stop


def fit(curve: Sampler, levels: int, tolerance: float, limit: int) -> Fit | None:
    """A fit with m = ``levels``, or None if it takes more than ``limit`` knots.

    A chord bridges each gap of the support.
    """
    nodes, solve, predict = _interpolation(levels)
    knots: list[float] = []
    y: list[float] = []
    steepest, widths = 0.0, [0.0, 0.0]  # of the last chord and the last span
    placed: dict[int, Floats] = {}  # knot -> c_0 to c_m, at the ends of spans
    with np.errstate(all="ignore"):
        for start, end in curve.ends:
            y.append(y[-1] if knots else -1.0)
            knots.append(start)
            while start < end:
                if len(knots) > limit:
                    return None
                guesses = widths if len(knots) > _LONG else [0.0, 0.0]
                stop = _reach(curve, start, end, 0, tolerance, guesses[0])
                widths[0] = stop - start
                spanning = levels > 0 and stop < end and len(knots) - 1 not in placed
                if spanning:
                    stop = _reach(curve, start, end, levels, tolerance, guesses[1])
                    widths[1] = stop - start
                    values = _values(curve, start, np.array([stop]), nodes)[0]
                    ends = (solve @ values).reshape(-1, 2)
                    placed[len(knots) - 1], placed[len(knots)] = ends.T
                    slopes = np.diff(predict @ (values - values[0])) / np.diff(_PROBES)
                    steepest = max(steepest, np.abs(slopes).max() * 2 / (stop - start))
                y.append(-y[-1] if spanning else y[-1])
                knots.append(start := stop)
        t = np.array(knots)
        coefficients = np.zeros((levels + 1 if placed else 1, len(t)))
        coefficients[0] = curve.evaluate(t)
        for i in range(1, len(coefficients)):
            coefficients[i] = np.interp(t, t[list(placed)], [c[i] for c in placed.values()])
        chords = np.abs(np.diff(coefficients[0]) / np.diff(t))
    return Fit(t, coefficients, np.array(y), float(chords.max(initial=steepest)))
