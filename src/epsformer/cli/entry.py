"""The entry point: whatever ends a command becomes one message and an exit status."""

import os
import signal
import sys
import warnings
from collections.abc import Sequence
from contextlib import suppress

from epsformer.cli.terminal import complain, show_warning
from epsformer.errors import CheckError, EpsformerError, EpsformerWarning, InternalError

DONE, CHECK_FAILED, REFUSED, BUG = 0, 1, 2, 3
INTERRUPTED, BROKEN_PIPE = 130, 141  # as a shell reports SIGINT and SIGPIPE


def main(arguments: Sequence[str] | None = None) -> int:
    """Run the command in ``arguments``, by default the process's own, and return its status."""
    if arguments is None:
        arguments = sys.argv[1:]
        signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))  # so as to tidy up
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("default", EpsformerWarning)
            warnings.showwarning = show_warning
            _dispatch(list(arguments) or ["--help"])
        if sys.stdout is not None:
            sys.stdout.flush()
    except KeyboardInterrupt:
        return _stop(INTERRUPTED, "interrupted")
    except BrokenPipeError:
        _discard_output()
        return BROKEN_PIPE
    except CheckError as error:
        return _stop(CHECK_FAILED, f"check failed: {error}")
    except EpsformerError as error:
        return _stop(REFUSED, f"error: {error}")
    except MemoryError:
        return _stop(REFUSED, "error: out of memory; try a smaller input or a larger --eps")
    except OSError as error:
        _discard_output()
        return _stop(REFUSED, f"error: {error}")
    except Exception as error:
        if os.environ.get("EPSFORMER_TRACEBACK"):
            raise
        if not isinstance(error, InternalError):
            error = InternalError(f"{type(error).__name__}: {error}")
        return _stop(BUG, f"{error}. Set EPSFORMER_TRACEBACK=1 to see where")
    return DONE


def _dispatch(arguments: list[str]) -> None:
    import typer

    from epsformer.cli.app import app

    command = typer.main.get_command(app)
    try:
        with command.make_context("epsformer", arguments) as context:
            command.invoke(context)
    except typer.Exit:  # after --help or --version
        return
    except typer.TyperException as error:
        path = getattr(getattr(error, "ctx", None), "command_path", "epsformer")
        message = " ".join(error.format_message().split())
        if "extra argument" in message:
            message += "; put a formula or a name that has spaces in quotes"
        raise EpsformerError(f"{message} (see '{path} --help')") from None


def _stop(status: int, message: str) -> int:
    with suppress(OSError):
        complain(message)
    return status


def _discard_output() -> None:
    """If standard output cannot be written, keep Python from trying again as it exits."""
    try:
        sys.stdout.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
