"""Passes over each token's own arithmetic."""

from collections import Counter
from collections.abc import Iterator

from epsformer.constructions.circuit.passes.rewriter import Option, Rewriter, Style
from epsformer.program.rewrite import Site
from epsformer.program.rules.linear import masks
from epsformer.program.steps import POINTWISE

_LINEAR = ("input", "position", "sum", "select", "mean", "pick", "attend")


def curve_names(rewriter: Rewriter) -> set[str]:
    return {step.detail.name for step in rewriter.program.steps if step.op == "curve"}


def branches(rewriter: Rewriter, style: Style) -> None:
    """A comparison that is neither a kink nor within a curve by now becomes a curve with a jump."""
    rewriter.everywhere(["where"], "blend")
    rewriter.everywhere(["positive"], "as_sign")


def powers(rewriter: Rewriter, style: Style) -> None:
    if curve_names(rewriter) & {"power", "cbrt"}:
        rewriter.everywhere(["curve"], "flip_power", "split_cube_root")


def softmax(rewriter: Rewriter, style: Style) -> None:
    names = curve_names(rewriter)
    if "exp" in names and names & {"power", "log"}:
        rewriter.everywhere(["product", "curve"], "shift_scores")


def positions(rewriter: Rewriter, style: Style) -> None:
    """Gates multiply by a position exactly. They cost more than a product, if they are many."""
    bits = style.bits + 3

    def options(site: Site) -> Iterator[Option]:
        algebra = site.algebra
        for a, b in (site.args, site.args[::-1]):
            if table := algebra.table(b):
                linear = all(algebra.steps[name].op in _LINEAR for name in algebra.cone([a]))
                if (linear and style.attends) or len(masks(table, bits)) <= min(style.units, 16):
                    yield ["split_position", bits]

    if rewriter.has("position"):
        rewriter.apply(["product"], options)


def long_sums(rewriter: Rewriter, style: Style) -> None:
    """Terms that nothing else reads are added up as they come, so that their rows are soon free."""
    program, longest = rewriter.program, max(8, style.units)
    every = [step.args for step in program.steps] + [(form,) for form in program.outputs]
    uses = Counter(v for forms in every for form in forms for v in form.terms)
    long = {
        index
        for index, forms in enumerate(every)
        for form in forms
        if sum(uses[v] == 1 and bool(program.steps[v].args) for v in form.terms) > longest
    }
    if long:
        ops = [*POINTWISE, "mean", "top", "pick", "attend", "output"]
        rewriter.apply(ops, lambda site: [["hold", longest]] * (site.index in long))
