"""What the page says about an input must be what happened to it."""

from pathlib import Path

import numpy as np
import pytest

import epsformer
from epsformer.model.certificate import format_bound
from epsformer.report import grid, outline
from tests.report.models import model, page, recorded, without_plots

STORED = Path(__file__).parents[1] / "stored" / "format-1"


@pytest.mark.parametrize(
    ("name", "x", "warning"),
    [
        ("far from 0", [1000, 1000, 1000.02, 1000], "token 2 is 1000.02, beyond [1000, 1000.01]"),
        ("circuit, where", [0.1, 0.2], "only where sum(x*x) >= 0.25. The certificate says nothing"),
        ("named table", [3, 1], "not a row of the table"),
        ("proof, positions", [0, 2], "outside the domain"),
        ("proof", [0.70, 0.71], "tokens 0 and 1 lie in one cell"),
        ("proof", [0.3, 1 + 1e-15], "so close to the edge"),
        ("compact, where", [0.7, 0.7], "edge may cut its cell"),
    ],
)
def test_an_input_that_is_not_covered_is_never_called_proved(reader, name, x, warning):
    x = np.array(x, float)[:, None]
    if warning.startswith(("not a row", "token 2", "edge")):  # one of each kind, as a fixed sample
        assert warning in reader.open(recorded(model(name).data, x)).inner_text("#warning")
    tab = reader.open(page(name))
    reader.enter(x)
    assert warning in tab.inner_text("#warning")
    assert tab.text_content("#bound") == "none" and "proved" not in tab.inner_text("#run")


def test_an_output_that_overflows_has_no_small_error(reader):
    tab = reader.open(page("attention"))
    x = np.zeros((model("attention").tokens, model("attention").features))
    x[0, 0] = 1e200
    reader.enter(x)
    assert tab.text_content("#error") == "not finite"


def test_each_move_of_the_proof_makes_its_point(reader):
    tab = reader.open(page("proof"))
    reader.enter("0.2 0.7")
    assert dict(reader.rows("#move-quantise"))["quantised"] == ["0.16667", "0.66667"]
    passes, erased = tab.locator("#move-filter h4").all_text_contents()
    assert passes == "The sample passes" and erased.endswith("is erased")
    # With the gain 6: 1 + 6·(4 - 1) = 19, and then 4 + 6·(19 - 4) = 94.
    names, codes = zip(*reader.rows("#move-context .example:first-child"), strict=True)
    assert codes[:3] == (["1", "4"], ["19", "4"], ["19", "94"])
    assert names[1].endswith("moves token 0") and names[2].endswith("moves token 1")
    assert codes[-1][0] != reader.rows("#move-context .example:last-child")[-1][1][0]

    shown = dict(reader.rows("#move-lookup"))
    assert shown["cell"] == ["0.167 to 0.333", "0.667 to 0.833"] and shown["code"] == codes[-1]
    for row in "its centre", "f at the centre", "output":
        assert np.array(shown[row], float) == pytest.approx([0.25, 0.75], abs=1e-3)
    states = model("proof").trace([[0.2], [0.7]], by="block").states
    for token, block in enumerate(map(int, shown["written by block"])):
        assert states[block][token] > 100 > states[block + 1][token]
    assert tab.locator("#plane rect").count() == 36 == tab.locator("#plane .excluded").count() ** 2
    assert "m = 6 equal cells" in tab.inner_text("#mesh")


def test_the_proofs_captions_follow_the_excluded_cases(reader):
    tab = reader.open(page("proof"))
    reader.enter("0.70 0.71")
    assert "the detector gives 0" in tab.text_content("#move-lookup h4")
    assert "≈" not in tab.inner_text("#proof") and "centre" not in tab.inner_text("#move-lookup")
    reader.enter("0.3 1.7")
    assert "passes" not in tab.inner_text("#move-filter")
    assert dict(reader.rows("#move-filter"))["after"] == ["0", "0"]
    assert "outside the domain" in tab.inner_text("#warning") and tab.text_content("#bound") == "0"
    mesh = grid.mesh_of(model("proof").data)
    reader.enter(f"0.1 {float(mesh.lo[0, 0] + (3 - mesh.strips[0] / 2) * mesh.step[0, 0])}")
    assert "token 1 lies on the thin strip" in tab.inner_text("#warning")
    assert "strip" in tab.text_content("#move-lookup h4")


def test_a_table_shows_its_sample_and_its_column_names(reader):
    tab = reader.open(page("named table"))
    sample, first_row = reader.rows("#stream")
    assert sample == ("sample", ["1", "1"]) and first_row[1] != ["1", "1"]
    assert first_row[0] == "x[:, 0] + position"
    assert tab.locator("#result-table [scope=col]").all_text_contents() == ["a", "b"]
    assert dict(reader.rows("#result-table"))["output score"] == ["5", "5"]


def test_a_fit_is_never_called_the_function(reader):
    tab, compiled = reader.open(page("fit")), model("fit")
    reader.enter("0.3")
    shown = dict(reader.rows("#result-table"))
    assert (
        "true value" not in shown and tab.text_content("#certificate h2").split()[0] == "Estimate"
    )
    assert float(shown["the fit"][0]) == pytest.approx(np.exp(np.sin(0.9)), abs=1e-5)
    assert tab.locator("#figures dt").all_text_contents()[1] == "bound against the fit"
    assert float(tab.text_content("#error")) <= float(tab.text_content("#bound"))
    estimate = format_bound(compiled.certificate.bound)
    assert tab.text_content("#figures > :last-child dd") == f"≈ {estimate}estimate"


def test_a_formula_with_only_a_limit_has_no_true_value_there(reader):
    compiled = epsformer.compile("sin(x)/x", tokens=2, domain=(-1, 1), eps=1e-4)
    tab = reader.open(without_plots(compiled.data, [[0], [0.5]]))
    shown = dict(reader.rows("#result-table"))
    assert float(shown["output"][0]) == pytest.approx(1, abs=1e-4)
    assert shown["true value"][0] == "undefined" and "its limit" in tab.inner_text("#result-note")
    assert tab.text_content("#error") == shown["error"][1]


def test_close_numbers_are_told_apart(reader):
    tab = reader.open(page("far from 0"))
    typed = ["1000.001", "1000.0012", "1000.0012345", "1000.00123451"]
    reader.enter(" ".join(typed))
    sample, first_row = reader.rows("#stream")[:2]
    assert sample[1] == first_row[1] == typed
    tab.click("#next")
    assert all(
        len(text) >= 7 for _, texts in reader.rows("#stream") for text in texts if text != "0"
    )


def test_every_head_has_a_pattern_with_tokens_on_its_axes(reader):
    tab = reader.open(page("many tokens"))
    assert tab.locator("#detail canvas").count() == tab.evaluate("view.page.activeHeads") > 0
    tab.locator("#detail canvas >> nth=0").click(position={"x": 100, "y": 50})
    assert tab.text_content("#detail .readout").startswith("token ")
    tab.select_option("#window select", label="192 to 199")
    assert tab.text_content("#result-table [scope=col]") == "token 192"


@pytest.mark.parametrize("name", ["proof", "compact", "compact-table", "circuit"])
def test_a_row_of_an_old_file_keeps_no_name_that_is_past(name):
    data = outline.labelled(epsformer.load(STORED / f"{name}.safetensors").data)
    assert_names_keep_their_values(data)


@pytest.mark.parametrize(
    "name", ["proof", "proof, positions", "compact, where", "table", "circuit", "float32", "causal"]
)
def test_a_row_is_named_for_what_it_holds_after_each_block(name):
    assert_names_keep_their_values(model(name).data)
    assert model(name).data.labels and "changed since" not in str(model(name).data.labels)


def assert_names_keep_their_values(data):
    """While a row has one name, it has one value, unless the name says that work is going on."""
    x = data.problem.lo + 0.37 * (data.problem.hi - data.problem.lo)
    x = x if data.problem.table is None else data.problem.table.inputs[0]
    trace, seen = epsformer.Model(data).trace(x, by="block"), {}
    for names, state in zip(trace.rows, trace.states, strict=True):
        for row, name in enumerate(names):
            if name == "0":
                assert state[:, row] == pytest.approx(0, abs=1e-9)
            elif (
                not name.startswith(("on the way", "clearing", "scratch", "part of", "fold for"))
                and "changed since" not in name
            ):
                assert (seen.setdefault((row, name), state[:, row]) == state[:, row]).all(), name
