"""A model of a table of rows."""

import numpy as np

from epsformer.constructions.compact.context import context_blocks, give_context
from epsformer.constructions.compact.draft import Draft
from epsformer.constructions.compact.entries import Entries, require_within
from epsformer.constructions.compact.lookup import lookup_blocks
from epsformer.constructions.compact.readout import read_out, readout_blocks
from epsformer.constructions.oversize import require_fit
from epsformer.constructions.size import sized
from epsformer.errors import InternalError
from epsformer.model.data import ModelData
from epsformer.model.plan import Plan
from epsformer.problem import Problem, Table
from epsformer.progress import Progress


def plan_table(problem: Problem, table: Table) -> Plan:
    """The size of the model, or the refusal that `build_table` would give."""
    return _plan(problem, table, Entries.of(problem, table))


def build_table(problem: Problem, table: Table, progress: Progress) -> ModelData:
    """One step for each kind of token, and one lookup for each entry."""
    progress("building", 0, 3)
    entries = Entries.of(problem, table)
    require_fit(problem, lambda _: _plan(problem, table, entries))
    progress("building", 1, 3)
    projection, draft = entries.projection, Draft(problem)
    projection.add_to(draft, entries.tags.values)
    codes = give_context(draft, entries.tags, projection.members).ravel()[entries.first]
    order = np.argsort(codes)
    read_out(draft, codes[order], entries.integers[order], entries.exponents)
    progress("building", 2, 3)
    data = draft.certify(projection.pos, {})
    progress("building", 3, 3)
    bound, rounding = data.certificate.bound, 4 * np.spacing(abs(table.outputs).max())
    if bound > entries.error + rounding:
        raise InternalError(f"the weights miss a row by {bound:.3g}, not {entries.error:.3g}")
    require_within(problem.eps or 0.0, bound)
    return data


def _plan(problem: Problem, table: Table, entries: Entries) -> Plan:
    n, count = problem.tokens, len(entries.first)
    depth = entries.projection.blocks() + context_blocks(n)
    depth += count if n > 1 else lookup_blocks(np.arange(count))
    return sized(
        problem,
        depth=depth + readout_blocks(entries.exponents),
        width=max(problem.features, problem.outputs),
        attention=int(n > 1),
        extra_bytes=table.inputs.nbytes + table.outputs.nbytes,
    )
