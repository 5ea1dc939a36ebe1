"""Dealing out shared values to the tokens, which is where a linear map over them shows."""

from collections.abc import Sequence

from epsformer.numeric.rational import ZERO, Q
from epsformer.program.algebra import total
from epsformer.program.form import Form
from epsformer.program.matrix import Matrix
from epsformer.program.pairs import Pairs
from epsformer.program.recorder import MAX_POSITIONS


def arrange(algebra: Pairs, forms: Sequence[Form]) -> Form:
    """As `Algebra.scatter` of shared forms, with the picks of each value as one linear map."""
    if all(form is forms[0] or form == forms[0] for form in forms):
        return forms[0]
    maps: dict[str, tuple[Form, list[dict[int, Q]]]] = {}
    sources: dict[str, list[dict[int, Q]]] = {}
    rests = []
    for j, form in enumerate(forms):
        rest = {}
        for name, c in form.terms.items():
            if (step := algebra.steps[name]).op != "pick":
                rest[name] = c
                continue
            if name not in sources:
                if (key := algebra.signature(step.args[0])) not in maps:
                    maps[key] = step.args[0], [{} for _ in forms]
                sources[name] = maps[key][1]
            sources[name][j][step.detail] = c
        rests.append(Form(rest, form.constant))
    first = rests[0].terms.items()
    common = Form({v: c for v, c in first if all(r.terms.get(v, ZERO) == c for r in rests)})
    if maps and algebra.tokens**2 > MAX_POSITIONS:
        return algebra.scatter(forms)
    mixed = [algebra.mix(Matrix.of_rows(rows), a) for a, rows in maps.values()]
    return total([common, *mixed, algebra.scatter([rest - common for rest in rests])])
