"""``einsum``, as matrix products where it can be. No two axes are ever merged into one."""

import functools
import operator
import re
from collections.abc import Sequence
from typing import Any

from epsformer.errors import EpsformerError
from epsformer.formula.expression import Expr, make
from epsformer.formula.library.arguments import lift
from epsformer.formula.library.reductions import reduce
from epsformer.formula.library.structure import reshape, transpose

_TERM = r"[a-zA-Z]*(\.\.\.)?[a-zA-Z]*"
_UNNAMED = "01234567"  # letters for the axes of "...", from the right


def einsum(subscripts: Any, *operands: Any, optimize: Any = False) -> Expr:
    return contract(*read(subscripts, operands))


def read(subscripts: Any, operands: Sequence[Any]) -> tuple[list[str], list[Expr], str]:
    """The letters of each operand's axes, the operands, and the letters of the result."""
    text = subscripts.replace(" ", "") if isinstance(subscripts, str) else "?"
    inputs, arrow, output = text.partition("->")
    terms, arrays = inputs.split(","), [lift(a) for a in operands]
    if not all(len(t) < 20 and re.fullmatch(_TERM, t) for t in (*terms, output)):
        raise EpsformerError('einsum takes subscripts such as "ij,kj->ik" or "...j,...j->..."')
    spare = [
        max(a.ndim - len(t) + 3, 0) * ("..." in t) for t, a in zip(terms, arrays, strict=False)
    ]
    if not arrow:
        output = "..." + "".join(sorted(c for c in inputs if c.isalpha() and inputs.count(c) == 1))
    unnamed = _UNNAMED[: max(spare, default=0)][::-1]
    output = output.replace("...", unnamed)
    named = [t.replace("...", _UNNAMED[:n][::-1]) for t, n in zip(terms, spare, strict=False)]
    fits = len(terms) == len(arrays) and [len(t) for t in named] == [a.ndim for a in arrays]
    if not fits or not set(unnamed) <= set(output) <= set("".join(named)):
        raise EpsformerError(
            f"einsum subscripts {text!r} do not name each axis of shapes "
            f"{[a.shape for a in arrays]} once"
        )
    if any(len(set(t)) < len(t) for t in (*named, output)):
        raise EpsformerError(f"einsum subscripts {text!r} repeat a letter; use diagonal or trace")
    return named, arrays, output


def contract(terms: list[str], arrays: list[Expr], output: str) -> Expr:
    """Two operands at a time, from the left."""
    if len(arrays) == 1 or all(a.boolean for a in arrays):
        return by_terms(terms, arrays, output)
    term, total = terms[0], arrays[0].typed(False)
    for i in range(1, len(arrays)):
        later = output + "".join(terms[i + 1 :])
        kept = "".join(c for c in dict.fromkeys(term + terms[i]) if c in later)
        kept = output if i == len(arrays) - 1 else kept
        term, total = kept, _pair(term, total, terms[i], arrays[i], kept)
    return total


def by_terms(terms: list[str], arrays: list[Expr], output: str) -> Expr:
    """One broadcast product, and its sum."""
    order = output + "".join(sorted(set("".join(terms)) - set(output)))
    factors = [_arranged(a, term, order) for term, a in zip(terms, arrays, strict=True)]
    product = functools.reduce(operator.mul, factors)
    summed = tuple(range(len(output), len(order)))
    return reduce("max" if product.boolean else "sum", product, summed)


def _pair(left: str, a: Expr, right: str, b: Expr, output: str) -> Expr:
    rows = [c for c in left if c in output and c not in right]
    columns = [c for c in right if c in output and c not in left]
    shared = [c for c in left if c in right and c not in output]
    inner = [c for c in shared if a.shape[left.index(c)] == b.shape[right.index(c)]]
    if not (rows and columns and inner):
        return by_terms([left, right], [a, b], output)
    p, q, r = rows[-1], inner[-1], columns[-1]
    batch = "".join(c for c in dict.fromkeys(left + right) if c not in (p, q, r))
    product = make(
        "matmul", [_arranged(a, left, batch + p + q), _arranged(b, right, batch + q + r)]
    )
    return by_terms([batch + p + r], [product], output)


def _arranged(a: Expr, term: str, order: str) -> Expr:
    """``a`` with an axis for each letter of ``order``; those that it lacks have length 1."""
    return reshape(
        transpose(a, [term.index(c) for c in order if c in term]),
        [a.shape[term.index(c)] if c in term else 1 for c in order],
    )
