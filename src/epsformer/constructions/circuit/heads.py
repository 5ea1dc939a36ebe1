"""Gadgets that mix tokens. Each is one head, whose row holds the result less a's constant."""

import math

from epsformer.constructions.circuit.schedule import Claim, Schedule
from epsformer.program.form import Form

PICK_SHARPNESS = 128.0  # exp(-128) is below 1e-55


def mean(schedule: Schedule, a: Form) -> Claim:
    """With all scores 0, the softmax is exactly uniform."""
    return schedule.attend(Form(), 0.0, a, schedule.take())


def top(schedule: Schedule, a: Form, tolerance: float) -> Claim:
    """With scores λa, the weighted mean of a is within (n - 1)/(eλ) of its maximum."""
    sharpness = 2.0 ** math.ceil(math.log2((schedule.tokens - 1) / (2 * tolerance)))
    return schedule.attend(a, sharpness, a, schedule.take())


def pick(schedule: Schedule, a: Form, mask: Form) -> Claim:
    """With a high score where the mask is 1, every token attends to that token alone."""
    return schedule.attend(mask, PICK_SHARPNESS, a, schedule.take())
