"""Swaps variables for their values on other inputs, in the weights' own stream.

The certificate does not cover a swap, which can pair values that never meet otherwise. So each
result is compared with the same swap in the program, and is refused if it differs.
"""

from collections.abc import Iterator, Mapping, Sequence
from difflib import get_close_matches
from typing import Any

import numpy as np

from epsformer.errors import EpsformerError
from epsformer.interpret.graph import Circuit
from epsformer.interpret.meaning import in_formula, in_program
from epsformer.interpret.numbers import Numbers
from epsformer.interpret.tokens import Beyond, Swapped
from epsformer.interpret.variable import Array, Patch
from epsformer.model.weights import Weights
from epsformer.problem.values import shown
from epsformer.program.tokens.evaluate import Run
from epsformer.runtime import reference
from epsformer.text import listing, quote

_BEYOND = "takes a later step beyond the values that the weights were built for"


def intervene(circuit: Circuit, x: Any, donors: Mapping[str, Any]) -> Any:
    """The outputs on the batch x, with each variable of ``donors`` as it is on that batch.

    A batch is an array (batch, n, d), or a token model's list of ids. One donor may serve all.
    """
    for name, donor in donors.items():
        _members(circuit, name)
        if len(donor) not in (1, len(x)):
            raise EpsformerError(
                f"the other input for {quote(name)} has {len(donor):,} samples, and x {len(x):,}"
            )
    donors = {name: d if len(d) == len(x) else [d[0]] * len(x) for name, d in donors.items()}
    for name, donor in donors.items():
        for own, other in zip(x, donor, strict=True):
            if len(own) != len(other):
                start = circuit.numbers is None
                raise EpsformerError(
                    f"the other input for {quote(name)} must be as long as x, which has "
                    f"{len(own) - start:,} tokens, not {len(other) - start:,}"
                )
    if circuit.numbers is not None:
        arrays = {name: np.reshape(donor, x.shape) for name, donor in donors.items()}
        return _numbers(circuit, circuit.numbers, x, arrays)
    return [_tokens(circuit, ids, {n: d[k] for n, d in donors.items()}) for k, ids in enumerate(x)]


def _members(circuit: Circuit, name: Any) -> list[str]:
    """The variable, or the lanes of an array that the stream never holds all at once."""
    if name in circuit.variables:
        return [name]
    entries = circuit.numbers.entries.values() if circuit.numbers else ()
    if isinstance(name, str) and (lanes := [e.name for e in entries if e.whole == name]):
        return lanes
    graph = circuit.data.problem.graph
    for given in graph.names if graph else ():
        if given.text == name:
            reason = "it is constant, or no output needs it" if given.kept else _advice([name])
            raise EpsformerError(f"the stream does not hold {quote(name)}: {reason}")
    close = get_close_matches(str(name)[:200], circuit.variables, 1)
    hint = f"did you mean {quote(close[0])}?" if close else "it has " + _quoted(circuit.variables)
    raise EpsformerError(f"the model has no variable {shown(name)}; {hint}")


def _stream(circuit: Circuit, x: Array, donors: Mapping[str, Array]) -> Array:
    """The last stream. Inputs are (batch, n, d), or embedded tokens."""
    weights, patches = circuit.data.weights, list[tuple[Patch, Array]]()
    for name, donor in donors.items():
        own = [p for member in _members(circuit, name) for p in circuit.variables[member].patches]
        last = max(patch.time for patch in own)
        for time, z in zip(range(-1, last + 1), _sublayers(weights, donor, []), strict=False):
            patches += ((patch, z) for patch in own if patch.time == time)
    for z in _sublayers(weights, x, patches):  # noqa: B007
        pass
    return z


def _sublayers(
    weights: Weights, x: Array, patches: Sequence[tuple[Patch, Array]]
) -> Iterator[Array]:
    """The stream after each time from -1 on, and after the patches of that time."""
    layers = {2 * block: layer for layer, block in enumerate(weights.attn_block.tolist())}
    z = reference.embed(weights, x)
    for time in range(-1, 2 * weights.depth):
        if time in layers:
            z = reference.attend(weights, layers[time], z)
        elif time > 0 and time % 2:
            z = reference.feed_forward(weights, time // 2, z)
        for patch, donor in patches:
            z = patch.apply(z, donor) if patch.time == time else z
        yield z


def _numbers(circuit: Circuit, numbers: Numbers, x: Array, donors: Mapping[str, Array]) -> Array:
    """A name of the user's means a node of the formula, and any other a step of the program."""
    problem = circuit.data.problem
    if not len(x):
        return np.zeros((*x.shape[:2], problem.outputs), problem.dtype)
    y = _stream(circuit, x, donors)[..., : problem.outputs]
    graph = problem.graph_at(x.shape[1])
    assert graph is not None
    nodes = {numbers.input: 0} | {name.text: name.node for name in graph.names}
    loose = [name for name in donors if name in nodes and nodes[name] and not numbers.is_kept(name)]
    if given := {name: donor for name, donor in donors.items() if name in nodes}:
        alone = y if len(given) == len(donors) else _stream(circuit, x, given)
        expected = in_formula(graph, x, {nodes[name]: donor for name, donor in given.items()})
        _compare(circuit, alone[..., : problem.outputs], expected, list(given), loose)
    if len(given) < len(donors):
        steps = {}
        for name, donor in donors.items():
            for lane in (f for m in _members(circuit, name) for f in numbers.entries[m].lanes):
                if len(lane.terms) > 1:
                    raise EpsformerError(
                        f"{quote(name)} is a sum of other variables: {_advice([name])}"
                    )
                steps[next(iter(lane.terms))] = donor
        _compare(circuit, y, in_program(numbers.program, x, steps), list(donors), loose)
    return y


def _compare(circuit: Circuit, y: Array, wanted: Array, names: list[str], loose: list[str]) -> None:
    tolerance = 2 * max(circuit.data.problem.eps or 0.0, circuit.data.certificate.bound)
    errors = np.abs(y - wanted).max(axis=(1, 2))
    if not (wrong := np.flatnonzero(~(errors <= tolerance + 1e-14 * np.abs(y).max()))).size:
        return
    place = f" on sample {wrong[0]}" * (len(y) > 1)
    if not np.isfinite(wanted[wrong[0]]).all():
        raise EpsformerError(f"with {_quoted(names)} swapped, the function is undefined{place}")
    cause = f"The swap {_BEYOND}, or changes rows that other values share"
    if loose:
        cause = f"Either the swap {_BEYOND}, or the value was merged with others: {_advice(loose)}"
    raise EpsformerError(
        f"with {_quoted(names)} swapped, the weights differ from the program by "
        f"{errors[wrong[0]]:.2g}{place}. {cause}"
    )


def _tokens(circuit: Circuit, ids: Array, donors: Mapping[str, Array]) -> list[Any]:
    program, weights = circuit.data.problem.token_program, circuit.data.weights
    assert program is not None and weights.embed is not None and weights.unembed is not None
    embedded = {name: weights.embed[donor[None]] for name, donor in donors.items()}
    stream = _stream(circuit, weights.embed[ids[None]], embedded)
    y = program.decode(stream[0, 1:] @ weights.unembed.T)

    sets, given, swap = program.sets, {}, f"with {_quoted(donors)} swapped"
    steps = {sets.name(step): step for step in range(len(sets.steps))}
    for name, donor in donors.items():
        if len(results := Run(sets, donor[1:]).results) <= steps[name]:
            step = quote(sets.name(len(results)))
            raise EpsformerError(f"the step {step} is undefined on the other input")
        given[steps[name]] = results[steps[name]]
    try:
        run = Swapped(sets, ids[1:], given)
    except Beyond as step:
        raise EpsformerError(f"{swap}, {step} has a value that it has on no input") from None
    if run.undefined is not None:
        raise EpsformerError(f"{swap}, the step {quote(sets.name(run.undefined))} is undefined")
    wanted = run.values(program.output)
    tolerance = 2 * max(circuit.data.problem.eps or 0.0, circuit.data.certificate.bound)
    if not (np.allclose(y, wanted, 0, tolerance) if program.numerical else y == wanted):
        raise EpsformerError(f"{swap}, the weights differ from the program: the swap {_BEYOND}")
    return y


def _advice(names: Sequence[str]) -> str:
    return f"mark it, as in named(value, {quote(names[0])}), and it gets rows of its own"


def _quoted(names: Any) -> str:
    return listing(map(quote, names))
