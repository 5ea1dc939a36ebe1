"""Damaged files are read or refused, and no row of numbers is lost without a word."""

import random
from contextlib import suppress

import numpy as np
import pytest

from epsformer import EpsformerError, EpsformerWarning
from epsformer.datafiles import read_samples, read_table
from tests.datafiles.cases import FILES, VALUES
from tests.datafiles.test_array_files import npy_bytes, zipped

ROUNDS = 1000
PIECES = [*(bytes([byte]) for byte in b',;\t\n\r"# .-e0(\0\xff'), b"nan", b"9" * 400, b"sep=,\n"]


def damage(content, rng):
    for _ in range(rng.randint(1, 4)):
        at = rng.randrange(len(content) + 1)
        piece = rng.choice([b"", rng.choice(PIECES), rng.randbytes(1), content[at : at + 9]])
        content = content[:at] + piece + content[at + rng.choice([0, 1, len(piece), 5]) :]
    return content


@pytest.mark.filterwarnings("ignore::epsformer.errors.EpsformerWarning")
def test_damage_never_crashes(tmp_path):
    rng, path, read = random.Random(0), tmp_path / "data", 0
    arrays = [npy_bytes(VALUES), zipped({"x.npy": npy_bytes(VALUES), "y.npy": npy_bytes(VALUES)})]
    for _ in range(ROUNDS):
        path.write_bytes(damage(rng.choice([*FILES.values(), *arrays * 10]), rng))
        with suppress(EpsformerError):
            assert np.isfinite(read_samples(path, 3, 1).values).all()
            read += 1
        with suppress(EpsformerError):
            assert np.isfinite(read_table(path, outputs=["y"]).inputs).all()
    assert 0 < read < ROUNDS


def test_a_spoiled_cell_is_never_passed_over(tmp_path):
    rng, path = random.Random(1), tmp_path / "data.csv"
    for _ in range(ROUNDS):
        height, width = rng.randint(1, 5), rng.randint(2, 4)
        separator, mark = rng.choice([",.", ";.", ";,", "\t.", "\t,"])
        values = [[rng.randint(-99, 99) / 4 for _ in range(width)] for _ in range(height)]
        cells = [[str(value).replace(".", mark) for value in row] for row in values]
        top = rng.choice(
            [[], [["Title"]], [list("abcd"[:width])], [["Title"], list("abcd"[:width])]]
        )
        spoil = rng.choice([None, "", "n/a", "x", "1.2.3", "5%", "#REF!", "(1)", "-", "Note:"])
        if spoil is not None:
            cells[rng.randrange(height)][rng.randrange(width)] = spoil
        path.write_text("".join(separator.join(row) + "\n" for row in top + cells))
        if spoil is None:
            assert read_samples(path, width, 1).values[..., 0].tolist() == values
        else:
            with pytest.raises((EpsformerError, EpsformerWarning)):
                read_samples(path, width, 1)
                print(path.read_text())
