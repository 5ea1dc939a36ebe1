"""Outputs read back exactly, and names stay text."""

import csv

import numpy as np
import pytest

from epsformer.datafiles import read_samples, write_samples


@pytest.mark.parametrize("header", [None, ["a", "b", "größe", "d e"]])
@pytest.mark.parametrize("suffix", [".csv", ".TSV", ".npy", ".npz"])
@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_round_trip(header, suffix, dtype, tmp_path):
    y = np.frombuffer(np.random.default_rng(0).bytes(3200), dtype).reshape(-1, 2, 2)
    y = np.where(np.isfinite(y), y, dtype(-0.0))
    write_samples(tmp_path / f"y{suffix}", y, header)
    back = read_samples(tmp_path / f"y{suffix}", 2, 2).values
    assert back.tobytes() == y.astype(np.float64).tobytes()


def test_names_are_neither_formulas_nor_numbers(tmp_path):
    names = ["=1+1", "+a", "-b", "@c", "\t=d", "7", "nan", "e;=f"]
    write_samples(tmp_path / "y.csv", np.ones((1, 8, 1)), names)
    lines = (tmp_path / "y.csv").read_text().splitlines()
    assert next(csv.reader(lines)) == ["'=1+1", "'+a", "'-b", "'@c", "'=d", "'7", "'nan", "e;=f"]
    assert lines[0].endswith('"e;=f"')
    assert read_samples(tmp_path / "y.csv", 8, 1, known=names).values.shape == (1, 8, 1)
