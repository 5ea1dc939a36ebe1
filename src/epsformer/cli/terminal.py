"""Everything that is printed. Text is printed as text: never as markup or terminal escapes."""

import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import TextIO

from epsformer.progress import Progress, silent
from epsformer.text import printable


def say(line: str = "") -> None:
    """Print a line of the result."""
    _write(sys.stdout, printable(line))


def say_fields(fields: Iterable[tuple[str, str]]) -> None:
    """Print names and values in two columns."""
    rows = [(printable(name), value) for name, value in fields]
    width = min(40, max(len(name) for name, _ in rows))
    for name, value in rows:
        say(f"{name:{width}}  {value}".rstrip())


def complain(message: str) -> None:
    """Print a message, which may point at a place on a second line, on standard error."""
    _write(sys.stderr, "\n".join(map(printable, message.replace("\t", " ").split("\n"))))


def show_warning(message: Warning | str, *_: object, **__: object) -> None:
    """Stands in for `warnings.showwarning`."""
    complain("warning: " + " ".join(str(message).split()))


@contextmanager
def progress_bar(task: str) -> Iterator[Progress]:
    """Show ``task``, then whatever is reported, on standard error if that is a terminal."""
    if sys.stderr is None or not sys.stderr.isatty():
        yield silent
        return
    from rich import progress
    from rich.console import Console

    with progress.Progress(
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.TaskProgressColumn(),
        progress.TimeElapsedColumn(),
        console=Console(stderr=True),
        transient=True,
        redirect_stdout=False,
    ) as bar:
        row = bar.add_task(printable(task), total=None)

        def report(name: str, done: int, total: int) -> None:
            # Rich stops the clock of a task that it sees completed.
            bar.update(row, description=printable(name), completed=done, total=total * 1.001 + 1e-9)

        yield report


def _write(stream: TextIO | None, text: str) -> None:
    if stream is not None:
        encoding = stream.encoding or "utf-8"
        print(text.encode(encoding, "backslashreplace").decode(encoding), file=stream, flush=True)
