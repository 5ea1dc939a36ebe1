"""The variable of a curve: the earliest one, unless a later one shows a singularity's limit."""

from dataclasses import replace
from typing import Any

from epsformer.constructions.circuit.passes.variables import has_pole, key
from epsformer.errors import EpsformerError
from epsformer.numeric.rational import Span
from epsformer.program.curves.survey import survey
from epsformer.program.form import Form
from epsformer.program.ranges import find_ranges
from epsformer.program.region import Region
from epsformer.program.rewrite import UNBUILT, Inapplicable
from epsformer.program.rules.fusion import Steps, as_expression, behind
from epsformer.program.steps import Program, Step
from epsformer.program.support.probing import cone

MAX_CHOICES = 32


def staged(program: Program, region: Region, steps: Steps, part: Form, earliest: Form) -> Form:
    """With u = x² - 2, sin(u)/u has a limit at a rational u, but at no rational x."""
    inside = [steps[k] for k in behind(steps, part, earliest.terms)]
    if not any(map(has_pole, inside)):
        return earliest

    def has_no_pole(variable: Form) -> bool:
        span, dag = span_of(program, region, variable), as_expression(steps, part, variable).dag
        return span is None or not survey(dag, span).unbounded

    later = []
    forms = dict.fromkeys(key(arg) for step in inside for arg in step.args if arg.terms)
    for variable in [Form(dict(form)) for form in forms if form != key(earliest)][:MAX_CHOICES]:
        try:
            later += [variable] * (len(as_expression(steps, part, variable).dag.nodes) > 1)
        except Inapplicable:
            continue
    return next(filter(has_no_pole, [earliest, *later]), earliest) if later else earliest


def span_of(program: Program, region: Region, variable: Form) -> Span | None:
    """The range of a form. None if it cannot be found yet."""
    last = Step("sum", (variable,))
    order = cone(replace(program, steps=(*program.steps, last)), len(program.steps))
    if any(program.steps[k].op in UNBUILT for k in order):
        return None
    forms: dict[Any, Form] = {k: Form.of(number) for number, k in enumerate(order)}
    steps = tuple(
        replace(step, args=tuple(arg.substituted(forms) for arg in step.args))
        for step in (program.steps[k] for k in order)
    )
    count, outputs = len(steps), (variable.substituted(forms),)
    alone = replace(program, steps=steps, live=count, needed=count, outputs=outputs, facts=())
    try:
        return find_ranges(alone, region).outputs[0]
    except EpsformerError:
        return None
