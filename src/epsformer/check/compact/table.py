"""The certificate of a model of a table: every row goes through the weights."""

import numpy as np

from epsformer.check.compact.execute import ARITHMETIC_NOTE, Inputs, execute
from epsformer.errors import CheckError
from epsformer.formula.enclose import enclose
from epsformer.model.certificate import Certificate, format_bound
from epsformer.model.data import ModelData
from epsformer.numeric.interval import Interval


def derive_table(data: ModelData) -> Certificate:
    """The largest error over the rows: against the problem's graph if it has one."""
    problem, table = data.problem, data.problem.table
    assert table is not None
    if problem.norm != "sup":
        raise CheckError(f"a table's bound is a supremum over its rows, not L_{problem.norm:g}")
    rows, n, d = table.inputs.shape
    if (n, d) != (problem.tokens, problem.features):
        raise CheckError(f"expected rows of shape {problem.lo.shape}, got {(n, d)}")
    tokens, anything = table.inputs.reshape(-1, d), np.full((1, d), np.inf)
    boxes = np.arange(rows * n + n)
    inputs = Inputs(
        np.concatenate([tokens, -anything]),
        np.concatenate([tokens, anything]),
        boxes[: rows * n + 1] % n,
        np.minimum(boxes, rows * n).reshape(-1, n),
        loose=1,
    )
    outputs = execute(data, inputs)
    wanted = Interval.point(table.outputs)
    if problem.graph is not None:
        wanted = enclose(problem.graph, Interval.point(table.inputs))
    if wanted.lo.shape != outputs.lo[:rows].shape:
        raise CheckError(f"expected outputs of shape {outputs.lo[:rows].shape}")
    errors = (Interval(outputs.lo[:rows], outputs.hi[:rows]) - wanted).mag
    worst = np.unravel_index(errors.argmax(), errors.shape)
    bound = float(errors[worst])
    if not np.isfinite(bound):
        raise CheckError(f"the function is not finite at row {worst[0]}")
    if bound > data.certificate.bound:
        raise CheckError(
            f"row {worst[0]} is off by {format_bound(bound, 6)}, more than the claimed "
            f"{format_bound(data.certificate.bound, 6)}",
            int(outputs.served[worst[:2]]),
        )
    low, high = float(outputs.lo[-1].min()), float(outputs.hi[-1].max())
    any_order = n > 1 and not problem.positions and problem.graph is None
    return Certificate(
        bound=bound,
        norm="sup",
        basis="proved",
        arithmetic="float64",
        terms={"stored values": bound},
        region=f"the table's {rows:,} rows" + (", in any token order" if any_order else ""),
        notes=(
            f"Off the rows, all that is promised is that every output is in [{low!r}, {high!r}].",
            ARITHMETIC_NOTE,
        ),
    )
