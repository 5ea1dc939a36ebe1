"""Fits a curve by G = c + s₊² - s₋², where all three are piecewise linear on the same knots.

On each piece a zigzag s has the slope ±sqrt(|f''|/2), turning so as to stay small; convex and
concave pieces get a zigzag each. Then f ∓ s² is straight to third order, and c is its chord.
"""

import numpy as np

from epsformer.constructions.circuit.gadgets.fitting import Fit, Floats
from epsformer.constructions.circuit.gadgets.sampling import Sampler

_NEAR_ENDS = 1 - 2.0 ** -np.arange(7, 32, 6)
_PROBES = np.concatenate([[-1, 0, 1], np.linspace(-1, 1, 14)[1:-1], _NEAR_ENDS, -_NEAR_ENDS])
_EVEN_ROUNDS, _ROUNDS = 8, 80


def _crowding(curve: Sampler, t: Floats, tolerance: float, bulge: float) -> Floats:
    """For each piece, about how many it should be."""
    a, b = t[:-1, None], t[1:, None]
    values = curve.evaluate(np.clip(a * (1 - _PROBES) / 2 + b * (1 + _PROBES) / 2, a, b))
    chord = values[:, :1] * (1 - _PROBES) / 2 + values[:, 2:3] * (1 + _PROBES) / 2
    sag = (chord - values)[:, 1:2]
    error = np.abs(chord - sag * (1 - _PROBES**2) - values).max(axis=1)
    needed = np.maximum(np.cbrt(error / tolerance), np.sqrt(np.abs(sag[:, 0]) / bulge))
    return np.where(np.nextafter(t[:-1], np.inf) < t[1:], needed, np.minimum(needed, 1))


def _knots(
    curve: Sampler, ends: tuple[float, float], goals: tuple[float, float], limit: int
) -> Floats | None:
    """Evened out at first, and then only split."""
    t = np.unique([*np.linspace(*ends, 65), *curve.between(*ends)])
    for turn in range(_ROUNDS if len(t) > 1 else 0):
        needed = _crowding(curve, t, *goals)
        if not needed.sum() <= limit * (1 if turn > 2 else 64):
            return None
        if turn > 1 and needed.max() <= 1:
            return t
        if turn < _EVEN_ROUNDS:
            shares = np.append(0, np.cumsum(1.04 * needed + 1e-9))
            marks = np.linspace(0, shares[-1], int(np.ceil(min(shares[-1], 2 * limit))) + 1)
        else:
            shares = np.append(0, np.cumsum(np.ceil(np.clip(needed, 1, 16))))
            marks = np.arange(shares[-1] + 1)
        t = np.unique([*ends, *np.clip(np.interp(marks, shares, t), *ends)])
    return t if len(t) == 1 else None


@np.errstate(all="ignore")
def fit(curve: Sampler, tolerance: float, bulge: float, limit: int) -> Fit | None:
    """None if it takes over ``limit`` knots. No piece is more than ``bulge`` from its chord."""
    parts: list[Floats] = []
    steps: list[float] = []  # each step is a piece's ±(change of s)
    for ends in curve.ends:
        if (t := _knots(curve, ends, (tolerance, bulge), limit)) is None:
            return None
        values = curve.evaluate(t)
        sag = values[:-1] / 2 + values[1:] / 2 - curve.evaluate(t[:-1] / 2 + t[1:] / 2)
        sag = np.where(np.abs(sag) > tolerance / 64, sag, 0)
        steps += [0.0] * bool(parts) + (2 * np.sign(sag) * np.sqrt(np.abs(sag))).tolist()
        parts.append(t)
    t = np.concatenate(parts)
    values = curve.evaluate(t)
    signs = tuple(sign for sign in (1, -1) if any(sign * step > 0 for step in steps))
    zigzags = [_zigzag([max(sign * step, 0) for step in steps]) for sign in signs]
    chords = values - sum(sign * s * s for sign, s in zip(signs, zigzags, strict=True))
    slopes = (np.abs(np.diff(values)) + np.square(steps)) / np.diff(t)
    found = Fit(t, chords[None], np.array(zigzags), float(slopes.max(initial=0)), signs)
    return found if len(t) <= limit else None


def _zigzag(steps: list[float]) -> Floats:
    """It keeps its direction for as long as it stays within the largest step."""
    s, direction, most = [0.0], 1, 0.75 * max(steps)
    for step in steps:
        if abs(s[-1] + direction * step) > most:
            direction = -1 if s[-1] > 0 else 1
        s.append(s[-1] + direction * step)
    return np.array(s)
