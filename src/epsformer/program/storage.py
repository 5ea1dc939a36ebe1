"""A program as JSON. The spelling is part of the file format, and depends on no library's."""

import hashlib
import json
from typing import Any

from epsformer.numeric.rational import ONE, ZERO, Q
from epsformer.program.form import Form
from epsformer.program.steps import Program

LONGEST = 256  # characters of a formula's constant in a file; a longer one is kept as its digest


def to_json(program: Program, *, whole: bool = False) -> dict[str, Any]:
    """The steps that the outputs need. Unless ``whole``, long constants give way to digests."""

    def kept(value: Any) -> Any:
        plain = spelled(value)
        return plain if whole or len(json.dumps(plain)) <= LONGEST else {"sha256": digest(plain)}

    def form(a: Form) -> list[Any]:
        return [kept(a.constant), *([v, kept(c)] for v, c in a.terms.items())]

    steps = [
        {"op": step.op, "args": list(map(form, step.args))}
        | ({} if step.detail is None else {"detail": kept(step.detail)})
        for step in program.steps[: program.live]
    ]
    return {"steps": steps, "outputs": list(map(form, program.outputs))}


def spelled(value: Any) -> Any:
    """A step's detail or a coefficient as plain JSON. A rational is p or p/q, in hexadecimal.

    >>> spelled((Q(-1, 10), Q(16), 3))
    ['-1/a', '10', 3]
    """
    if value is ZERO or value is ONE:  # most entries of most tables
        return "0" if value is ZERO else "1"
    if type(value) is Q:
        return f"{int(value.p):x}" if value.q == 1 else f"{int(value.p):x}/{int(value.q):x}"
    if isinstance(value, tuple | list):
        return [spelled(entry) for entry in value]
    return value.to_json() if hasattr(value, "to_json") else value


def digest(plain: Any) -> str:
    """The SHA-256 digest of a JSON value."""
    text = json.dumps(plain, separators=(",", ":"), sort_keys=True)
    return hashlib.sha256(text.encode()).hexdigest()
