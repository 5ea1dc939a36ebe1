"""NPY and NPZ files, as NumPy writes them and as it doesn't."""

import io
import zipfile

import numpy as np
import pytest
from numpy.lib import format as npy

from epsformer import EpsformerError
from epsformer.datafiles import read_samples, read_table

X = np.arange(24.0).reshape(4, 3, 2)


def npy_bytes(array):
    np.save(stream := io.BytesIO(), array)
    return stream.getvalue()


def claiming(shape):
    header = {"descr": "<f8", "fortran_order": False, "shape": shape}
    npy.write_array_header_1_0(stream := io.BytesIO(), header)
    return stream.getvalue()


def zipped(members, compression=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(stream := io.BytesIO(), "w", compression) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return stream.getvalue()


@pytest.mark.parametrize(
    "array",
    [X, X.reshape(4, 6), np.asfortranarray(X), X.astype(">f4"), X.astype("u1"), X[0], X[0].ravel()],
)
def test_samples(array, tmp_path):
    np.save(tmp_path / "x.npy", array)
    np.savez_compressed(tmp_path / "x.npz", anything=array)
    for name in ("x.npy", "x.npz"):
        assert np.array_equal(read_samples(tmp_path / name, 3, 2).values, X[: array.size // 6])


@pytest.mark.parametrize(
    ("arrays", "options", "shapes"),
    [
        ({"inputs": X, "outputs": X[..., :1]}, {}, ((4, 3, 2), (4, 3, 1))),
        ({"X": X[:, 0], "y": X[:, 0, 0]}, {}, ((4, 1, 2), (4, 1, 1))),
        ({"arr_0": X.reshape(4, 6), "arr_1": X[..., 0]}, {"tokens": 3}, ((4, 3, 2), (4, 3, 1))),
        ({"p": X, "q": X, "notes": [None]}, {"inputs": ["p"], "outputs": ["q"]}, ((4, 3, 2),) * 2),
    ],
)
def test_tables(arrays, options, shapes, tmp_path):
    np.savez(tmp_path / "t.npz", **arrays)
    table = read_table(tmp_path / "t.npz", **options)
    assert (table.inputs.shape, table.outputs.shape) == shapes
    assert np.array_equal(table.inputs.ravel(), next(iter(arrays.values())).ravel())


def test_a_matrix_is_a_table_with_numbered_columns(tmp_path):
    np.save(tmp_path / "t.npy", [[1, 2, 3]])
    table = read_table(tmp_path / "t.npy", outputs=["2"])
    assert (table.inputs.tolist(), table.outputs.tolist()) == ([[[1, 3]]], [[[2]]])


def test_tokens_must_agree_with_the_shape(tmp_path):
    np.savez(tmp_path / "t.npz", inputs=X, outputs=X)
    with pytest.raises(EpsformerError, match=r"shape \(3, 2\), which does not fit --tokens 2"):
        read_table(tmp_path / "t.npz", tokens=2)


BAD = {
    "never unpickled": npy_bytes(np.array([None])),
    "found complex128": npy_bytes(X + 1j),
    r"entry \[0, 0, 1\] is nan": npy_bytes(np.where(X == 1, np.nan, X)),
    r"found \(4, 2, 3\)": npy_bytes(X.reshape(4, 2, 3)),
    "cut short": npy_bytes(X)[:-1],
    "more data follows": npy_bytes(X) * 2,
    r"its shape is \(1000000, 1000000\)": claiming((10**6, 10**6)),
    r"its shape is \(-2, -3\)": claiming((-2, -3)),
    r"array 'x': an array must hold": zipped({"x.npy": claiming((2**30,)) + bytes(10**6)}),
    "header claims 4,294,967,295 bytes": b"\x93NUMPY\x02\x00\xff\xff\xff\xff",
    "not compressed as NumPy": zipped({"x.npy": npy_bytes(X)}, zipfile.ZIP_BZIP2),
    "damaged NPZ": zipped({"x.npy": npy_bytes(X)})[:-30],
    "Bad CRC": zipped({"x.npy": npy_bytes(X)}, zipfile.ZIP_STORED).replace(b"\xf0?", b"\xf1?"),
    "save the sheet as CSV": zipped({"xl/workbook.xml": ""}),
    "--inputs; the arrays are 'p', 'q'": zipped({"p.npy": "", "q.npy": ""}),
}


@pytest.mark.parametrize("message", BAD)
def test_refusals(message, tmp_path):
    (tmp_path / "x").write_bytes(BAD[message])
    with pytest.raises(EpsformerError, match=message):
        read_samples(tmp_path / "x", 3, 2)
