"""CSV files give the numbers of their clean form, a warning, or a refusal with the place."""

import pickle

import numpy as np
import pytest

from epsformer import EpsformerError, EpsformerWarning, Table
from epsformer.datafiles import read_samples, read_table, records, text
from tests.datafiles.cases import BODY, CLEAN, FILES, VALUES


@pytest.fixture
def save(tmp_path):
    def write(content):
        path = tmp_path / "data.csv"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


def rows(path, count, **options):
    return read_samples(path, count, 1, **options).values[..., 0].tolist()


@pytest.mark.parametrize("name", FILES)
def test_every_form_gives_the_same_numbers(name, save):
    path = save(FILES[name])
    assert rows(path, 3) == VALUES.tolist()
    assert rows(path, 2, known=["b_2", "größe"]) == VALUES[:, [1, 0]].tolist()
    table = read_table(path, outputs=["y"])
    assert np.array_equal(table.inputs[:, 0], VALUES[:, :2])
    assert np.array_equal(table.outputs[:, 0], VALUES[:, 2:])


@pytest.mark.parametrize(
    ("content", "options", "expected"),
    [
        (BODY, {}, VALUES.tolist()),
        ("My title\n\n" + BODY, {}, VALUES.tolist()),
        ('Title\n""\nx\n0.5\n', {}, [[0.5]]),
        ("# one\n" * 300 + "1,2\n", {}, [[1, 2]]),
        ("a,b\n" + "1,2\n" * 5000 + '"1,234.5",TRUE\n', {}, [[1, 2]] * 5000 + [[1234.5, 1]]),
        ("0.5\n\n-1\n", {}, [[0.5], [-1]]),
        ("x\n0,5\n2\n", {"decimal": ","}, [[0.5], [2]]),
        ("1.234;2.500\n", {"decimal": "."}, [[1.234, 2.5]]),
        ("1.234;2.500\n", {"decimal": ","}, [[1234, 2500]]),
        ("1,234;2,500\n", {}, [[1.234, 2.5]]),
        ("1.234;0.500\n", {}, [[1.234, 0.5]]),
        ("1.234;2.500,5\n", {}, [[1234, 2500.5]]),
        ("0,1\n1,0\n", {}, [[0, 1], [1, 0]]),
        (",0,1\n0,0.5,2\n", {}, [[0.5, 2]]),
        ("0,5\t-1\xa0234,25\n1 000\t2\n", {}, [[0.5, -1234.25], [1000, 2]]),
        ("0,5 1,5\n", {"decimal": ","}, [[0.5, 1.5]]),
        ("run 1 of 2,0.5\n", {"inputs": ["2"]}, [[0.5]]),
        ("1st,2nd\n1,2\n", {}, [[1, 2]]),
        ("p,q\nTRUE,false\n", {}, [[1, 0]]),
        ('a,note\n1,"two\nlines, 3"\n2,5" nail\n', {"inputs": ["a"]}, [[1], [2]]),
        ("1,2,3\n", {"inputs": ["3", "1"]}, [[3, 1]]),
        ("id,a\n1,5\n2,6\n", {"known": ["id", "a"]}, [[1, 5], [2, 6]]),
    ],
)
def test_particular_files(content, options, expected, save):
    assert rows(save(content), len(expected[0]), **options) == expected


@pytest.mark.parametrize(
    ("content", "warning"),
    [
        ("a,b\nm,kg\n0.5,2.5\n", "skipped line 2, 'm kg'"),
        ("Id,a,b\n7,0.5,2.5\n", "left out column 'Id': it numbers the rows"),
        ("a,name,b\n0.5,first,2.5\n", "left out column 'name': it holds no numbers"),
        ("x2,x1\n0.5,2.5\n", "taken in the order 'x2', 'x1'"),
        ("0,1,target\n0.5,2.5,1\n", "took line 1 as the column names"),
    ],
)
def test_whatever_is_left_out_is_reported(content, warning, save):
    inputs = ["0", "1"] if "target" in content else []
    with pytest.warns(EpsformerWarning, match=warning):
        assert rows(save(content), 2, inputs=inputs) == [[0.5, 2.5]]


def test_a_first_row_that_may_be_a_header_is_kept_and_reported(save):
    with pytest.warns(EpsformerWarning, match="took line 1, '0,1', as data"):
        assert rows(save("0,1\n0.5,2.5\n"), 2) == [[0, 1], [0.5, 2.5]]


def test_a_table_leaves_out_remarks_and_says_so(save):
    with pytest.warns(EpsformerWarning, match="left out column 'note'"):
        table = read_table(save("a,note,y\n1,checked,2\n3,,4\n"), outputs=["y"])
    assert table.inputs.ravel().tolist() == [1, 3]


def test_a_header_without_the_models_names_is_reported(save):
    with pytest.warns(EpsformerWarning, match="taken in order"):
        assert rows(save("p,q\n1,2\n"), 2, known=["a", "b"]) == [[1, 2]]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "found none"),
        ("a,b\n", "found none; line 1 starts 'a'"),
        ("T\n\na,b\n1,2\n\n3,\n", "line 6, column 'b': .* an empty cell"),
        ("a,b\n1,nan\n", "line 2, column 'b': .*'nan'"),
        ("1,1e999\n", "line 1, column 2: .*'1e999'"),
        ("n/a,n/a\n1,2\n", "line 1, column 1: .*'n/a'"),
        ("oops,2\n1,2\n", "line 1, column 1: .*'oops'"),
        ("oops,\n1,2\n3,x\n", "line 3, column 2"),
        ("5 kg,6 kg\n1,2\n", "line 1, column 1: .*'5 kg'"),
        ("1,2\n#DIV/0!,2\n", "line 2, column 1: .*'#DIV/0!'"),
        ("1,2\n1_0,10²\n", "line 2, column 1: .*'1_0'"),
        ("1,2\n3,10²\n", "line 2, column 2: .*'10²'"),
        ("a,b\n1,2\na,b\n3,4\n", "line 3, column 'a'"),
        ('1,2\n3,"4\n5"\n', "line 2, column 2"),
        ("1,2\n3,4 5\n6,7\n", "line 2, column 2: .*'4 5'"),
        ("0.5;2\n" * 3000 + "1;0,5\n", "decimal point.* line 3001, column 2"),
        ("1,2\n3\n4,5\n", "line 2: expected 2 cells, found 1"),
        ("1,2\n3,4,5\n4,5\n", "line 2: expected 2 cells, found 3"),
        ("a,b\n0,5,1,5\n", "line 1 has 2 column names.* decimal marks"),
        ("1.234;2\n", "line 1, column 1: '1.234' could be 1.234 or 1234; .*--decimal"),
        ("1,234\t0.5\n", "'1,234' could be 1234 or 1.234"),
        ("0.5;2\n1;0,5\n", "line 1, column 1 has a decimal point.* line 2, column 2"),
        ('1,2\n"3,4\n5,6\n', "line 2: a quotation mark is never closed"),
        (",a,b\n0,1,2\nTotal,1,2\n", "line 3 starts 'Total'"),
        ("0,5 1,5\n", "expected 2 values .* found 3"),
        ("1,2,3\n", "expected 2 values .* found 3; .*--inputs"),
        ("1\n2\n", "found 1; put one sample on each row"),
        (b"\xff\xfe1\x00,", "cut short"),
        (b"\x1f\x8b\x08", "compressed"),
        (bytes(range(256)), "not a CSV"),
    ],
)
def test_refusals_name_the_file_and_the_place(content, message, save):
    with pytest.raises(EpsformerError, match=f"data.csv: .*{message}"):
        rows(save(content), 2)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('x\n1\n""\n2\n', "line 3.*empty cell"),
        ('x\n""\n1\n', "line 2.*empty cell"),
        ('""\n1\n', "line 1.*empty cell"),
        ("x\nabout 0.5\n1\n", "line 2.*'about 0.5'"),
    ],
)
def test_a_bad_value_in_a_lone_column_is_not_passed_over(content, message, save):
    with pytest.raises(EpsformerError, match=message):
        rows(save(content), 1)


def test_a_missing_input_of_the_model_is_named(save):
    with pytest.raises(EpsformerError, match="input 'b' is not among the columns, 'a', 'y'"):
        rows(save("a,y\n1,2\n"), 2, known=["a", "b"])


@pytest.mark.parametrize(
    ("options", "x", "y"),
    [
        ({"outputs": ["e"]}, [[1, 2, 3, 4]], [[5]]),
        ({"outputs": ["e"], "tokens": 2}, [[1, 2], [3, 4]], [[5], [5]]),
        ({"outputs": ["e"], "features": 1}, [[1], [2], [3], [4]], [[5]] * 4),
        ({"outputs": ["e", "a"], "inputs": ["c", "2"], "tokens": 2}, [[3], [2]], [[5], [1]]),
    ],
)
def test_columns_become_tokens(options, x, y, save):
    table = read_table(save("Title\na,b,c,d,e\n\n1,2,3,4,5\n"), **options)
    assert (table.inputs.tolist(), table.outputs.tolist()) == ([x], [y])
    assert table.describe_rows(0) == "line 4"


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        (CLEAN, {}, "--outputs; the columns are 'größe', 'b_2', 'y'"),
        (CLEAN, {"outputs": ["b_3"]}, "Did you mean 'b_2'"),
        (BODY, {"outputs": ["y"]}, "numbers from 1 to 3"),
        (CLEAN, {"outputs": ["y", "3"]}, "chosen twice"),
        (CLEAN, {"outputs": ["1", "2", "3"]}, "every column is an output"),
        (CLEAN, {"outputs": ["y"], "tokens": 3}, "2 input values .* does not fit --tokens 3"),
        (CLEAN, {"outputs": ["y"], "tokens": 0}, "does not fit --tokens 0"),
        ("a,b,y\n1,$5,3\n", {"outputs": ["y"]}, "'b' holds no numbers .*--inputs"),
        ("a,y,y\n1,2,3\n", {"outputs": ["y"]}, "columns 2 and 3 are both called 'y'"),
        (
            "a,kind\n1,setosa\n",
            {"outputs": ["kind"]},
            "'kind' holds no numbers .line 2 has 'setosa'",
        ),
    ],
)
def test_table_refusals(content, options, message, save):
    with pytest.raises(EpsformerError, match=message):
        read_table(save(content), **options)


@pytest.mark.parametrize(
    ("module", "limit"),
    [
        (text, "MAX_TEXT_BYTES"),
        (text, "MAX_LINES"),
        (records, "MAX_CELLS"),
        (records, "MAX_LINE_LENGTH"),
    ],
)
def test_limits(module, limit, save, monkeypatch):
    monkeypatch.setattr(module, limit, 3)
    with pytest.raises(EpsformerError, match=r"(at most|more than) 3 "):
        rows(save(CLEAN), 3)


def test_a_table_keeps_its_column_names(save):
    table = pickle.loads(pickle.dumps(read_table(save(CLEAN), outputs=["y"], tokens=2)))
    assert (table.input_names, table.output_names) == (("größe", "b_2"), ("y",))
    with pytest.raises(EpsformerError, match="input_names must be a list of 2 strings"):
        Table(table.inputs, table.outputs, input_names="ab")
