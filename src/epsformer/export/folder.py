"""Writing a folder so that a failure or Ctrl-C leaves the earlier one whole.

An export lists its files and their digests in `MANIFEST`. A later export replaces only files on
that list that nobody has changed since, and leaves the folder's other entries alone.
"""

import hashlib
import json
import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from epsformer.errors import EpsformerError
from epsformer.files import PathLike

MANIFEST = ".epsformer-export.json"


@contextmanager
def atomic_folder(path: PathLike) -> Iterator[Path]:
    """Yield an empty folder; what it holds appears in ``path`` if the block succeeds."""
    target = Path(os.path.realpath(path))
    exists = os.path.isdir(target)
    if os.path.exists(target) and not exists:
        raise EpsformerError(f"cannot write the folder {path}: a file has that name")
    if not os.path.isdir(target.parent):
        raise EpsformerError(f"cannot write {path}: there is no folder {Path(path).parent}")
    draft = (target if exists else target.parent) / f".epsformer-{secrets.token_hex(6)}"
    try:
        draft.mkdir()
        yield draft
        _seal(draft)
        if exists:
            _swap(draft, target, _replaceable(draft, target))
        else:
            draft.rename(target)
    except OSError as error:
        raise EpsformerError(f"cannot write {path}: {error.strerror or error}") from None
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def _digests(folder: Path, entry: Path) -> dict[str, str | None]:
    """The digest of each file at or under ``entry``, by its path in ``folder``. Links have none."""
    if entry.is_symlink() or not (entry.is_dir() or entry.is_file()):
        return {entry.relative_to(folder).as_posix(): None}
    if entry.is_dir():
        return {
            k: v for child in sorted(entry.iterdir()) for k, v in _digests(folder, child).items()
        }
    with entry.open("rb") as file:
        digest = hashlib.file_digest(file, "sha256").hexdigest()
    return {entry.relative_to(folder).as_posix(): digest}


def _seal(draft: Path) -> None:
    """Write the manifest, and flush every file to disk with the permissions of a new file."""
    digests = _digests(draft, draft)
    (draft / MANIFEST).write_text(json.dumps(digests, indent=1))
    for name in (*digests, MANIFEST):
        shutil.copymode(draft / MANIFEST, draft / name)  # some writers make private files
        with (draft / name).open("rb+") as file:
            os.fsync(file.fileno())


def _replaceable(draft: Path, target: Path) -> list[str]:
    """The entries of ``target`` that give way to ``draft``. Refuses if one holds a user's file."""
    try:
        earlier = dict(json.loads((target / MANIFEST).read_bytes()))
    except (OSError, ValueError, TypeError, RecursionError):
        earlier = {}
    ours = {str(name).split("/")[0] for name in earlier} | set(os.listdir(draft))
    entries = sorted(ours & set(os.listdir(target)))
    for entry in entries:
        for name, digest in _digests(target, target / entry).items():
            if name != MANIFEST and (digest is None or earlier.get(name) != digest):
                raise EpsformerError(
                    f"will not replace {target / name}: no export wrote it, or it has been "
                    "changed since. Move it, or export to a new folder"
                )
    return entries


def _swap(draft: Path, target: Path, stale: list[str]) -> None:
    """Move ``stale`` out of ``target`` and the draft's entries in, or else undo every move."""
    aside = draft.with_name(draft.name + "-earlier")
    moves = [(target / name, aside / name) for name in stale]
    moves += [(draft / name, target / name) for name in sorted(os.listdir(draft))]
    aside.mkdir()
    begun = []
    try:
        for source, destination in moves:
            begun.append((source, destination))
            source.rename(destination)
    except BaseException:
        for source, destination in reversed(begun):
            if not source.exists():
                destination.rename(source)
        aside.rmdir()
        raise
    shutil.rmtree(aside, ignore_errors=True)
