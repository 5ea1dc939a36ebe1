"""Token models in the page, against Python's."""

import functools

import numpy as np
import pytest

import epsformer
from epsformer import rasp
from epsformer.rasp import library
from epsformer.report import render
from epsformer.report.tokens import text
from tests.report.browsers import PHONE
from tests.report.models import recorded

_SAME = rasp.Select(rasp.tokens, rasp.tokens, rasp.Comparison.EQ)
_BEFORE = rasp.Select(rasp.indices, rasp.indices, rasp.Comparison.LT)
_MEAN = rasp.numerical(rasp.Aggregate(_BEFORE, rasp.numerical(rasp.tokens + 0.5), default=0))
_MARKUP = ["<b>", "</script>", "two", "&amp;"]

PROGRAMS = {
    **{
        name: (
            example.program,
            dict(vocab=example.vocab, tokens=example.tokens, causal=example.causal),
        )
        for name, example in library.gallery().items()
    },
    "counts": (rasp.SelectorWidth(_SAME & _BEFORE), dict(vocab=_MARKUP, tokens=6, dtype="float32")),
    "first": (rasp.First(_SAME, rasp.indices), dict(vocab="a b", tokens=5)),
    "mean": (
        rasp.numerical(rasp.LinearSequenceMap(_MEAN, rasp.numerical(rasp.indices + 0), 2, -1)),
        dict(vocab=[-1, 0, 10], tokens=5),
    ),
    "map of a mean": (rasp.Map(lambda mean: mean > 1, _MEAN), dict(vocab=[0, 1, 2], tokens=4)),
    "partial": (rasp.Aggregate(_BEFORE, rasp.tokens).named("same"), dict(vocab="ab", tokens=4)),
}
_RUN = """(x) => {
  const run = view.model.run(x);
  const read = (rows) => rows?.slice(1).map(([value]) => run.labels[value] ?? value);
  const variables = view.page.variables.map(({ name }, index) => {
    const { texts, values } = run.variable(index);
    return [name, (texts ?? values[0]).slice(1)];
  });
  return { output: read(run.output), truth: read(run.truth), step: run.step, variables };
}"""


@functools.cache
def model(name):
    if name == "disguised":
        return model("induction").disguise(seed=0)
    program, arguments = PROGRAMS[name]
    return epsformer.compile(program, **arguments)


def same(found, values):
    if all(isinstance(value, str) for value in found):
        pairs = zip(found, values, strict=True)
        return all(a == text(b) or a[:6] == text(b)[:6] == "one of" for a, b in pairs)
    return found == pytest.approx(values, abs=1e-9)


@pytest.mark.parametrize("name", [*PROGRAMS, "disguised"])
def test_outputs_true_values_and_variables_are_pythons(reader, name):
    compiled, random = model(name), np.random.default_rng(0)
    tab, program = reader.open(render(compiled.data)), compiled.data.problem.token_program
    assert tab.text_content("#figures .badge") == "proved" and not tab.text_content("#result-note")
    for length in 1, 2, 3, 4, 4, 4, program.tokens:
        x = [program.vocab[k] for k in random.integers(len(program.vocab), size=length)]
        found = tab.evaluate(_RUN, list(map(str, x)))
        assert found["step"] == program.undefined(program.ids(x))
        if found["step"] is None:
            assert same(found["output"], compiled(x))
            assert same(
                found["truth"], program.evaluate(program.ids(x))[program.sets.name(program.output)]
            )
            decoded = compiled.trace(x).values
            assert [name for name, _ in found["variables"]] == list(decoded)
            assert all(same(values, decoded[name]) for name, values in found["variables"])


def test_generating(reader):
    tab = reader.open(render(model("adder").data), PHONE)
    question = f"{10**20 - 1}+{1:020}="
    reader.enter(question.replace("+", " + "))
    tab.click("#one-token")
    assert tab.input_value("#input") == question + "1"
    tab.fill("#input", question)
    tab.click("#generate")
    made = tab.text_content("#generated code")
    assert made == "".join(model("adder").generate(question)) and int(made[:21]) == 10**20
    assert tab.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]
    assert reader.open(render(model("reverse").data)).locator("#generate").count() == 0


def test_text_is_read_as_the_model_reads_it_and_stays_text(reader):
    tab = reader.open(render(model("counts").data, ["two"]))
    reader.enter(" <b>  </script> <b> ")
    shown = dict(reader.rows("#result-table"))
    assert shown["input"] == ["<b>", "</script>", "<b>"] and shown["output"] == ["0", "0", "1"]
    labels = tab.locator("#detail .pattern >> nth=0 >> .rows span").all_text_contents()
    assert labels == ["start", *shown["input"]]
    for typed, message in {
        "two <i>": "Unknown token “<i>” at position 1.",
        "two " * 7: "Expected 1 to 6 tokens, got 7.",
        "": "got 0",
    }.items():
        reader.enter(typed)
        assert message in tab.text_content("#input-error")
    reader.open(render(model("first").data))
    reader.enter("a a ")
    assert dict(reader.rows("#result-table"))["input"] == ["a", "␣", "a", "␣"]


def test_a_sequence_on_which_the_program_is_undefined_gets_a_warning(reader):
    for html in render(model("partial").data, "abb"), recorded(model("partial").data, "abb"):
        tab = reader.open(html)
        assert "“same” is undefined" in tab.inner_text("#warning")
        assert tab.text_content("#bound") == "none"
    with pytest.raises(epsformer.EpsformerError, match="unknown token"):
        render(model("partial").data, "abc")


@pytest.mark.parametrize("name", ["induction", "mean"])
def test_a_recording_shows_what_a_run_does(reader, name):
    shown = []
    for html in render(model(name).data), recorded(model(name).data):
        tab = reader.open(html)
        tab.click("#stages li:last-child button")
        tab.click("#raw summary")
        tab.wait_for_selector("#stream table")
        names = [name for name, texts in reader.rows("#stream") if set(texts) != {"0"}]
        shown.append([tab.inner_text("#attention"), names, reader.rows("#decoded")[:3]])
        output, truth = (dict(reader.rows("#decoded"))[row] for row in ("output", "true value"))
        assert output == truth or np.allclose(np.array(output, float), np.array(truth, float))
    assert shown[0] == shown[1]
