"""A function given by its values on finitely many inputs."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from epsformer.errors import EpsformerError
from epsformer.problem.domain import sample_shape
from epsformer.problem.limits import MAX_TABLE_ENTRIES, MAX_TABLE_VALUES
from epsformer.problem.results import per_token
from epsformer.problem.values import frozen_copy, real_array, shown


@dataclass(frozen=True, eq=False, init=False, repr=False)
class Table:
    """``inputs`` (rows, tokens, features) and their ``outputs`` (rows, tokens, outputs).

    Outputs of shape (rows,) or (rows, 1, k) are given to every token. Both arrays are copied to
    read-only float64. ``name`` is for display. ``input_names`` and ``output_names`` name a row's
    values token by token, as a CSV file's header does; k output names serve every token.

    >>> Table([[[0.0], [1.0]], [[2.0], [3.0]]], [5, 7])
    Table(2 rows, 2 tokens, 1 features, 1 outputs)
    """

    inputs: NDArray[np.float64]
    outputs: NDArray[np.float64]
    name: str | None
    input_names: tuple[str, ...] | None
    output_names: tuple[str, ...] | None

    def __init__(
        self,
        inputs: ArrayLike,
        outputs: ArrayLike,
        name: str | None = None,
        input_names: Sequence[str] | None = None,
        output_names: Sequence[str] | None = None,
    ) -> None:
        if name is not None and not isinstance(name, str):
            raise EpsformerError(f"a table's name must be a string, got {shown(name)}")
        x = _samples(real_array("the table's inputs", inputs))
        y = real_array("the table's outputs", outputs)
        if y.shape[:1] != x.shape[:1]:
            raise EpsformerError(
                f"the table has {len(x):,} rows of inputs, but outputs of shape {y.shape}"
            )
        y = per_token("each row of the table's outputs", y, *x.shape[1:])
        object.__setattr__(self, "inputs", _finite_copy("inputs", x))
        object.__setattr__(self, "outputs", _finite_copy("outputs", y))
        object.__setattr__(self, "name", name)
        object.__setattr__(self, "input_names", _names("input_names", input_names, x[0].size))
        counts = y[0].size, y.shape[2]
        object.__setattr__(self, "output_names", _names("output_names", output_names, *counts))

    def describe_rows(self, *rows: int) -> str:
        """Where the user finds one row or two, for a message."""
        return f"row{'s' * (len(rows) > 1)} {' and '.join(map(str, rows))}"

    def describe_output(self, row: int, token: int, column: int) -> str:
        """Where the user finds one output, for a message."""
        return f"outputs[{row}, {token}, {column}]"

    def __repr__(self) -> str:
        rows, tokens, features = self.inputs.shape
        outputs = self.outputs.shape[2]
        return f"Table({rows} rows, {tokens} tokens, {features} features, {outputs} outputs)"

    def __reduce__(self) -> tuple[Any, ...]:
        return Table, (self.inputs, self.outputs, self.name, self.input_names, self.output_names)


def _samples(x: NDArray[Any]) -> NDArray[Any]:
    if x.shape[:1] == (0,):
        raise EpsformerError("the table has no rows")
    if x.ndim > 0 and x.shape[1:] in ((), (1,)):
        x = x.reshape(-1, 1, 1)
    if x.ndim != 3:
        hint = ": use inputs[:, None, :] for one token a row, inputs[:, :, None] for one a column"
        raise EpsformerError(
            f"the table's inputs must have shape (rows, tokens, features), got {x.shape}"
            + (hint if x.ndim == 2 else "")
        )
    rows, (tokens, _) = len(x), sample_shape(*x.shape[1:])
    if rows * tokens > MAX_TABLE_ENTRIES:
        raise EpsformerError(
            f"the table has {rows * tokens:,} entries (rows × tokens): "
            f"the limit is {MAX_TABLE_ENTRIES:,}"
        )
    return x


def _names(what: str, names: Any, *counts: int) -> tuple[str, ...] | None:
    if names is None:
        return None
    found = tuple(names) if np.iterable(names) and not isinstance(names, str) else ()
    if len(found) not in counts or not all(isinstance(name, str) for name in found):
        expected = " or ".join(map(str, sorted(set(counts))))
        raise EpsformerError(f"{what} must be a list of {expected} strings, got {shown(names)}")
    return tuple(map(str, found))


def _finite_copy(side: str, array: NDArray[Any]) -> NDArray[np.float64]:
    if array.size > MAX_TABLE_VALUES:
        raise EpsformerError(
            f"the table's {side} hold {array.size:,} numbers: the limit is {MAX_TABLE_VALUES:,}"
        )
    copy = frozen_copy(array)
    finite = np.isfinite(copy)
    if not finite.all():
        row, token, column = np.unravel_index(finite.argmin(), copy.shape)
        raise EpsformerError(
            f"the table must be finite, but row {row} is not: "
            f"{side}[{row}, {token}, {column}] is {copy[row, token, column]}"
        )
    return copy
