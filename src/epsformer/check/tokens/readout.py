"""The rules for the matrix after the last block."""

import numpy as np

from epsformer.check.tokens.rounding import SLACK, Array
from epsformer.check.tokens.stream import Stream
from epsformer.errors import CheckError
from epsformer.program.tokens import TokenProgram
from epsformer.program.tokens.values import identity, shown

_CHUNK = 2**17  # values × labels at a time
_AS_FLOAT32 = 2.0**-23  # other tools round the logits before they compare them


def check_labels(stream: Stream, program: TokenProgram, unembed: Array) -> list[int]:
    """Each value's label has the highest logit. Returns the steps that the logits read."""
    values = stream.sets.values(program.output)
    labels = {identity(label): place for place, label in enumerate(program.labels)}
    wanted = np.array([labels[identity(value)] for value in values])
    own, others = np.full((2, len(values)), -np.inf)
    sources: list[int] = []
    stride = max(1, _CHUNK // len(values))
    for first in range(0, len(unembed), stride):
        reading = stream.read(unembed[first : first + stride], 0.0, [program.output])
        logits = reading.table
        error = reading.error + _AS_FLOAT32 * (np.abs(logits).max(axis=0) + reading.error)
        here = np.flatnonzero((wanted >= first) & (wanted < first + stride))
        columns = wanted[here] - first
        own[here] = logits[here, columns] - error[columns]
        logits[here, columns] = -np.inf
        others = np.maximum(others, (logits + error).max(axis=1))
        sources += reading.sources
    if not (own > others).all():
        value = values[int((own > others).argmin())]
        raise CheckError(f"the output {shown(value)} is not sure to have the highest logit")
    return sources


def check_number(stream: Stream, program: TokenProgram, unembed: Array) -> tuple[float, list[int]]:
    """A bound on the output's error, and the steps that it reads."""
    reading = stream.read(unembed, 0.0, [program.output])
    gaps = np.abs(reading.table[:, 0] - stream.points(program.output))
    return float(SLACK * (gaps.max() + reading.error[0])), reading.sources
