"""Row j gains output j less what it holds."""

from collections.abc import Sequence

from epsformer.constructions.blocks import Unit
from epsformer.constructions.circuit.gadgets import kinks
from epsformer.constructions.circuit.gadgets.kit import Kit, floats
from epsformer.constructions.circuit.netlist import Claim, Feed, Look, Netlist, Row, clearing
from epsformer.numeric.rational import ORIGIN, Span, exact, nearest
from epsformer.program.form import Form


def write_outputs(
    kit: Kit,
    forms: list[Form],
    spans: Sequence[Span],
    inputs: Sequence[Span],
    units: int,
    eps: float,
) -> list[Claim]:
    """All at once if a block has room, and then in the very block that finishes their terms.

    Otherwise an output that reads a row about to change is first set aside. So is one whose row
    holds an input so large that it would swamp the sum: that row is cleared.
    """
    netlist, claims = kit.netlist, [dict[str, list[Claim]](copies=[]) for _ in forms]
    changing = [row for row, form in enumerate(forms) if form != Form.of(row)]
    held = dict(enumerate(inputs))
    coarse = {
        row
        for row in changing
        if row in held and 2 * kit.unit * nearest(held[row].magnitude) > eps / 256
        if kit.careful or held[row].magnitude > 16 * spans[row].magnitude
    }
    together = not coarse and len(changing) * (1 + kit.careful) <= units
    kit.linear = True
    for row in changing * (not together):
        if any(r in forms[row].terms for r in changing if r < row or (r == row and r in coarse)):
            aside, span = (
                kit.row(nearest(spans[row].magnitude)),
                None if kit.careful else spans[row],
            )
            claims[row]["copies"].append(kinks.copy(kit, forms[row], span, aside, f"output {row}"))
            forms[row] = Form.of(aside)
    wanted = {row for changed in changing for row in forms[changed].terms}
    wide = together and units > 4 and not kit.careful
    last = _finishing(netlist, wanted, units - len(changing)) if wide else []
    late = {row for feed in last for row in feed.rows}
    fresh = late - {row for work in netlist.work for row in _writes(work)}
    first = len(netlist.work)
    for row in changing:
        if row in coarse:
            netlist.work.append((clearing(row),))
        replaced = row in held and row not in coarse
        gain = forms[row] - Form.of(row) if replaced else forms[row]
        span = spans[row] - (held[row] if replaced else ORIGIN)
        if finishing := bool(late & gain.terms.keys()):
            gain = Form({r: c for r, c in gain.terms.items() if r not in fresh}, gain.constant)
            span = Span(gain.constant, gain.constant).widened(exact(1.25 * kit.size(gain.linear)))
        claim = kinks.copy(kit, gain, None if kit.careful else span, Row(row), f"output {row}")
        claims[row]["copies"].append(claim | {"finishing": True} if finishing else claim)
    if together and changing:
        feeds = [
            feed for work in netlist.work[first:] if not isinstance(work, Look) for feed in work
        ]
        for row, feed in zip(changing, feeds, strict=True):
            _share(last, floats(forms[row]), row, feed)
        netlist.work[first:] = [(*last, *feeds)]
    return list(claims)


def _writes(work: Look | tuple[Feed, ...]) -> set[int]:
    return {row for part in ([work] if isinstance(work, Look) else work) for row in part.rows}


def _finishing(netlist: Netlist, wanted: set[int], room: int) -> list[Feed]:
    """Takes out the feeds that write ``wanted`` rows last, and for the outputs alone."""
    taken: list[Feed] = []
    used: set[int] = set()
    for index in reversed(range(len(netlist.work))):
        work = netlist.work[index]
        [part] = [work] if isinstance(work, Look) else work
        last = wanted & part.rows.keys() and not used & part.rows.keys()
        if isinstance(part, Feed) and last and len(part.units) <= room:
            room -= len(part.units)
            taken.append(part)
            del netlist.work[index]
        used |= part.reads | part.rows.keys()
    return taken[::-1]


def _share(feeds: Sequence[Feed], weights: dict[int, float], row: int, own: Feed) -> None:
    """``row`` also gains what ``feeds`` add to the rows that it reads, by their ``weights``."""
    for feed in feeds:
        if terms := [(r, weights[r]) for r in feed.rows if r in weights]:
            feed.groups = [
                [
                    Unit(
                        u.read,
                        u.bias,
                        {**u.write, row: sum(c * u.write.get(r, 0) for r, c in terms)},
                    )
                    for u in group
                ]
                for group in feed.groups
            ]
            own.bias = {row: own.bias[row] + sum(c * feed.bias.get(r, 0) for r, c in terms)}
