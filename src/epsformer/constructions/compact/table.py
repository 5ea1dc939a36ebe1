"""A model of a table of rows."""

from dataclasses import dataclass

import numpy as np

from epsformer.constructions.compact import context
from epsformer.constructions.compact.draft import Array, Draft
from epsformer.constructions.compact.exact import require_moderate
from epsformer.constructions.compact.lookup import lookup_blocks
from epsformer.constructions.compact.projection import Projection
from epsformer.constructions.compact.readout import precision, read_out, readout_blocks, to_integers
from epsformer.constructions.size import require_fit, sized
from epsformer.errors import EpsformerError
from epsformer.model.certificate import format_bound
from epsformer.model.data import ModelData
from epsformer.model.plan import Plan
from epsformer.problem import Problem, Table
from epsformer.progress import Progress

_DIRECTIONS = 4  # tried before rows are said to be too close


@dataclass(frozen=True)
class Entries:
    """What the model can tell apart: a kind of token among a multiset of kinds.

    ``first`` is one token of each entry, as an index into rows × tokens. The entry's value is
    ``integers`` (entries, k) times 2^``exponents``.
    """

    projection: Projection
    first: Array
    integers: Array
    exponents: Array


def plan_table(problem: Problem, table: Table) -> Plan:
    """The size of the model, or the refusal that `build_table` would give."""
    return _plan(problem, table, _entries(problem, table))


def build_table(problem: Problem, table: Table, progress: Progress) -> ModelData:
    """One step for each kind of token, and one lookup for each entry."""
    progress("building", 0, 3)
    entries = _entries(problem, table)
    require_fit(problem, lambda _: _plan(problem, table, entries))
    progress("building", 1, 3)
    projection, draft = entries.projection, Draft(problem)
    if problem.tokens == 1:
        tags = context.counting_tags(len(projection.edges), 1)
    else:
        tags = context.random_tags(projection.members, len(entries.first), problem.seed)
    projection.add_to(draft, tags.values)
    codes = context.give_context(draft, tags, projection.members).ravel()[entries.first]
    order = np.argsort(codes)
    read_out(draft, codes[order], entries.integers[order], entries.exponents)
    progress("building", 2, 3)
    data = draft.certify(np.pad(projection.pos, ((0, 0), (0, draft.width - problem.features))), {})
    progress("building", 3, 3)
    if data.certificate.bound > (eps := problem.eps or 0.0):
        raise _below_floor(eps, data.certificate.bound)
    return data


def _plan(problem: Problem, table: Table, entries: Entries) -> Plan:
    n, count = problem.tokens, len(entries.first)
    depth = entries.projection.blocks() + context.context_blocks(n)
    depth += count if n > 1 else lookup_blocks(np.arange(count))
    return sized(
        problem,
        depth=depth + readout_blocks(entries.exponents),
        width=max(problem.features, problem.outputs),
        attention=int(n > 1),
        extra_bytes=table.inputs.nbytes + table.outputs.nbytes,
    )


def _entries(problem: Problem, table: Table) -> Entries:
    """Give each entry the middle of the outputs that share it, if that is within eps of all."""
    require_moderate("the table's inputs", table.inputs)
    require_moderate("the table's outputs", table.outputs)
    eps, outputs = problem.eps or 0.0, table.outputs.reshape(-1, problem.outputs)
    rng = np.random.default_rng(problem.seed)
    for _ in range(_DIRECTIONS if problem.features > 1 else 1):
        projection = Projection.of(table.inputs, problem.positions, rng)
        order, starts = _group(projection.members)
        low, high = (end.reduceat(outputs[order], starts) for end in (np.minimum, np.maximum))
        if (high - low).max() <= 2 * eps:
            break
    else:
        entry, column = np.unravel_index((high - low).argmax(), low.shape)
        shared = order[starts[entry] : np.append(starts, len(order))[entry + 1]]
        pair = shared[outputs[shared, column].argmin()], shared[outputs[shared, column].argmax()]
        raise _conflict(problem, table, sorted(pair), int(column))
    room = eps - float((high - low).max()) / 2
    exponents = precision(abs(outputs).max(axis=0), room / 2)
    integers = to_integers(low + (high - low) / 2, exponents)
    stored = np.ldexp(integers, exponents)
    error = float(np.maximum(high - stored, stored - low).max())
    if error > eps:
        raise _below_floor(eps, error)
    return Entries(projection, order[starts], integers, exponents)


def _group(members: Array) -> tuple[Array, Array]:
    """An order of all the tokens that brings each entry's together, and where each one starts."""
    multisets = np.sort(members, axis=1)
    as_bytes = multisets.view(f"V{multisets.strides[0]}")[:, 0]
    contexts = np.unique(as_bytes, return_inverse=True)[1]
    keys = (contexts[:, None] * (members.max() + 1) + members).ravel()
    order = np.argsort(keys, kind="stable")
    return order, np.flatnonzero(np.diff(keys[order], prepend=-1))


def _conflict(problem: Problem, table: Table, pair: list[int], column: int) -> EpsformerError:
    (a, i), (b, j) = (divmod(int(token), problem.tokens) for token in pair)
    x, y = table.inputs[a], table.inputs[b]
    clash = (
        f"outputs[{a}, {i}, {column}] is {table.outputs[a, i, column]} and "
        f"outputs[{b}, {j}, {column}] is {table.outputs[b, j, column]} (rows count from 0)"
    )
    same_token = (x[i] == y[j]).all()
    if a != b and i == j and (x == y).all():
        return EpsformerError(
            f"rows {a} and {b} contradict each other: their inputs are equal, but {clash}. "
            "Drop one, or raise eps to over half the difference"
        )
    if same_token and not problem.positions and sorted(x.tolist()) == sorted(y.tolist()):
        cause = (
            f"row {a} contradicts itself: its tokens {i} and {j} are equal"
            if a == b
            else f"rows {a} and {b} contradict each other: they hold the same tokens"
        )
        return EpsformerError(f"without positions, {cause}, but {clash}. Allow positions")
    which = f"tokens {i} and {j} of row {a}" if a == b else f"rows {a} and {b}"
    return EpsformerError(
        f"{which} cannot be told apart: their inputs differ by too small a share of the table's "
        f"range for float64, but {clash}. Drop one, or rescale the inputs (by a logarithm, say)"
    )


def _below_floor(eps: float, floor: float) -> EpsformerError:
    return EpsformerError(
        f"eps={eps:g} is below the rounding floor, which is {format_bound(floor)} for this table: "
        "each output is stored to about 14 digits of its largest value. Use a larger eps"
    )
