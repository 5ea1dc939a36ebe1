from pathlib import Path

import pytest

from epsformer import EpsformerError
from epsformer.export.folder import MANIFEST, atomic_folder

FIRST = {"README.md": "one", "queries/a": "one", "old/b": "one"}
SECOND = {"README.md": "two", "queries/c": "two"}


def fill(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(text)


def export(path, files):
    with atomic_folder(path) as draft:
        fill(draft, files)


def contents(folder):
    files = [path for path in folder.rglob("*") if path.is_file() and path.name != MANIFEST]
    return {path.relative_to(folder).as_posix(): path.read_text() for path in files}


def test_a_second_export_replaces_the_first_and_keeps_other_files(tmp_path):
    export(tmp_path / "out", FIRST)
    assert contents(tmp_path / "out") == FIRST
    mine = {"notes.txt": "mine", "results/a": "mine"}
    fill(tmp_path / "out", mine)
    export(tmp_path / "out", SECOND)
    assert contents(tmp_path / "out") == SECOND | mine
    assert [path.name for path in tmp_path.iterdir()] == ["out"]


@pytest.mark.parametrize("mine", ["README.md", "queries/mine", "old/b"])
def test_a_file_that_the_user_wrote_or_changed_is_never_replaced(mine, tmp_path):
    export(tmp_path, FIRST)
    fill(tmp_path, {mine: "mine"})
    with pytest.raises(EpsformerError, match=f"will not replace .*{Path(mine).name}"):
        export(tmp_path, SECOND)
    assert contents(tmp_path) == FIRST | {mine: "mine"}


@pytest.mark.parametrize("manifest", ["", "[1]", '{"../outside": null, "README.md": null}'])
def test_a_damaged_manifest_gives_no_right_to_delete(manifest, tmp_path):
    mine = {"outside": "mine", "out/README.md": "mine"}
    fill(tmp_path, mine | {f"out/{MANIFEST}": manifest})
    with pytest.raises(EpsformerError, match="will not replace"):
        export(tmp_path / "out", SECOND)
    assert contents(tmp_path) == mine


@pytest.mark.parametrize("after", [False, True])
@pytest.mark.parametrize("move", range(7))
def test_ctrl_c_at_any_move_leaves_the_earlier_export_whole(move, after, tmp_path, monkeypatch):
    export(tmp_path, FIRST)
    entries, rename, moves = set(tmp_path.iterdir()), Path.rename, iter(range(100))

    def interrupted(source, destination):
        now = next(moves) == move
        if after or not now:
            rename(source, destination)
        if now:
            raise KeyboardInterrupt

    monkeypatch.setattr(Path, "rename", interrupted)
    with pytest.raises(KeyboardInterrupt):
        export(tmp_path, SECOND)
    assert contents(tmp_path) == FIRST
    assert set(tmp_path.iterdir()) == entries


def test_a_failed_export_leaves_nothing(tmp_path):
    with (
        pytest.raises(EpsformerError, match="disk is full"),
        atomic_folder(tmp_path / "a") as draft,
    ):
        fill(draft, FIRST)
        raise OSError("disk is full")
    assert not list(tmp_path.iterdir())


def test_paths_that_cannot_be_a_folder(tmp_path):
    fill(tmp_path, {"file": "mine"})
    with pytest.raises(EpsformerError, match="a file has that name"):
        export(tmp_path / "file", FIRST)
    with pytest.raises(EpsformerError, match="there is no folder"):
        export(tmp_path / "missing" / "out", FIRST)
    assert contents(tmp_path) == {"file": "mine"}
