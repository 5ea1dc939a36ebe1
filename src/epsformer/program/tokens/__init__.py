"""Token programs: RASP read as steps on finite sets, with tables in place of functions."""

from epsformer.program.tokens.elaborate import elaborate, is_rasp
from epsformer.program.tokens.program import TokenProgram

__all__ = ["TokenProgram", "elaborate", "is_rasp"]
