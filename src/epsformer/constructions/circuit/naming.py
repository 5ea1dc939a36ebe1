"""Words for what a row holds and what a stage does."""

from epsformer.numeric.rational import nearest
from epsformer.program.curve import ROOT
from epsformer.program.form import Form
from epsformer.program.steps import Program, Step

LONGEST = 64  # characters of an operand; a longer one is named by its sub-expression

PURPOSES = {
    "sum": "Gather terms of a long sum in one row.",
    "abs": "Take the absolute value, exactly, as two ReLUs.",
    "max": "Compare two values, exactly, with one ReLU.",
    "min": "Compare two values, exactly, with one ReLU.",
    "select": "Keep a value at some positions only.",
    "square": "Square by folding: each block divides the error by 25.",
    "product": "Multiply, as a difference of two squares: each block divides the error by 9.",
    "curve": "Tabulate the function with ReLUs, then correct it between the knots with products.",
    "mean": "Average over the tokens with a uniform head.",
    "top": "Find the largest value over the tokens with a sharp head.",
    "pick": "Give one token's value to all, with a head that attends to its position.",
}

OUTPUT = ("output", "Write the result to the first rows.")


class Names:
    """A formula for the value of each step."""

    def __init__(self, program: Program) -> None:
        self.program = program
        self.steps: list[str] = []
        for step in program.steps[: program.live]:
            self.steps.append(self._step(step))

    def stage(self, index: int) -> str:
        """The step's formula if that is short, and else the sub-expression that it belongs to."""
        text = self.steps[index]
        return text if len(text) <= LONGEST and "<" not in text else self.program.name(index)

    def form(self, form: Form) -> str:
        parts = [(nearest(c), self._operand(v)) for v, c in list(form.terms.items())[:8]]
        terms = [f"{c:+.6g}*{name}" if abs(c) != 1 else "+-"[c < 0] + name for c, name in parts]
        terms += ["+..."] * (len(form.terms) > len(parts))
        terms += [f"{nearest(form.constant):+.6g}"] * (form.constant != 0 or not terms)
        return " ".join([terms[0].removeprefix("+"), *(f"{t[0]} {t[1:]}" for t in terms[1:])])

    def factor(self, form: Form) -> str:
        """``form``, in brackets unless it is one plain term."""
        text = self.form(form)
        if form.constant == 0 and list(form.terms.values()) == [1]:
            step = self.program.steps[next(iter(form.terms))]
            power = step.op == "curve" and step.detail.name in ("power", "base")
            power = power and step.detail != ROOT
            if not (power or step.op in ("square", "product", "select")):
                return text
        return f"({text})"

    def _operand(self, index: int) -> str:
        text = self.steps[index]
        return text if len(text) <= LONGEST else f"<within {self.program.name(index)[:LONGEST]}>"

    def _step(self, step: Step) -> str:
        plain = [self.form(form) for form in step.args]
        factors = [self.factor(form) for form in step.args]
        match step.op:
            case "input":
                return "x" if self.program.graph.features == 1 else f"x[:, {step.detail}]"
            case "position":
                ones = [j for j, value in enumerate(step.detail) if value != 0]
                single = len(ones) == 1 and step.detail[ones[0]] == 1
                return f"is_token({ones[0]})" if single else "by_position(...)"
            case "unknown":
                return "0"
            case "sum":
                return factors[0]
            case "square":
                return f"{factors[0]}**2"
            case "product" | "select":
                return "*".join(factors)
            case "pick" if plain[0].startswith("x[:, ") and plain[0][5:-1].isdigit():
                return plain[0].replace(":", str(step.detail))
            case "pick":
                return f"{factors[0]}[{step.detail}]"
            case "curve" if step.detail.name == "power":
                root, exponent = f"sqrt({plain[0]})", step.detail.parameter
                usual = {0.5: root, -0.5: f"1/{root}", -1: f"1/{factors[0]}"}
                return usual.get(exponent, f"{factors[0]}**{exponent:g}")
            case "curve" if step.detail.name == "base":
                return f"{step.detail.parameter:g}**{factors[0]}"
            case "curve":
                return f"{step.detail.name}({plain[0]})"
        name = {"max": "maximum", "min": "minimum", "top": "max"}.get(step.op, step.op)
        return f"{name}({', '.join(plain)})"
