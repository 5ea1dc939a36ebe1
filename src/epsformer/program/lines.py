"""Reductions, running sums and sorting of a line of forms that one token holds whole."""

from collections.abc import Callable, Iterator

from epsformer.numeric.rational import Q
from epsformer.program.algebra import Algebra, total
from epsformer.program.form import Form


def reduce_line(algebra: Algebra, op: str, line: list[Form]) -> Form:
    """One of "sum", "mean", "prod", "min" and "max"."""
    if op in ("sum", "mean"):
        return total(line).scaled(Q(1, len(line) if op == "mean" else 1))
    pair = {"prod": algebra.multiply, "min": algebra.minimum, "max": algebra.maximum}[op]
    return _tournament(pair, line)


def running_sums(algebra: Algebra, line: list[Form], longest: int = 0) -> list[Form]:
    """A sum that reaches ``longest`` terms is held, unless that is 0."""
    sums = [line[0]]
    for form in line[1:]:
        running = sums[-1] + form
        sums.append(
            algebra.record("sum", running) if 0 < longest <= len(running.terms) else running
        )
    return sums


def sort_line(algebra: Algebra, line: list[Form]) -> list[Form]:
    line = list(line)
    for i, j in comparators(len(line)):
        line[i], line[j] = algebra.minimum(line[i], line[j]), algebra.maximum(line[i], line[j])
    return line


def comparators(length: int) -> Iterator[tuple[int, int]]:
    """Batcher's odd-even merge sort, less the comparisons with padding beyond ``length``.

    >>> list(comparators(4))
    [(0, 1), (2, 3), (0, 2), (1, 3), (1, 2)]
    """
    run = 1
    while run < length:  # merge sorted runs of this length
        gap = run
        while gap:
            for i in range(gap % run, length - gap):
                if (i - gap % run) % (2 * gap) < gap and i // (2 * run) == (i + gap) // (2 * run):
                    yield i, i + gap
            gap //= 2
        run *= 2


def _tournament(pair: Callable[[Form, Form], Form], line: list[Form]) -> Form:
    if len(line) == 1:
        return line[0]
    half = len(line) // 2
    return pair(_tournament(pair, line[:half]), _tournament(pair, line[half:]))
