"""Passes over whatever moves values between tokens."""

from collections import Counter
from collections.abc import Iterator

from epsformer.constructions.circuit.gadgets import patterns
from epsformer.constructions.circuit.passes.pointwise import curve_names
from epsformer.constructions.circuit.passes.rewriter import Option, Rewriter, Style
from epsformer.program.form import Form
from epsformer.program.matrix import Focus
from epsformer.program.rewrite import Site
from epsformer.program.rules import linear
from epsformer.program.steps import PAIR, POINTWISE

FEW_DIAGONALS = 8


def _fits(style: Style, tokens: int, focus: Focus, channels: int = 0) -> bool:
    return channels + patterns.size(focus, tokens, style.causal) <= style.head_size


def attention(rewriter: Rewriter, style: Style) -> None:
    """A head, wherever its scores fit in one."""

    def accept(site: Site, result: Form) -> bool:
        algebra = site.algebra
        steps = (algebra.steps[name] for name in algebra.cone([result], POINTWISE))
        heads = (step for step in steps if step.op == "attend")
        return all(_fits(style, algebra.tokens, s.detail, len(s.args) // 2) for s in heads)

    names = curve_names(rewriter)
    if (
        style.attends
        and names & {"exp", "base"}
        and names & {"power", "log"}
        and rewriter.program.tokens > 1
    ):
        rewriter.apply(["total", "mean", "mix", "product"], lambda _: [["as_attention"]], accept)


def pairs(rewriter: Rewriter, style: Style) -> None:
    """A polynomial in the other token needs only a few means. Anything else takes each token."""

    def accept(site: Site, result: Form) -> bool:
        algebra = site.algebra
        unrolled = sum(algebra.steps[name].kind == PAIR for name in algebra.cone(site.args))
        return algebra.varying or 2 * len(result.terms) <= algebra.tokens * unrolled

    if style.expands:
        rewriter.apply(["total"], lambda _: [["separate_sum"]], accept)
    rewriter.everywhere(["total", "peak"], "unroll", last=True)


def means(rewriter: Rewriter, style: Style) -> None:
    """Shared factors leave a mean if that shortens the chain of products, as in a descent."""
    levels: dict[str, int] = {}

    def level(site: Site, form: Form) -> int:
        steps = site.algebra.steps
        for name in site.algebra.cone([form]) if form.terms.keys() - levels.keys() else ():
            below = max((levels[v] for v in steps[name].operands), default=0)
            levels[name] = below + (steps[name].op in ("square", "product", "curve"))
        return max((levels[name] for name in form.terms), default=0)

    def accept(site: Site, result: Form) -> bool:
        return len(result.terms) <= 16 and level(site, result) < level(site, site.args[0])

    if style.expands and style.units > 4 and rewriter.has("product"):
        rewriter.apply(["mean"], lambda _: [["factor_mean"]], accept)


def sorting(rewriter: Rewriter, style: Style) -> None:
    tokens = rewriter.program.tokens
    by_head = style.attends and style.head_size > 1 and 2 < tokens <= 4 * style.units
    rewriter.everywhere(["sort"], "sort_by_head" if by_head else "sort_by_network", last=True)


def linear_maps(rewriter: Rewriter, style: Style) -> None:
    """Small heads if they will do, then heads as large as the tokens are many, and else picks."""
    tokens = rewriter.program.tokens

    def options(site: Site) -> Iterator[Option]:
        if style.attends:
            parts = [Focus(linear.filled(part)) for _, part in linear.signed_parts(site.detail)]
            size = max(patterns.size(focus, tokens, style.causal) for focus in parts)
            few = len(linear.offsets(site.detail)) <= max(FEW_DIAGONALS, style.heads)
            if size > 2 and few and style.head_size >= 2:
                yield ["mix_by_diagonals"]
            if size <= style.head_size:
                yield ["mix_by_heads"]
        yield ["mix_by_picks"]

    if rewriter.has("mix"):
        rewriter.everywhere(["product", "select"], "scale_mix")
    rewriter.apply(["mix"], options, last=True)


def products(rewriter: Rewriter, style: Style) -> None:
    option = ["product_by_means", style.slack] if style.slack else ["product_by_picks"]
    rewriter.apply(["prod"], lambda _: [option], last=True)


def whole_prefix(rewriter: Rewriter, style: Style) -> None:
    """In a loop over x[: j + 1], the last slice is all of x."""
    if style.causal and rewriter.has("mean", "top", "prod"):
        rewriter.everywhere(["product", "select"], "last_token")


def causal_picks(rewriter: Rewriter, style: Style) -> None:
    if style.causal and rewriter.has("pick"):
        rewriter.everywhere(["pick", "product", "select"], "early_picks")


def many_picks(rewriter: Rewriter, style: Style) -> None:
    """A head for each token takes many blocks. One large uniform head can carry them all."""
    program = rewriter.program
    picks = [(k, step) for k, step in enumerate(program.steps[: program.live]) if step.op == "pick"]
    counts = Counter(tuple(step.args[0].terms) for _, step in picks)
    many = {k: step.detail for k, step in picks if counts[tuple(step.args[0].terms)] > style.heads}
    by_heads = len(set(many.values())) / style.heads
    by_mean = 1 + len(many) / min(style.units, style.heads * style.head_size)
    if (
        style.attends
        and style.units > 4
        and not rewriter.region.varying
        and by_mean + 1 <= by_heads
    ):
        rewriter.apply(["pick"], lambda site: [["pick_by_mean"]] * (site.index in many))
