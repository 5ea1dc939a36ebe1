"""Numbers as column names, row counters, dates, missing values and standard input."""

import io
import sys

import numpy as np
import pytest

from epsformer import EpsformerError, EpsformerWarning
from epsformer.datafiles import read_samples, read_table

YEARS = "country,2019,2020\nPeru,1.5,2.5\nChad,3,4\n"
BODY = [[1.5, 2.5], [3, 4]]
quietly = pytest.mark.filterwarnings("ignore:left out column")


@pytest.fixture
def save(tmp_path):
    def write(text):
        (tmp_path / "data.csv").write_text(text, "utf-8")
        return tmp_path / "data.csv"

    return write


def rows(path, count=2, **options):
    return read_samples(path, count, 1, **options).values[..., 0].tolist()


@quietly
@pytest.mark.parametrize(
    ("text", "body"),
    [
        (YEARS, BODY),
        ("Exports\n\n" + YEARS.replace(",", ";").replace(".", ","), BODY),
        (",Details,Values\n" + YEARS, BODY),
        (",Year,Year\n" + YEARS, BODY),
        (YEARS.replace("country", ""), BODY),
        (YEARS.replace("country,2019,2020", "Land,2020,1990"), BODY),
        (YEARS.replace("country,2019,2020", "specimen,400.5,410.25"), BODY),
        (YEARS.replace("2019,2020", "1,2"), BODY),
        ("2019,2020\n1.5,2.5\n3,4\n", BODY),
        ("1.5,2.5,Peru\n3,4,Chad\n".replace("1.5", "2019,2020,who\n1.5"), BODY),
        ("who,2019\nPeru,1.5\nChad,3\n", [[1.5], [3]]),
        ("who,2019,2020\nPeru,1800,2100\nChad,3,4\n", [[1800, 2100], [3, 4]]),
        ("nm,400,450,500\na,512,380,477\nb,1,2,9\n", [[512, 380, 477], [1, 2, 9]]),
        ("400,450,500\n0.1,0.2,0.3\n", [[0.1, 0.2, 0.3]]),
        ("mg,1,2,5\na,0.5,3.2,7\nb,2.5,1,4\n", [[0.5, 3.2, 7], [2.5, 1, 4]]),
        ("t,0.5,1.5\n1,2,3\n", [[1, 2, 3]]),
        ("when,5,7\n2024-01-02,1.5,2.5\n2024-01-03,3,4\n", BODY),
    ],
)
def test_a_row_that_could_be_either_is_asked_about(text, body, save):
    path, count = save(text), len(body[0])
    for read in (lambda: rows(path, count), lambda: read_table(path, outputs=["2"])):
        with pytest.raises(EpsformerError, match=r"line \d.*--header or --no-header"):
            read()
    assert rows(path, count, header=True) == body


@quietly
@pytest.mark.parametrize(
    ("text", "body"),
    [
        ("Peru,1.5,2.5\nChad,3,4\n", BODY),
        ("a,1,2\nb,3,4\n", [[1, 2], [3, 4]]),
        ("Ada,1815,1852\nEmmy,1882,1935\n", [[1815, 1852], [1882, 1935]]),
        ("1,2,3\n0.5,0.1,0.9\n", [[1, 2, 3], [0.5, 0.1, 0.9]]),
        ("2019,1.5\n2020,2.5\n", [[2019, 1.5], [2020, 2.5]]),
        ("2019,2020\n", [[2019, 2020]]),
        ("a,b\n2019,2020\n1.5,2.5\n", [[2019, 2020], [1.5, 2.5]]),
    ],
)
def test_plain_data_is_not_asked_about(text, body, save):
    assert rows(save(text), len(body[0])) == body


@quietly
def test_what_settles_it(save):
    path = save(YEARS)
    assert rows(path, header=False) == [[2019, 2020], *BODY]
    assert rows(path, inputs=["2020,2019"]) == rows(path, known=["2020", "2019"])
    assert rows(path, inputs=["2020", "2"]) == [[2.5, 1.5], [4, 3]]
    table = read_table(path, outputs=["2020"])
    assert (table.inputs.ravel().tolist(), table.input_names) == ([1.5, 3], ("2019",))
    assert rows(save("a,b\n1.5,2.5\n3,4\n"), header=True) == BODY


def test_a_number_within_the_column_count_is_a_position(save):
    with pytest.warns(EpsformerWarning, match="called '2', give 3"):
        assert rows(save("t,1,2\n5,6,7\n"), 1, inputs=["2"], header=True) == [[6]]


@pytest.mark.parametrize("name", ["rownames", "Number", "No.", "Row number", "obs", "PassengerId"])
@pytest.mark.parametrize("text", ["{},a,y\n1,1.5,0\n2,3,0\n", "a,{},y\n1.5,0,0\n3,1,0\n"])
def test_a_row_counter_is_no_input(name, text, save):
    with pytest.warns(EpsformerWarning, match="it numbers the rows"):
        assert read_table(save(text.format(name)), outputs=["y"]).input_names == ("a",)


@pytest.mark.parametrize(
    ("text", "names"),
    [
        (",Unnamed: 0.1,Unnamed: 0,a,y\n0,0,4,1.5,0\n1,1,7,3,0\n", ("a",)),
        ("Number,y\n1,1\n2,4\n", ("Number",)),
        ("Number,a,y\n7,1.5,0\n2,3,0\n", ("Number", "a")),
        ('"a" "y"\n"Mazda RX4" 1.5 0\n"Merc 240D" 3 0\n', ("a",)),
        ('"a","y"\n"7",1.5,0\n"3",3,0\n', ("a",)),
    ],
)
def test_inputs_of_files_from_pandas_and_r(text, names, save):
    table = read_table(save(text), outputs=["y"])
    assert table.input_names == names
    assert "a" not in names or table.inputs[:, 0, -1].tolist() == [1.5, 3]


def test_row_names_without_quotes_are_reported(save):
    with pytest.warns(EpsformerWarning, match="one name too few"):
        assert rows(save("a\tb\nPeru\t1.5\t2.5\nChad\t3\t4\n")) == BODY


@pytest.mark.parametrize(
    "date",
    [
        *("2024-01-02", "2024-01-02T10:30:00Z", "2024-01-02 10:30:00.5+01:00", "1/2/2024 9:05 AM"),
        *("02.01.2024", "2-Jan-24", "2 January 2024", "Jan 2", "2024-01", "2024Q1", "10:30"),
    ],
)
def test_dates_are_left_out_as_words_are(date, save):
    path = save(f"when,a,y\n{date},1.5,2.5\nNA,3,4\n")
    with pytest.warns(EpsformerWarning, match="left out column 'when'"):
        assert (read_table(path, outputs=["y"]).input_names, rows(path)) == (("a",), BODY)


def test_a_date_that_was_saved_as_a_number_is_reported(save):
    with pytest.warns(EpsformerWarning, match="'Date' holds numbers, so it is an input"):
        assert read_table(save("Date,a,y\n45293,1,2\n"), outputs=["y"]).input_names == ("Date", "a")


def test_incomplete_rows_are_skipped_only_on_request(save):
    path = save("a,b,note\n1.5,2.5,\n,1,x\nNA,2,x\n7\n3,4,NA\n")
    with pytest.raises(EpsformerError, match="--skip-incomplete"):
        rows(path, inputs=["a", "b"])
    options = {"inputs": ["a"], "outputs": ["b"], "skip_incomplete": True}
    with pytest.warns(EpsformerWarning, match="skipped 3 incomplete rows of 5: lines 3, 4, 5"):
        table = read_table(path, **options)
        assert rows(path, inputs=["a", "b"], skip_incomplete=True) == BODY
    assert (table.outputs.ravel().tolist(), table.describe_rows(1)) == ([2.5, 4], "line 6")
    for text, message in {"a,b\n1,NA\n,2\n": "every row", "a,b\n1,inf\n": "'inf'"}.items():
        with pytest.raises(EpsformerError, match=message):
            read_table(save(text), **options)


def test_incomplete_rows_of_an_array(tmp_path):
    np.save(tmp_path / "a.npy", [BODY[0], [np.nan, 1], BODY[1]])
    with pytest.warns(EpsformerWarning, match="1 incomplete row of 3: row 1"):
        assert rows(tmp_path / "a.npy", skip_incomplete=True) == BODY
        table = read_table(tmp_path / "a.npy", outputs=["2"], skip_incomplete=True)
    assert table.describe_rows(0, 1) == "rows 0 and 2"


@pytest.mark.parametrize("write", [np.savetxt, np.save, np.savez])
def test_standard_input_needs_no_device_file(write, monkeypatch):
    content = io.BytesIO()
    write(content, BODY)
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(content.getvalue())))
    assert rows("-") == BODY


def test_samples_of_any_length_in_a_range(save, tmp_path):
    assert rows(save("1.5,2.5\n3,4\n"), range(1, 9)) == BODY
    with pytest.raises(EpsformerError, match=r"3\.\.8 × 1\), found 2"):
        rows(save("1.5,2.5\n"), range(3, 9))
    np.save(tmp_path / "a.npy", np.zeros((3, 1)))
    with pytest.raises(EpsformerError, match="1 or 3 tokens"):
        rows(tmp_path / "a.npy", range(1, 9))
