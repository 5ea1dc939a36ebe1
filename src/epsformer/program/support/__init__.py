"""Where a curve's argument can lie, when its plain range holds a pole, a jump or a bad value."""

from epsformer.program.support.locating import Support, locate

__all__ = ["Support", "locate"]
