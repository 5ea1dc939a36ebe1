"""The rules: the only way to change a program.

A rule takes a `Site` and JSON parameters, checks its own side conditions, and returns a form that
equals the site's step on the whole region. Files name rules, so a rule never changes: add another.
"""

from collections.abc import Callable, Sequence
from functools import partial
from inspect import signature
from typing import Any

from epsformer.program.form import Form
from epsformer.program.region import Region
from epsformer.program.rewrite import Inapplicable, Site, sweep
from epsformer.program.rules import (
    attention,
    branches,
    causal,
    fusion,
    linear,
    meeting,
    powers,
    products,
    softmax,
    sorting,
    sums,
)
from epsformer.program.steps import Program

MAX_SWEEPS = 64

_RULES: tuple[Callable[..., Form], ...] = (
    attention.as_attention,
    *(branches.blend, branches.as_kink, branches.as_sign, branches.factor_branches),
    *(causal.early_picks, causal.last_token),
    *(fusion.fuse, fusion.regroup, fusion.distribute, fusion.split_logarithm),
    meeting.join_branches,
    *(linear.mix_by_picks, linear.mix_by_heads, linear.mix_by_diagonals, linear.scale_mix),
    *(linear.split_position, linear.pick_by_mean),
    *(powers.flip_power, powers.split_cube_root, powers.split_curve),
    *(products.product_by_picks, products.product_by_means),
    softmax.shift_scores,
    *(sorting.sort_by_network, sorting.sort_by_head),
    *(sums.unroll, sums.separate_sum, sums.factor_mean, sums.hold),
)
RULES = {rule.__name__: rule for rule in _RULES}

Call = Sequence[Any]
"""The index of a site, the name of a rule, and then its parameters."""


def replay(program: Program, region: Region, log: Sequence[Sequence[Call]]) -> Program:
    """The program after a sweep for each list of calls. Raises `Inapplicable` for a bad call."""
    if len(log) > MAX_SWEEPS:
        raise Inapplicable(f"there are at most {MAX_SWEEPS} sweeps")
    for calls in log:
        by_site = {call[0]: call[1:] for call in calls}
        sites = range(len(program.steps) + len(program.outputs))
        if len(by_site) < len(calls) or not all(index in sites for index in by_site):
            raise Inapplicable("each call names a step of its own")
        program = sweep(program, region, partial(_apply, by_site))
    return program


def _apply(by_site: dict[int, Call], site: Site) -> Form:
    if site.index not in by_site:
        return site.unchanged()
    name, *parameters = by_site[site.index]
    site.require(name in RULES, "the rule is one that this epsformer knows")
    try:
        signature(RULES[name]).bind(site, *parameters)
    except TypeError:
        raise Inapplicable(f"rule {name} takes {len(parameters)} parameters") from None
    try:
        return RULES[name](site, *parameters)
    except Inapplicable as condition:
        raise Inapplicable(f"{condition}, for rule {name} at step {site.index}") from None
