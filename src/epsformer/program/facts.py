"""Limits that affine forms are known to keep, looked up by their direction."""

from collections.abc import Callable

from epsformer.numeric.rational import Q
from epsformer.program.form import Form
from epsformer.program.steps import UNLIMITED, Limits


class Facts:
    """``normalise`` gives a form's scale and its unit form, and ``signature`` a key for that."""

    def __init__(
        self, normalise: Callable[[Form], tuple[Q, Form]], signature: Callable[[Form], str]
    ) -> None:
        self._normalise, self._signature = normalise, signature
        self._limits: dict[str, Limits] = {}

    def __bool__(self) -> bool:
        return bool(self._limits)

    def note(self, form: Form) -> None:
        """``form`` is at least 0."""
        if not form.terms:
            return
        scale, unit = self._normalise(form)
        key, limit = self._signature(unit.linear), -unit.constant
        lo, hi = self._limits.get(key, UNLIMITED)
        if scale > 0:
            self._limits[key] = (limit if lo is None else max(lo, limit), hi)
        else:
            self._limits[key] = (lo, limit if hi is None else min(hi, limit))

    def limits(self, form: Form) -> Limits:
        if not form.terms or not self._limits:
            return UNLIMITED
        scale, unit = self._normalise(form)
        ends = self._limits.get(self._signature(unit.linear), UNLIMITED)
        lo, hi = (None if end is None else scale * end + form.constant for end in ends)
        return (lo, hi) if scale > 0 else (hi, lo)
