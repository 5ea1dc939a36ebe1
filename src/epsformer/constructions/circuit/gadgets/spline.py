"""The gadget for every curve: ReLUs tabulate a `Fit`, and squares or products finish it."""

import numpy as np

from epsformer.constructions.blocks import Unit
from epsformer.constructions.circuit.gadgets import kinks, squares
from epsformer.constructions.circuit.gadgets.design import Q_SPAN, Y_SPAN, Spline
from epsformer.constructions.circuit.gadgets.fitting import Floats
from epsformer.constructions.circuit.gadgets.kit import Kit, ramps
from epsformer.constructions.circuit.gadgets.reflections import reflect
from epsformer.constructions.circuit.netlist import Claim, Feed
from epsformer.numeric.rational import ONE, ZERO, Span, exact, nearest
from epsformer.program.form import Form


def add_spline(kit: Kit, a: Form, span: Span, spline: Spline) -> Claim:
    """The claim's first row gains the curve of a."""
    fit = spline.fit
    claim: Claim = {"goal": spline.goal, "rough": True, "products": []}
    if spline.reflections:
        claim["reflect"], a = reflect(kit, a, spline.reflections, nearest(span.magnitude))
    noise = 16 * kit.unit * kit.size(a) * spline.turning / spline.tolerance
    if not a.terms or (len(a.terms) > 1 and (kit.careful or not len(a.terms) * noise < 1)):
        row = kit.row(kit.size(a))  # steep pieces need the one rounding that a single row gives
        gentle = not kit.careful and 64 * kit.unit * kit.size(a) * fit.steepest < spline.tolerance
        ends = Span(exact(fit.knots[0]), exact(fit.knots[-1])) if gentle else None
        claim["copy"] = kinks.copy(kit, a, ends, row, f"argument of {kit.subject}")
        a = Form.of(row)

    tails, subject = spline.tails, kit.subject
    tables = [*fit.coefficients, *(fit.y if fit.signs else [fit.y] * bool(tails))]
    rows = [kit.row(float(np.abs(table).max())) for table in tables]
    names = ["part of", *(f"scratch term {i + 1} of" for i in range(len(tails)))]
    names += ["scratch zigzag for"] * 2
    labels: dict[int, str] = {
        row: f"{name} {subject}" for row, name in zip(rows, names, strict=False)
    }
    claim |= {"rows": rows, "moves": _tabulate(kit, a, fit.knots, tables, labels)}
    if fit.signs:
        zigzags, terms = list(map(Form.of, rows[1:])), spline.square_terms
        claim["square"] = squares.add_squares(kit, rows[0], zigzags, terms, spline.square_tolerance)
        claim["signs"] = list(fit.signs)
    elif tails:
        q, y = kit.row(), Form.of(rows[-1])
        label = f"scratch 1 - zigzag**2 for {subject}"
        claim["square"] = squares.add_squares(
            kit, q, [y], [(-1.0, Y_SPAN)], spline.square_tolerance, 1.0, label
        )
        for level, tail in zip(range(len(tails), 0, -1), tails, strict=True):
            factors, row = [Form.of(q), Form.of(rows[level])], rows[level - 1]
            label = subject if level == 1 else labels[row]
            product = squares.add_product(
                kit, row, factors, [Q_SPAN, tail], spline.product_tolerance, label
            )
            claim["products"].append(product)
    else:
        claim["moves"][-1].rows = {rows[0]: subject}
    return claim


def _tabulate(
    kit: Kit, a: Form, knots: Floats, tables: list[Floats], labels: dict[int, str]
) -> list[Feed]:
    """Each row gains the function of a that has its table's values at the knots, flat beyond.

    The units face away from a pivot, so that those of narrow, steep pieces are mostly off.
    """
    scale = next(iter(a.terms.values())) if len(a.terms) == 1 else ONE
    order, rows = slice(None, None, 1 if scale > 0 else -1), list(labels)
    z = np.array([nearest((exact(t) - a.constant) / scale) for t in knots[order]], kit.dtype)
    for i in range(1, len(z)):
        z[i] = max(z[i], np.nextafter(z[i - 1], z.dtype.type(np.inf)))
    at, pivot = [exact(knot) for knot in z], _pivot(z.astype(float))
    values = [[exact(v) for v in table[order]] for table in tables]

    turns = []
    for side, outward in ((-1, range(pivot, -1, -1)), (1, range(pivot, len(z)))):
        slopes = [ZERO] * len(rows)  # as built, so that roundings do not add up
        for i in outward:
            write: dict[int, float] = {}
            for k, (row, v) in enumerate(zip(rows, values, strict=True)):
                last = i == outward[-1]
                slope = ZERO if last else (v[i + side] - v[i]) / abs(at[i + side] - at[i])
                write[row] = float(z.dtype.type(nearest(slope - slopes[k])))
                slopes[k] += exact(write[row])
            if any(write.values()):
                turns.append((side, at[i], write))

    units: list[Unit] = ramps(a.linear.scaled(1 / scale), turns)
    bias: dict[int, float] = {row: nearest(v[pivot]) for row, v in zip(rows, values, strict=True)}
    return [
        kit.netlist.feed([units[first : first + kit.room]], labels, {} if first else bias)
        for first in range(0, max(len(units), 1), kit.room)
    ]


@np.errstate(all="ignore")
def _pivot(z: Floats) -> int:
    """The knot that makes the units' slopes times their reach least. An end saves a unit."""
    widths = np.diff(z)
    leftward, rightward = (z[1:] - z[0]) / widths, (z[-1] - z[:-1]) / widths
    cost = np.append(0, leftward.cumsum()) + np.append(rightward[::-1].cumsum()[::-1], 0)
    cost[1:-1] *= 2
    return int(cost.argmin())
