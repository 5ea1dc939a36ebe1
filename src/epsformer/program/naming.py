"""A name for the value of each step, in the user's own words where there are any."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

from epsformer.numeric.rational import ZERO, Q
from epsformer.program.curve import ROOT, Curve
from epsformer.program.form import Form
from epsformer.program.listing import bracketed, form_text, step_text
from epsformer.program.steps import Program, Step
from epsformer.text import clip

LONGEST = 64  # characters of an operand; a longer one is named by its sub-expression
_USUAL = {ROOT: "sqrt({})", Curve("power", -0.5): "1/sqrt({})"}


class Names:
    """``steps`` has a different name for each step that the outputs need.

    A name of the user's goes to no other value. ``input`` is "x" unless the user has taken that.
    """

    def __init__(self, program: Program) -> None:
        self.program = program
        self.steps: list[str] = []
        self._given: dict[tuple[int, ...], list[tuple[str, Form]]] = {}
        for text, form in program.names:
            self._given.setdefault(tuple(form.terms), []).append((text, form))
        meanings = dict(program.names)
        taken = {*meanings, *(name.text for name in (program.graph.names if program.graph else ()))}
        self.input = _free("x", taken, Counter())
        counts: Counter[str] = Counter()
        for index, step in enumerate(program.steps[: program.live]):
            own = step.detail if step.op == "sum" else None
            text = (
                own or (step.op != "input" and self._multiple(Form.of(index))) or self._step(step)
            )
            is_own = meanings.pop(text) if meanings.get(text) == Form.of(index) else None
            self.steps.append(text if is_own else _free(text, taken, counts))
            taken.add(self.steps[-1])

    def stage(self, index: int) -> str:
        """The step's name if that is short, and else the sub-expression that it belongs to."""
        text = self.steps[index]
        return text if len(text) <= LONGEST and "<" not in text else self.program.name(index)

    def form(self, form: Form) -> str:
        plain = len(form.terms) == 1 and form.constant == 0
        return (not plain and self._multiple(form)) or form_text(form, self._operand)

    def _multiple(self, form: Form) -> str | None:
        """``form`` in terms of a value that the user has named, if it has the same direction."""
        best = None
        for text, named in self._given.get(tuple(form.terms), []):
            first = next(iter(form.terms))
            scale: Q = form.terms[first] / named.terms[first]
            if not (rest := form - named.scaled(scale)).terms:
                found = form_text(Form({0: scale}, rest.constant), [text].__getitem__)
                best = found if best is None or len(found) < len(best) else best
        return best

    def _operand(self, index: int) -> str:
        text = self.steps[index]
        if len(text) > LONGEST:
            return f"<within {clip(self.program.name(index), LONGEST)}>"
        return bracketed(text) if " " in text else text

    def _step(self, step: Step) -> str:
        args, graph = [self.form(form) for form in step.args], self.program.graph
        if step.op == "input" and graph is not None and graph.features == 1:
            return self.input
        if step.op == "curve" and step.detail == Curve("power", -1.0):
            return f"1/{bracketed(args[0])}"
        if step.op == "curve" and step.detail.name == "power" and step.detail in _USUAL:
            return _USUAL[step.detail].format(args[0])
        return step_text(step, args)


def _free(text: str, taken: set[str], counts: Counter[str]) -> str:
    """``text``, or that with the first number that makes it new. ``counts`` has those tried."""
    while True:
        counts[text] += 1
        if (name := text if counts[text] == 1 else f"{text} #{counts[text]}") not in taken:
            return name


def respelled(
    names: Iterable[tuple[str, Form]], equal: Iterable[tuple[Form, Form]]
) -> Iterator[tuple[str, Form]]:
    """Each name as it is, and again after each part of it has given way to its ``equal``.

    A rule may put one step in the place of a sum of others, and the name should follow it there.
    """
    by_step: dict[Any, list[tuple[Form, Form]]] = defaultdict(list)
    for part, new in sorted(equal, key=lambda pair: -len(pair[0].terms)):
        by_step[min(part.terms)].append((part, new))
    for text, form in names:
        yield text, form
        for step in sorted(form.terms):
            for part, new in by_step.get(step, ()):
                share = form.terms.get(step, ZERO) / part.terms[step]
                rest = form - part.scaled(share)
                if share != 0 and not rest.terms.keys() & part.terms.keys():
                    yield text, (form := rest + new.scaled(share))
