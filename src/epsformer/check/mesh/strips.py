"""The measures of the region and of its strips, from exact lengths."""

import math
from collections import Counter

from epsformer.check.mesh.mesh import Mesh, rounded_length
from epsformer.check.mesh.norms import combine, exponent, log, log_exact, round_up
from epsformer.errors import EpsformerError
from epsformer.numeric.rational import ONE, ZERO, Q, exact
from epsformer.problem import Problem

MAX_STRIP_BITS = 1 << 20


def _sides(problem: Problem, mesh: Mesh) -> list[tuple[Q, Q, int]]:
    """For each kind of entry: the region's length, the cores' length within it, and how many.

    The region is K's box with positions. Without, it is the mesh and its margin, beyond which both
    f and the model are 0.
    """
    below, above = mesh.strips
    core = 1 - below - above

    def cores_below(place: Q) -> Q:
        cell = math.floor(place)
        return cell * core + min(max(place - cell - below, 0), core)

    sides = []
    entries = zip(mesh.lo.flat, mesh.step.flat, problem.lo.flat, problem.hi.flat, strict=True)
    for (start, step, lo, hi), count in Counter(entries).items():
        if not problem.positions:
            length, covered = (mesh.size + 2 * mesh.margin) * step, mesh.size * core * step
        elif lo == hi:
            length = covered = ZERO
        else:
            first, last = (exact(lo) - start) / step, (exact(hi) - start) / step
            length, covered = (last - first) * step, (cores_below(last) - cores_below(first)) * step
        sides.append((length, covered, count))
    return sides


def log_region(problem: Problem, mesh: Mesh) -> float:
    """The log measure of the set outside which there is no error to count."""
    return sum(count * log_exact(length) for length, _, count in _sides(problem, mesh))


def log_strips(problem: Problem, mesh: Mesh) -> float:
    """The log of a bound on the strips' measure: the region's, times the sum of entries' shares."""
    sides = [side for side in _sides(problem, mesh) if side[0]]
    shares = [log_exact(count * (1 - covered / length)) for length, covered, count in sides]
    return log_region(problem, mesh) + min(float(combine(shares, 1)), 0.0)


def log_unit_norm(problem: Problem, log_measure: float) -> float:
    """The log norm of an error of 1 in every entry, on a set of that log measure."""
    return (math.log(problem.tokens * problem.outputs) + log_measure) / exponent(problem)


def unit_norm(problem: Problem, mesh: Mesh) -> float:
    """The norm of an error of 1 in every entry, all over the region. It is 0 for a null region."""
    return round_up(log_unit_norm(problem, log_region(problem, mesh)))


def margin(problem: Problem, mesh: Mesh) -> float:
    """How far the mesh's margin reaches beyond K's box."""
    reach = mesh.margin * mesh.step
    entries = zip(mesh.lo.flat, mesh.hi.flat, reach.flat, problem.lo.flat, problem.hi.flat)  # noqa: B905
    return max(
        rounded_length(max(exact(lo) - start, stop - exact(hi)) + more)
        for start, stop, more, lo, hi in set(entries)
    )


def strip_bits(problem: Problem, mesh: Mesh, spread: float, budget: float) -> int:
    """A b >= 2 for which an error of ``spread`` on the strips has norm at most ``budget``.

    That holds for any mesh of this size on about this box (up to twice the measure) with
    below + above + 2·margin <= 2^-b. A length of t cells meets the strips of at most t + 2 cells.
    """
    p, sides = exponent(problem), _sides(problem, mesh)
    whole = float(log(spread)) + log_unit_norm(problem, log_region(problem, mesh))
    if whole == -math.inf:
        return 2
    share = sum(count for _, _, count in sides) * ONE
    if problem.positions:
        lengths = set(zip(mesh.step.flat, (problem.hi - problem.lo).flat, strict=True))
        share *= max(1 + 2 * step / exact(length) for step, length in lengths)
    bits = (p * (whole - float(log(budget))) + log_exact(2 * share)) / math.log(2)
    if not bits <= MAX_STRIP_BITS:
        raise EpsformerError(
            f"in L_{p:g} this tolerance needs strips thinner than 2^-{MAX_STRIP_BITS} of a "
            "cell; use a smaller norm"
        )
    return math.ceil(max(2.0, bits))
