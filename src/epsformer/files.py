"""Writing files so that a failure or Ctrl-C leaves the earlier file whole."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from epsformer.errors import EpsformerError

PathLike = str | os.PathLike[str]


def require_writable(path: PathLike) -> Path:
    """Return the file that ``path`` names, or refuse if it plainly cannot be written."""
    target = Path(os.path.realpath(path))
    if os.path.isdir(target):
        raise EpsformerError(f"cannot write {path}: it is a folder")
    if os.path.exists(path) and not os.path.isfile(path):
        raise EpsformerError(f"cannot write {path}: it is not a regular file")
    if not os.path.isdir(target.parent):
        raise EpsformerError(f"cannot write {path}: there is no folder {Path(path).parent}")
    if not os.access(target.parent, os.W_OK) or (
        os.path.exists(target) and not os.access(target, os.W_OK)
    ):
        raise EpsformerError(f"cannot write {path}: permission denied")
    return target


@contextmanager
def atomic(path: PathLike) -> Iterator[Path]:
    """Yield a temporary path beside ``path``; it replaces ``path`` if the block succeeds."""
    target = require_writable(path)
    draft = target.with_name(f".epsformer-{secrets.token_hex(6)}{target.suffix}")
    try:
        draft.touch(exist_ok=False)
        mode = draft.stat().st_mode  # some writers replace the draft with a private file
        yield draft
        with draft.open("rb+") as written:
            os.fsync(written.fileno())
        draft.chmod(mode)
        if target.exists():
            shutil.copymode(target, draft)
        draft.replace(target)
    except OSError as error:
        raise EpsformerError(f"cannot write {path}: {error.strerror or error}") from None
    finally:
        with suppress(OSError):
            draft.unlink()
