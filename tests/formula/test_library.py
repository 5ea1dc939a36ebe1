"""Every name of the library against NumPy or SciPy itself, on constants and on x."""

import itertools
import re
import warnings
from pathlib import Path

import mpmath
import numpy as np
import pytest

import epsformer
from epsformer.errors import CheckError, EpsformerError
from epsformer.formula import library
from epsformer.formula.enclose import enclose
from epsformer.formula.evaluate import evaluate
from epsformer.formula.parsing.parse import parse
from epsformer.numeric.interval import Interval
from tests.formula.names import OF_ARRAYS, OF_ONE, OF_TWO, SCOPE

FLOATS = [
    0.0,
    0.1,
    -0.1,
    0.5,
    0.5000001,
    1.0,
    -1.0,
    2.000001,
    -2.5,
    5.0,
    26.0,
    -40.0,
    1e-200,
    -1e20,
]
SCALARS = [*FLOATS, 2, -3, 0, True, False]
OF_TRUTHS = re.compile(r"logical_|bitwise_|invert|all\(|any\(")
A = np.array([[0.5, -1.25, 2.0], [0.0, 3.0, 0.1], [-0.7, 2.0, 2.0]])
B = np.array([[1.0, 0.3, 2.0], [-2.0, 0.0, 0.25], [0.9, 1.0, -1.5]])
TYPES = {"float": "{}", "int": "where({} > 0.2, 2, -1)", "bool": "({} > 0.2)"}


def numpy_value(text, **values):
    """None where NumPy has no finite value."""
    try:
        with np.errstate(all="ignore"), warnings.catch_warnings():
            warnings.simplefilter("ignore")
            result = np.asarray(eval(text, SCOPE | values))
    except (TypeError, ValueError, IndexError, ArithmeticError):
        return None
    return result if result.dtype.kind in "biuf" and np.isfinite(result).all() else None


def flat(text):
    return f"reshape({text}, (1, -1))"


def constant_value(text):
    return evaluate(parse(flat(text), 1, 1), [[[0.0]]]).ravel()


def test_every_name_is_tried():
    used = set(re.findall(r"\w+", " ".join([*OF_ONE, *OF_TWO, *OF_ARRAYS])))
    assert set(library.NAMES) <= used


@pytest.mark.parametrize("name", OF_ONE + OF_TWO)
def test_a_function_of_constants_has_numpys_value(name):
    pool = [True, False] if OF_TRUTHS.match(name) else SCALARS
    count = 1 if name in OF_ONE else 2
    for args in list(itertools.product(pool, repeat=count))[:: 1 if len(pool) ** count < 30 else 7]:
        text = f"{name}({', '.join(map(repr, args))})"
        if (expected := numpy_value(text)) is not None:
            # SciPy's own error in the far tail, and its single precision for truth values
            tolerance = 1e-6 if isinstance(args[0], bool) else 2e-13
            found = constant_value(text)
            np.testing.assert_allclose(found, expected, tolerance, 1e-320, err_msg=text)


@pytest.mark.parametrize("name", [n for n in OF_ONE + OF_TWO if not OF_TRUTHS.match(n)])
def test_a_function_of_x_encloses_numpys_value(name):
    """With each operand in turn a constant, which must not be rounded on the way."""
    x = np.array(FLOATS)
    texts = [f"{name}(x)"]
    if name in OF_TWO:
        texts = [f"{name}({pair})" for c in FLOATS[1::3] for pair in (f"x, {c}", f"{c}, x")]
    checked, texts = 0, [t for t in texts if not t.startswith("xlogy(x, -")]
    for text in texts:
        found = enclose(parse(text, 1, 1), Interval.point(x[:, None, None]))[:, 0, 0]
        for i, point in enumerate(x):
            expected = numpy_value(text, x=point)
            if expected is not None and found.defined[i]:
                slack = 2e-13 * abs(float(expected)) + 1e-16 * (name == "sinc")
                assert found.lo[i] - slack <= expected <= found.hi[i] + slack, (text, point)
                checked += 1
    assert checked >= 3 * len(texts)


@pytest.mark.parametrize("call", OF_ARRAYS)
def test_a_function_of_arrays_has_numpys_value_and_type(call):
    """Halving shows an integer type, and doubling shows a boolean one."""
    x = np.concatenate([A, B]).reshape(1, 18)
    sources = {"constant": (A.tolist(), B.tolist())}
    sources["x"] = ("x[0, :9].reshape(3, 3)", "x[0, 9:].reshape(3, 3)")
    for (source, (a, b)), (kind, form) in itertools.product(sources.items(), TYPES.items()):
        lines = [f"a = {form.format(f'array({a})')}", f"b = {form.format(f'array({b})')}"]
        values = {line[0]: eval(line[4:], SCOPE | {"x": x}) for line in lines}
        for text in (call, f"r = ravel({call}); r + r + full_like(r, 0.5)"):
            first = numpy_value(call, **values)
            if first is None or (OF_TRUTHS.match(call) and kind != "bool"):
                continue
            *before, last = text.split("; ")
            expected = numpy_value(last, r=first.ravel(), **values)
            try:
                graph = parse("; ".join([*lines, *before, flat(last)]), 1, 18)
            except EpsformerError as error:
                assert source == "x" or kind == "bool", (kind, text, error)
                assert kind != "float" or first.dtype.kind in "bi", (text, error)
                assert re.search("would round or wrap|truth values|takes numbers", str(error))
                continue
            tolerance = 1e-12 if first.dtype.itemsize == 8 else 1e-6
            np.testing.assert_allclose(
                evaluate(graph, x[None]).ravel(), expected.ravel(), tolerance, 1e-13,
                err_msg=f"{source} {kind} {text}",
            )  # fmt: skip


@pytest.mark.parametrize("name", OF_ONE + OF_TWO)
@pytest.mark.parametrize("kind", ["int", "bool"])
def test_integers_and_truth_values_follow_numpy_or_are_refused(name, kind):
    x = np.array([[0.0, 1.0, 1.0, 0.0]])
    args = [TYPES[kind].format(part) for part in ("x", "x[:, [0, 0, 1, 1]]")]
    call = f"{name}({', '.join(args[: 1 if name in OF_ONE else 2])})"
    expected = numpy_value(f"{call} + {call}", x=x)
    try:
        graph = parse(f"{call} + {call}", 1, 4)
    except EpsformerError as error:
        own = numpy_value(call, x=x)
        rounds = own is None or own.dtype.itemsize < 8 or name == "reciprocal"
        assert rounds or (kind == "int" and OF_TRUTHS.match(name)), error
    else:
        found = evaluate(graph, x[None])[0]
        if expected is not None:  # dividing by 0 is undefined here, and 0 in NumPy's integers
            np.testing.assert_allclose(np.where(np.isfinite(found), found, 0), expected, 1e-6)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        *[("1//0.1", 9), ("0.5%0.1", 0.5 % 0.1), ("logaddexp(1, -1e20)", 1), ("-True", -1)],
        *[("arctan2(0, -1)", np.pi), ("reciprocal(2)", 0), ("reciprocal(2.0)", 0.5), ("~True", -2)],
        *[("True + True", 2), ("(1 < 2) + (1 < 2)", 2), ("add(True, True)", 1), ("2**-1", 0.5)],
        *[("full_like([1], 0.5)", 0), ("10**20 + 1 - 10**20", 1), ("2**100", 2.0**100)],
        *[("math.pow(2, 100)", 2.0**100), ("hypot(3e-200, 4e-200)*1e200", 5), ("exp(-inf)", 0)],
        *[("logsumexp([0, -50])", np.exp(-50)), ("softmax(full((2, 2), 1e20))[0, 0]", 0.25)],
        *[("erfc(5)", float(mpmath.erfc(5))), ("len(ones(x.shape + (3,)).ravel())", 3)],
        *[("k = arange(2); where(k > 0, 1/k, 7)[0]", 7), ("det(2*eye(5))", 32)],
    ],
)
def test_constants_that_an_expansion_would_misread(text, expected):
    assert evaluate(parse(text, 1, 1), [[[0.0]]]).item() == pytest.approx(expected, 1e-14, 0)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("x*power(2, 100)", "overflows int64"),
        ("x*reciprocal(where(x > 0, 1, 2))", "would round or wrap"),
        ("(x > 0)*2**62*4", "would round or wrap"),
        ("exp(x > 0)", "float16"),
        ("x.astype(int)", "would round or wrap"),
        ("x*math.remainder(5, 3)", "not supported"),
        ("x*(-8)**(1/3)", "a constant is nan"),
        ("x*(10**400 < 10**401)", "a constant is inf"),
        ("x // inf", "a constant is inf"),
        ("det(x*eye(4))", "at most 3"),
    ],
)
def test_what_numpy_would_round_or_wrap_is_refused(text, message):
    with pytest.raises(EpsformerError, match=message):
        parse(text, 1, 1)


@pytest.mark.parametrize(
    ("text", "x", "expected"),
    [
        ("arctan2(x, -0.1)", 1e-9, mpmath.atan2(1e-9, -0.1)),
        ("hypot(x, 1e-200)*1e200", 0.0, 1),
        ("interp(x, [0, 0.1, 0.3], [1e20, 1, 2])", 0.2, 1.5),
        ("x // 0.1", 1.0, 9),
    ],
)
def test_a_constant_inside_a_spelling_is_not_rounded(text, x, expected):
    found = enclose(parse(text, 1, 1), Interval.point([[[x]]]))
    assert not found.defined.all() or found.lo.item() <= expected <= found.hi.item()


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("floor-division", "floor_divide(1, 0.1) was misread as 10 "),
        ("grid-floor-division", "its value is 9;"),
        ("remainder", "mod(0.5, 0.1) was misread as 0 "),
        ("erfc", "its value is 1.5374597944280"),
        ("logaddexp", "logaddexp(1, -1e+20) was misread as 0 "),
    ],
)
def test_a_saved_file_with_a_misread_constant_fails_with_the_reason(name, message):
    path = Path(__file__).parents[1] / "stored" / "format-1" / "false" / f"{name}.safetensors"
    with pytest.raises(CheckError, match=re.escape(message)):
        epsformer.verify(path)


@pytest.mark.parametrize(
    "text", ["x*(1//0.1)", "x*x + 0.5%0.1", "x*erfc(5)*1e12", "x*logaddexp(1, -1e20)"]
)
def test_a_new_model_of_such_a_formula_keeps_its_bound(text):
    model = epsformer.compile(text, tokens=1, domain=(-1, 1), eps=1e-6)
    assert abs(model([[1.0]]).item() - numpy_value(text, x=1.0)) <= model.certificate.bound + 1e-14
