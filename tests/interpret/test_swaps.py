"""A swap in the weights gives what the same swap gives in plain NumPy, or in plain RASP."""

import numpy as np
import pytest

import epsformer
from epsformer import EpsformerError, rasp
from epsformer.rasp import library
from tests.interpret import models

ARCHITECTURES = pytest.mark.parametrize("architecture", ["narrow", "wide"])

# A formula, its features, and the names to swap. The last statement is the result.
FORMULAS = [
    ("m = mean(x); c = x - m; v = mean(c*c); y = c/sqrt(v + 0.1); y", 1, "x m c v y"),
    ("c = x - mean(x); c*c + x", 1, "c"),
    ("c = named(x - mean(x, axis=0), 'c'); d = maximum(c, x*x); d*c", 2, "x c d"),
    ("c = x - mean(x, axis=1, keepdims=True); s = c*c; s + 1", 3, "c s"),
    ("e = named(exp(x), 'e'); e/sum(e)", 1, "e"),
    ("r = x[::-1]; a = abs(r); 2*a - x", 1, "r a"),
    ("s = named(sort(x, axis=0), 's'); t = max(s*x); t + s", 1, "s t"),
    ("a = named(x*x, 'a'); a", 1, "a"),
    ("e = exp(-x); s = 1/(1 + e); s*mean(x)", 1, "s"),
]


def swapped(formula, x, donors):
    """The formula's statements, run by Python, with some names as they are on other inputs."""

    def run(x, given):
        *statements, result = formula.split("; ")
        scope = vars(np) | {"x": given.get("x", x), "named": lambda value, _: value}
        for statement in statements:
            exec(statement, scope)
            scope |= given
        return scope | {"result": eval(result, scope)}

    return run(x, {name: run(donor, {})[name] for name, donor in donors.items()})


@ARCHITECTURES
@pytest.mark.parametrize(("formula", "features", "names"), FORMULAS)
def test_a_swap_of_numbers_is_the_formulas(formula, features, names, architecture):
    model = models.formula(formula, architecture, features=features)
    x, *others = np.random.default_rng(0).uniform(-1, 1, (3, 5, 4, features))
    names = names.split()
    for chosen in [*([name] for name in names), names[-2:]]:
        donors = dict(zip(chosen, others, strict=False))
        wanted = [
            swapped(formula, x[k], {name: d[k] for name, d in donors.items()})["result"]
            for k in range(len(x))
        ]
        np.testing.assert_allclose(model.intervene(x, donors), wanted, rtol=0, atol=2e-4)


@ARCHITECTURES
def test_a_step_without_a_name_is_swapped_by_its_expression(architecture):
    model = models.formula("s = x*x; s * mean(x)", architecture)
    x, a, b = np.random.default_rng(0).uniform(-1, 1, (3, 4, 1))
    np.testing.assert_allclose(model.intervene(x, {"mean(x)": a}), x * x * a.mean(), atol=1e-4)
    both = model.intervene(x, {"mean(x)": a, "s": b})
    np.testing.assert_allclose(both, b * b * a.mean(), atol=1e-4)
    np.testing.assert_array_equal(model.intervene(x, {}), model(x, "reference"))


@ARCHITECTURES
def test_a_marked_value_of_pairs_is_a_variable(architecture):
    formula = "d = named(abs(x - x.T), 'd'); max(d, axis=1, keepdims=True) - x"
    model = models.formula(formula, architecture)
    x, other = np.random.default_rng(0).uniform(-1, 1, (2, 4, 1))
    variable = model.circuit().variables["d"]
    held = variable.decode(model.trace(x, by="block").states[variable.block])
    np.testing.assert_allclose(held, abs(x - x.T), atol=1e-4)
    wanted = swapped(formula, x, {"d": other})["result"]
    np.testing.assert_allclose(model.intervene(x, {"d": other}), wanted, atol=2e-4)


@pytest.mark.parametrize("name", ["sort", "attention", "cone"])
def test_each_step_may_be_swapped_for_itself(name):
    model = models.gallery(name)
    x = models.inputs(model, np.random.default_rng(0), 3)
    for variable in model.circuit().variables:
        np.testing.assert_allclose(
            model.intervene(x, {variable: x}), model(x, "reference"), atol=1e-9
        )


def test_every_length_and_one_donor_for_a_batch():
    model = models.formula("m = mean(x); x*m", "wide", tokens=range(1, 6))
    for n in model.lengths:
        x, other = np.random.default_rng(n).uniform(-1, 1, (2, 3, n, 1))
        y = model.intervene(x, {"m": other[0]})
        np.testing.assert_allclose(y, x * other[0].mean(), atol=1e-4)
        assert model.intervene(x[:0], {"m": other[0]}).shape == (0, n, 1)


@pytest.mark.parametrize(
    "formula", ["e = {}; log(1 + e)*mean(x)", "e = {}; (e + x)*(e - mean(x))"], ids=["curve", "sum"]
)
def test_a_merged_value_is_refused_until_it_is_marked(formula):
    value = "exp(x)" if "log" in formula else "2*x"
    x, other = np.random.default_rng(0).uniform(-1, 1, (2, 4, 1))
    with pytest.raises(EpsformerError, match=r"named\(value, 'e'\)"):
        models.formula(formula.format(value)).intervene(x, {"e": other})
    marked = formula.format(f"named({value}, 'e')")
    y = models.formula(marked).intervene(x, {"e": other})
    np.testing.assert_allclose(y, swapped(marked, x, {"e": other})["result"], atol=2e-4)


def test_a_swap_beyond_what_the_weights_were_built_for_is_refused():
    model = models.formula("a = named(-x, 'a'); exp(a)*x", tokens=1)
    assert model.intervene([[0.5]], {"a": [[0.0]]}) == pytest.approx(0.5, abs=1e-4)
    with pytest.raises(EpsformerError, match="beyond the values"), pytest.warns(match="outside"):
        model.intervene([[0.5]], {"a": [[-3.0]]})


@pytest.mark.parametrize("hidden", [False, True])
@pytest.mark.parametrize("dtype", ["float64", "float32"])
def test_induction_looks_the_token_up_among_the_donors(hidden, dtype):
    model = models.gallery("induction", dtype=dtype, tokens=12)
    model, rng = model.disguise(0) if hidden else model, np.random.default_rng(0)
    pairs = [rng.choice(list("abcd"), (2, rng.integers(1, 13))).tolist() for _ in range(20)]
    wanted = [
        [
            next((x[i] for i in range(j, 0, -1) if other[i - 1] == token), "a")
            for j, token in enumerate(x)
        ]
        for x, other in pairs
    ]
    xs, others = zip(*pairs, strict=True)
    assert model.intervene(xs, {"previous": others}) == wanted
    assert model.intervene(xs, {"induction": others}) == model(others, "reference")
    assert model.intervene(xs, {"tokens": others}) == model(others, "reference")


def test_the_adder_takes_its_carries_from_another_sum():
    model = epsformer.compile(library.adder(2), vocab="0123456789+=", tokens=8, causal=True)
    for each in (model, model.disguise(0)):
        assert each("12+34=04", "reference")[-3:] == list("046")
        assert each.intervene("12+34=04", {"carry": "57+68=12"})[-3:] == list("156")


def test_a_numerical_output_follows_the_swap():
    flags = (rasp.tokens == "a").named("flags")
    model = epsformer.compile(library.fraction(flags), vocab="ab", tokens=4, causal=True)
    y = model.disguise(0).intervene("bbbb", {"flags": "abba"})
    assert y == pytest.approx([1, 1 / 2, 1 / 3, 1 / 2], abs=1e-6)


@pytest.mark.parametrize(
    ("name", "x", "swaps", "message"),
    [
        ("induction", "abc", {"prevous": "abc"}, "did you mean 'previous'"),
        ("induction", "abc", {3: "abc"}, "no variable 3; it has 'tokens'"),
        ("induction", "abc", {"previous": "ab"}, "has 3 tokens, not 2"),
        ("induction", "abc", {"previous": ["abc", "cba"]}, "has 2 samples, and x 1"),
        ("induction", "abc", {"previous": "abz"}, "'z'"),
        ("induction", "abc", ["previous"], "must map the names"),
        ("square", [[0.5]], {"x": [[0.5, 1]]}, "shape"),
    ],
)
def test_a_bad_request_names_its_fault(name, x, swaps, message):
    with pytest.raises(EpsformerError, match=message):
        models.gallery(name).intervene(x, swaps)
