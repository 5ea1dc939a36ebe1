"""The user's names survive, each variable is where it says, and its hooks work."""

import numpy as np
import pytest

import epsformer
from epsformer import EpsformerError, rasp
from epsformer.check.circuit import inspect
from epsformer.program.naming import Names
from tests.interpret import models
from tests.interpret.patching import Network
from tests.interpret.test_swaps import ARCHITECTURES, FORMULAS, swapped


@ARCHITECTURES
@pytest.mark.parametrize(("formula", "features", "names"), FORMULAS)
def test_each_name_is_in_the_stream_at_its_time(formula, features, names, architecture):
    model = models.formula(formula, architecture, features=features)
    x = np.random.default_rng(0).uniform(-1, 1, (4, features))
    values, written = swapped(formula, x, {}), Network(model).run(x[None])
    times = {name: time for name, time, *_ in Network(model).nodes}
    for name in names.split():
        variable = model.circuit().variables[name]
        [found] = variable.decode(sum(written[n] for n in times if times[n] <= variable.time))
        assert variable.named == (name != "x")
        np.testing.assert_allclose(found, np.broadcast_to(values[name], found.shape), atol=1e-4)


@ARCHITECTURES
def test_a_callables_names_reach_variables_rows_and_stages(architecture):
    def f(x):
        centred = epsformer.named(x - x.mean(), "centred")
        return centred / np.sqrt(epsformer.named((centred**2).mean(), "spread") + 0.1)

    model = models.formula(f, architecture)
    variables, names = model.circuit().variables, {"centred", "spread"}
    assert variables["centred"].parents == ("x", "mean(x)")
    assert variables["mean(x)"].components == ("a0.h0",)
    assert variables["centred**2"].parents == ("centred",)
    assert names <= {row for rows in model.trace(np.zeros((4, 1))).rows for row in rows}
    assert names <= {part for stage in model.stages for part in stage.name.split(" | ")}
    for variable in variables.values():
        assert set(variable.components) <= set(model.circuit().nodes)
        assert all(variables[name].block <= variable.block for name in variable.parents)


@pytest.mark.parametrize(
    "formula",
    [
        "x[::-1] * arange(4)[:, None] + cumsum(x, axis=0)",
        "named(x*x, 'x') * mean(x)",
        "named(x*x, 'mean(x)') * mean(x)",
        "named(x*x, 'a') * named(abs(x), 'a') * named(max(x), 'a #2')",
    ],
)
def test_no_two_values_share_a_name(formula):
    model = models.formula(formula)
    program, _ = inspect(model.data)
    assert len(set(Names(program).steps)) == len(model.circuit().variables) == program.live
    x = np.random.default_rng(0).uniform(-1, 1, (4, 1))
    trace = model.trace(x, by="block")
    for rows in trace.rows:
        used = [name for name in rows if name != "0"]
        assert len(set(used)) == len(used)
    if "named" in formula:  # the user's name goes to the user's value
        variable = model.circuit().variables[formula.split("'")[1]]
        np.testing.assert_allclose(variable.decode(trace.states[variable.block]), x * x, atol=1e-4)


@pytest.mark.parametrize("hidden", [False, True])
def test_token_variables_decode_to_the_programs_values(hidden):
    model = models.gallery("dyck").disguise(0) if hidden else models.gallery("dyck")
    variables, states = model.circuit().variables, model.trace("([])(", by="block").states
    wanted = {"opened": [1, 2, 2, 2, 3], "depth": [1, 2, 1, 0, 1], "tokens": list("([])(")}
    for name, values in wanted.items():
        assert variables[name].decode(states[variables[name].block]) == values
    assert set(variables["balanced"].parents) == {"depth", "broken"}
    with pytest.raises(EpsformerError, match="expected a stream of shape"):
        variables["depth"].decode(np.zeros(3))


def test_a_token_name_is_never_fused_away():
    upper = rasp.Map(str.upper, rasp.tokens).named("upper")
    model = epsformer.compile(rasp.Map(lambda t: t == "A", upper), vocab="ab", tokens=3)
    assert model.circuit().variables["upper"].values == ("A", "B")
    assert model.intervene("aab", {"upper": "baa"}) == [False, True, True]


@pytest.mark.parametrize("name", ["induction", "reverse", "narrow", "wide"])
def test_transformer_lens_reads_and_patches_each_variable(name):
    torch = pytest.importorskip("torch")
    pytest.importorskip("transformer_lens")
    if name in models.TOKENS:
        model, x, other = models.gallery(name).disguise(0), "abcab", "cabbc"
        tensors = (bridge := model.to_lens()).to_tokens([x, other])
    else:
        model = models.formula("m = mean(x); c = x - m; y = c*abs(c); y", name, features=2)
        x, other = pair = np.random.default_rng(0).uniform(-1, 1, (2, 4, 2))
        bridge, tensors = model.to_lens(), torch.tensor(pair)
    program, states = model.data.problem.token_program, model.trace(other, by="block").states
    _, cache = bridge.run_with_cache(tensors[1:])
    for variable in model.circuit().variables.values():
        y = bridge.run_with_hooks(tensors[:1], fwd_hooks=variable.patch(cache))[0].detach().numpy()
        wanted = model.intervene(x, {variable.name: other})
        [read], held = (
            variable.decode(cache[variable.hook]),
            variable.decode(states[variable.block]),
        )
        if program is None:
            np.testing.assert_allclose(y, wanted, atol=1e-9)
            np.testing.assert_allclose(read, held, atol=1e-9)
        else:
            assert (program.decode(y[1:]), read) == (wanted, held)
