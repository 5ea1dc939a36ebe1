"""A program in words."""

from collections.abc import Callable, Sequence

from epsformer.numeric.rational import Q, nearest
from epsformer.program.form import Form
from epsformer.program.steps import Program, Step

KINDS = ("shared", "token", "other", "pair")
MOST_TERMS = 8  # that are shown of a form, or of a table


def listing(program: Program) -> list[str]:
    """One line for each step that the outputs need, with its kind, and one for each output."""
    names = [f"v{index}" for index in range(program.live)]
    lines = []
    for name, step in zip(names, program.steps, strict=False):
        args = [form_text(form, names.__getitem__) for form in step.args]
        lines.append(f"{KINDS[step.kind]:<6} {name} = {step_text(step, args)}")
    for text, form in program.names:
        lines.append(f"name   {text} = {form_text(form, names.__getitem__)}")
    for number, form in enumerate(program.outputs):
        lines.append(f"output y[:, {number}] = {form_text(form, names.__getitem__)}")
    return lines


def form_text(form: Form, name: Callable[[int], str]) -> str:
    """The first few terms of ``form``, and its constant."""
    parts = [(c, name(v)) for v, c in list(form.terms.items())[:MOST_TERMS]]
    terms = ["+-"[c < 0] + (f"{_number(abs(c))}*" if abs(c) != 1 else "") + v for c, v in parts]
    terms += ["+..."] * (len(form.terms) > len(parts))
    if form.constant != 0 or not terms:
        terms.append("+-"[form.constant < 0] + _number(abs(form.constant)))
    return " ".join([terms[0].removeprefix("+"), *(f"{t[0]} {t[1:]}" for t in terms[1:])])


def bracketed(text: str) -> str:
    """``text``, in brackets unless it is a name, a call or an entry."""
    depth, outside = 0, ""
    for character in text:
        depth += (character in "([<") - (character in ")]>")
        outside += character * (depth == 0)
    return f"({text})" if set(outside) & set("+-*/ ") else text


def step_text(step: Step, args: Sequence[str]) -> str:
    """The step as a formula in the texts of its arguments."""
    factors, detail = list(map(bracketed, args)), step.detail
    match step.op:
        case "input":
            return f"x[:, {detail}]"
        case "position":
            ones = [j for j, value in enumerate(detail) if value != 0]
            if len(ones) == 1 and detail[ones[0]] == 1:
                return f"is_token({ones[0]})"
            return f"by_position({_numbers(detail)})"
        case "unknown":
            return f"within({_number(detail[0])})"
        case "sum":
            return factors[0]
        case "square":
            return f"{factors[0]}**2"
        case "product" | "select":
            return "*".join(factors)
        case "pick" if args[0].startswith("x[:, ") and args[0][5:-1].isdigit():
            return args[0].replace(":", str(detail))
        case "pick":
            return f"{factors[0]}[{detail}]"
        case "ranked":
            return f"sort({args[0]})"
    if hasattr(detail, "text"):
        return detail.text(*args)
    name = {"max": "maximum", "min": "minimum", "top": "max"}.get(step.op, step.op)
    return f"{name}({', '.join(args)})"


def _number(value: Q) -> str:
    return f"{nearest(value):.6g}" if abs(value) < 2**1023 else "huge"


def _numbers(values: Sequence[Q]) -> str:
    return ", ".join([*map(_number, values[:MOST_TERMS]), *["..."] * (len(values) > MOST_TERMS)])
