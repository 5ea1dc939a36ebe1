"""Arb has one global context for precision and series length. This is the only way to set it."""

from collections.abc import Iterator
from contextlib import contextmanager
from threading import RLock

from flint import ctx

_LOCK = RLock()


@contextmanager
def ball_arithmetic(bits: int, terms: int) -> Iterator[None]:
    """Work with ``bits`` bits and series of ``terms`` terms, one thread at a time. It may nest."""
    with _LOCK:
        saved = ctx.prec, ctx.cap
        ctx.prec, ctx.cap = bits, terms
        try:
            yield
        finally:
            ctx.prec, ctx.cap = saved
