"""How long work tells its caller where it is."""

from collections.abc import Callable

Progress = Callable[[str, int, int], None]
"""Called with the name of the current task, the steps done and the steps in all."""


def silent(task: str, done: int, total: int) -> None:
    """Report nothing."""
