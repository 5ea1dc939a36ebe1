"""The fields of a `Problem` that say where it is posed: on a table's rows, or in a box."""

from typing import Any

from epsformer.errors import EpsformerError, warn
from epsformer.formula.enclose import enclose
from epsformer.formula.parsing.parse import parse_condition
from epsformer.numeric.interval import Interval
from epsformer.problem.domain import box, require_representable, sample_shape
from epsformer.problem.table import Table
from epsformer.problem.values import frozen_copy, shown

Fields = dict[str, Any]  # of a Problem


def table_fields(table: Table, tokens: object, features: object, where: object) -> Fields:
    """The table, its shape and the hull of its rows."""
    _, n, d = table.inputs.shape
    asked = sample_shape(n if tokens is None else tokens, d if features is None else features)
    if asked != (n, d):
        raise EpsformerError(
            f"the table's rows have (tokens, features) = {(n, d)}, not {asked}: leave both out"
        )
    if where is not None:
        raise EpsformerError("`where` does not apply to a table: drop the rows that you don't want")
    return {
        "table": table,
        "name": table.name,
        "tokens": n,
        "features": d,
        "outputs": table.outputs.shape[2],
        "lo": frozen_copy(table.inputs.min(axis=0)),
        "hi": frozen_copy(table.inputs.max(axis=0)),
    }


def region_fields(
    tokens: object, shorter: range, features: object, domain: object, where: object, dtype: str
) -> Fields:
    """The shape, the box and the condition. A shorter input has the first rows of the box."""
    if tokens is None:
        raise EpsformerError("give tokens, the number of tokens in a sample")
    n, d = sample_shape(tokens, 1 if features is None else features)
    if domain is None:
        raise EpsformerError("give the domain (lo, hi) on which to approximate the function")
    lo, hi = box(domain, n, d)
    if d == 2 and isinstance(domain, list) and all(isinstance(end, tuple) for end in domain):
        warn(
            f"the domain is (lo, hi), not a range for each feature, so {shown(domain)} means "
            f"{lo[0, 0]} <= x[:, 0] <= {hi[0, 0]}; write it as a tuple to confirm that"
        )
    require_representable(lo, hi, dtype)
    if where is not None and not isinstance(where, str):
        raise EpsformerError(
            f"where must be a condition as text, such as 'sum(x*x) <= 1', got {shown(where)}"
        )
    if where is not None and shorter:
        raise EpsformerError(
            "`where` does not go with a range of lengths: give one length, or leave `where` out"
        )
    condition = None if where is None else parse_condition(where, n, d)
    if condition is not None and (enclose(condition, Interval(lo[None], hi[None])).hi == 0).any():
        warn(f"no point of the domain has {shown(where)}, so the certificate covers nothing")
    return {"tokens": n, "features": d, "lo": lo, "hi": hi, "where": where, "condition": condition}
