"""What a model of a table has to store, and the refusal of rows that it cannot."""

from dataclasses import dataclass

import numpy as np

from epsformer.constructions.compact.context import Tags, counting_tags, random_tags
from epsformer.constructions.compact.draft import Array
from epsformer.constructions.compact.projection import Projection
from epsformer.constructions.compact.readout import precision, to_integers
from epsformer.constructions.magnitude import require_moderate
from epsformer.errors import EpsformerError
from epsformer.model.certificate import format_bound
from epsformer.problem import Problem, Table

_DIRECTIONS = 16  # the most that are tried before rows are said to be too close


@dataclass(frozen=True)
class Entries:
    """What the model can tell apart: a kind of token among a multiset of kinds.

    ``first`` is one token of each entry, as an index into rows × tokens. The entry's value is
    ``integers`` (entries, k) times 2^``exponents``.
    """

    projection: Projection
    tags: Tags
    first: Array
    integers: Array
    exponents: Array
    error: float  # of those values

    @classmethod
    def of(cls, problem: Problem, table: Table) -> "Entries":
        """Give each entry the middle of the outputs that share it, if that is within eps of all."""
        require_moderate("the table's inputs", table.inputs)
        require_moderate("the table's outputs", table.outputs)
        projection, first, low, high = _separate(problem, table)
        eps = problem.eps or 0.0
        room = eps - float((high - low).max()) / 2
        exponents = precision(abs(table.outputs).max(axis=(0, 1)), room / 2)
        integers = to_integers(low + (high - low) / 2, exponents)
        stored = np.ldexp(integers, exponents)
        error = float(np.maximum(high - stored, stored - low).max())
        require_within(eps, error)
        if problem.tokens == 1:
            tags = counting_tags(len(projection.edges), 1)
        else:
            tags = random_tags(projection.members, first, problem.seed)
        return cls(projection, tags, first, integers, exponents, error)


def require_within(eps: float, error: float) -> None:
    """Refuse if storing the outputs costs more than eps."""
    if error > eps:
        raise EpsformerError(
            f"eps={eps:g} is below the rounding floor, which is {format_bound(error)} for this "
            "table: each output is stored to about 14 digits of its largest value, and to no "
            "less than 1e-301. Use a larger eps"
        )


def _separate(problem: Problem, table: Table) -> tuple[Projection, Array, Array, Array]:
    """A projection, and a token and the outputs' range, at most 2·eps wide, for each entry.

    Distant tokens can meet on one direction by chance. Those that meet on two are close.
    """
    outputs, rng = table.outputs.reshape(-1, problem.outputs), np.random.default_rng(problem.seed)
    met: list[list[int]] = []
    while True:
        projection = Projection.of(table.inputs, problem.positions, rng)
        order, starts = _group(projection.members)
        low, high = (end.reduceat(outputs[order], starts) for end in (np.minimum, np.maximum))
        if (high - low).max() <= 2 * (problem.eps or 0.0):
            return projection, order[starts], low, high
        entry, column = np.unravel_index((high - low).argmax(), low.shape)
        shared = order[starts[entry] : np.append(starts, len(order))[entry + 1]]
        pair = sorted(shared[[outputs[shared, column].argmin(), outputs[shared, column].argmax()]])
        if pair in met or len(met) + 1 == _DIRECTIONS:
            clashing = (high - low).max(axis=1) > 2 * (problem.eps or 0.0)
            rows = np.unique(
                order[clashing.repeat(np.diff(starts, append=len(order)))] // problem.tokens
            )
            raise EpsformerError(
                f"{_conflict(problem, table, pair, int(column))}. Such clashes involve "
                f"{len(rows):,} of the {len(table.inputs):,} rows"
            )
        met.append(pair)


def _group(members: Array) -> tuple[Array, Array]:
    """An order of all the tokens that brings each entry's together, and where each one starts."""
    multisets = np.sort(members, axis=1)
    as_bytes = multisets.view(f"V{multisets.strides[0]}")[:, 0]
    contexts = np.unique(as_bytes, return_inverse=True)[1]
    keys = (contexts[:, None] * (members.max() + 1) + members).ravel()
    order = np.argsort(keys, kind="stable")
    return order, np.flatnonzero(np.diff(keys[order], prepend=-1))


def _conflict(problem: Problem, table: Table, pair: list[int], column: int) -> str:
    (a, i), (b, j) = (divmod(int(token), problem.tokens) for token in pair)
    x, y = table.inputs[a], table.inputs[b]
    clash = (
        f"{table.describe_output(a, i, column)} is {table.outputs[a, i, column]} and "
        f"{table.describe_output(b, j, column)} is {table.outputs[b, j, column]}"
    )
    rows = table.describe_rows(*sorted({a, b}))
    same_token = (x[i] == y[j]).all()
    if a != b and i == j and (x == y).all():
        return (
            f"{rows} contradict each other: their inputs are equal, but {clash}. "
            "Drop one, or raise eps to over half the difference"
        )
    if same_token and not problem.positions and sorted(x.tolist()) == sorted(y.tolist()):
        cause = (
            f"{rows} contradicts itself: its tokens {i} and {j} are equal"
            if a == b
            else f"{rows} contradict each other: they hold the same tokens"
        )
        return f"without positions, {cause}, but {clash}. Allow positions"
    which = f"tokens {i} and {j} of {rows}" if a == b else rows
    return (
        f"{which} cannot be told apart: their inputs differ by too small a share of the table's "
        f"range for float64, but {clash}. Drop one, or rescale the inputs (by a logarithm, say)"
    )
