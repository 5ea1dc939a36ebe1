"""A token model's sample, its program for the page's script, and its result on one sequence."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from epsformer.model.data import ModelData
from epsformer.program.tokens import TokenProgram
from epsformer.program.tokens.details import COPIES, REALS
from epsformer.program.tokens.evaluate import Run, default_place
from epsformer.program.tokens.sets import Sets
from epsformer.program.tokens.values import Value, identity, number
from epsformer.rasp import library
from epsformer.report.script import plain, plain_list
from epsformer.text import clip

Ids = NDArray[np.int64]

_READABLE, _KINDS, _TRIES = 8, 4, 20  # tokens in a sample, different ones, and samples of a length


def choose_sequence(program: TokenProgram, given: Any) -> Ids:
    """``given``; the prompt of a gallery program like this one; or a short, seeded sequence.

    That has few kinds of token, so that some repeat, and the program is defined on it if possible.
    """
    if given is not None:
        return program.ids(given)
    for example in library.gallery().values():
        if (tuple(example.vocab), example.tokens) == (program.vocab, program.tokens):
            return program.ids(example.prompt)
    random = np.random.default_rng(3)
    for length in range(min(program.tokens, _READABLE), 0, -1):
        for _ in range(_TRIES):
            kinds = random.permutation(program.start)[:_KINDS]
            ids = np.r_[program.start, random.choice(kinds, length)]
            if program.undefined(ids) is None:
                return ids
    return ids


def text(value: Value) -> str:
    """
    >>> text("a"), text(None), text(1 / 3), text((1, "a"))
    ('a', 'None', '0.333333333333', "(1, 'a')")
    """
    if isinstance(value, float):
        return f"{value:.12g}"
    return clip(value if isinstance(value, str) else repr(value), 60)


def for_script(program: TokenProgram) -> dict[str, Any]:
    """The vocabulary, and the steps with all that `Run` would look up about them."""
    sets = program.sets
    as_numbers = {a for i, args in enumerate(sets.args) if sets.op(i) in REALS for a in args[:2]}
    as_places = {a for i, args in enumerate(sets.args) if sets.op(i) not in REALS for a in args} | (
        {program.output} if not program.numerical else set()
    )
    steps = []
    for index in range(len(sets.steps)):
        step = {"op": sets.op(index), "name": sets.name(index), **_detail(sets, index)}
        if sets.op(index) in REALS:
            needs_numbers = index in as_places
        else:
            is_output = program.numerical and index == program.output
            needs_numbers = (index in as_numbers or is_output) and sets.op(index) != "selector"
        steps.append(step | ({"numbers": plain_list(sets.numbers(index))} if needs_numbers else {}))
    return {
        "words": list(map(str, program.vocab)),
        "labels": list(map(text, program.labels)),
        "steps": steps,
        "output": program.output,
        "labelOf": _label_of(program),
    }


def result(data: ModelData, ids: Ids, stream: NDArray[Any], held: int) -> dict[str, Any]:
    """What the script would find on ``ids``, for the first ``held`` positions."""
    program, unembed = data.problem.token_program, data.weights.unembed
    assert program is not None and unembed is not None
    logits, run = stream[1:] @ unembed.T, Run(program.sets, ids[1:])
    output = logits[:, 0] if program.numerical else logits.argmax(axis=1)
    truth = error = None
    if run.undefined is None and program.numerical:
        truth = np.array([number(value) for value in run.values(program.output)])
        error = plain(np.abs(output - truth).max())
    elif run.undefined is None:
        places = {identity(label): place for place, label in enumerate(program.labels)}
        truth = np.array([places[identity(value)] for value in run.values(program.output)])
        error = int((output != truth).sum())
    shown = [values[: held - 1].tolist() for values in (output, truth) if values is not None]
    columns = [[["NaN"], *([plain(value)] for value in values)] for values in shown]
    used = set() if program.numerical else {place for values in shown for place in values}
    return {
        "x": [text(program.vocab[token]) for token in ids[1:held]],
        "output": columns[0],
        "truth": None if truth is None else columns[1],
        "labels": {place: text(program.labels[place]) for place in used},
        "error": error,
        "standing": "inside" if run.undefined is None else "undefined",
        "step": None if run.undefined is None else program.sets.name(run.undefined),
    }


def _label_of(program: TokenProgram) -> list[int]:
    """For each value of the output step, its place among the model's outputs."""
    places = {identity(label): place for place, label in enumerate(program.labels)}
    values = () if program.numerical else program.sets.values(program.output)
    return [places[identity(value)] for value in values]


def _detail(sets: Sets, index: int) -> dict[str, Any]:
    op, detail, args = sets.op(index), sets.steps[index].detail, list(sets.args[index])
    if op == "table":
        entries = detail.entries
        return {"args": args, "width": entries.shape[-1], "entries": entries.ravel().tolist()}
    if op == "selector":
        return {"args": args, "width": detail.entries.shape[1], **detail.to_json()}
    if op == "linear":
        return {"args": args, **detail.to_json()}
    found: dict[str, Any] = {"args": args[:1], "selectors": list(sets.selectors(index))}
    if op == "count":
        return found | {"least": sets.values(index)[0]}
    if op == "average":
        return found | {"otherwise": plain(number(detail.value))}
    if op in COPIES:
        return found | {
            "otherwise": None if sets.never_empty(index) else default_place(sets, index)
        }
    return {}
