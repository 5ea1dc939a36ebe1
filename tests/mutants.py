"""Seeded ways to damage a model, for mutation tests of the checker.

A mutator takes a `ModelData` and a NumPy generator and returns a `Mutant`. Where the model has
exact weights those are changed, and the floats are kept as their roundings.
"""

from dataclasses import dataclass, replace

import numpy as np

from epsformer.formula.graph import Graph, Node
from epsformer.model.data import ModelData
from epsformer.model.exact import exact_weights, pack
from epsformer.model.weights import TENSOR_NAMES, Weights
from epsformer.numeric.rational import exact

FEED_FORWARD = ("w_1", "b_1", "w_2", "b_2")
ATTENTION = ("w_q", "b_q", "w_k", "w_v", "w_o")


@dataclass(frozen=True)
class Mutant:
    data: ModelData
    description: str
    block: int | None = None  # the first block that differs


def editable(data):
    """Field -> a copy of that tensor: rationals if the model has exact weights, else floats."""
    weights = exact_weights(data) or data.weights
    return {field: getattr(weights, field).copy() for field in TENSOR_NAMES}


def with_tensors(data, tensors):
    """The model with the edited ``tensors``."""
    if tensors["w_1"].dtype != object:
        return replace(data, weights=replace(data.weights, **tensors))
    weights, extras = pack(Weights(**tensors))
    return replace(data, weights=weights, extras={**data.extras, **extras})


def pick_block(data, rng):
    """A block of a random stage, so that short stages are hit as often as long ones."""
    stage = data.stages[rng.integers(len(data.stages))]
    return int(rng.integers(stage.start, stage.stop))


def change_weight(data, rng):
    """Scale, nudge, negate or clear one weight or bias; mostly one that is not zero."""
    tensors, block = editable(data), pick_block(data, rng)
    layers = np.flatnonzero(tensors["attn_block"] == block)
    parts = [(field, block) for field in FEED_FORWARD]
    parts += [(field, int(layer)) for layer in layers for field in ATTENTION]
    places = [(f, (i, *rest)) for f, i in parts for rest in np.ndindex(tensors[f].shape[1:])]
    used = [(field, place) for field, place in places if tensors[field][place]]
    choices = used if used and rng.random() < 0.8 else places
    field, place = choices[rng.integers(len(choices))]
    old = tensors[field][place]
    number = exact if tensors[field].dtype == object else float
    step = number(float(rng.choice([-1, 1])) * 2.0 ** -int(rng.integers(0, 22)))
    options = [old * (1 + step), old * (1 + step), old + step, -old, old * 0] if old else [step]
    tensors[field][place] = new = options[rng.integers(len(options))]
    description = f"{field}{list(place)}: {float(old)!r} -> {float(new)!r}"
    return Mutant(with_tensors(data, tensors), description, block)


def change_position(data, rng):
    """Nudge one entry of the positional encoding."""
    tensors = editable(data)
    place = tuple(int(rng.integers(size)) for size in tensors["pos"].shape)
    step = 2.0 ** -int(rng.integers(0, 12))
    tensors["pos"][place] += exact(step) if tensors["pos"].dtype == object else step
    return Mutant(with_tensors(data, tensors), f"pos{list(place)} += {step}")


def _reordered(data, order):
    tensors = editable(data)
    layer_of = {block: layer for layer, block in enumerate(tensors["attn_block"].tolist())}
    blocks = [new for new, old in enumerate(order) if old in layer_of]
    layers = np.array([layer_of[order[new]] for new in blocks], np.int64)
    tensors |= {field: tensors[field][order] for field in FEED_FORWARD}
    tensors |= {field: tensors[field][layers] for field in ATTENTION}
    return with_tensors(data, tensors | {"attn_block": np.array(blocks, np.int64)})


def swap_blocks(data, rng):
    """Exchange a block with the next one, or with any other."""
    first, depth = pick_block(data, rng), data.weights.depth
    second = (first + (1 if rng.random() < 0.6 else int(rng.integers(1, max(depth, 2))))) % depth
    order = list(range(depth))
    order[first], order[second] = second, first
    return Mutant(_reordered(data, order), f"swap {first} and {second}", min(first, second))


def drop_block(data, rng):
    """Remove a block. The stages and labels are renumbered; the claims are not."""
    block = pick_block(data, rng)
    shorter = _reordered(data, [b for b in range(data.weights.depth) if b != block])
    stages = [
        replace(s, start=s.start - (s.start > block), stop=s.stop - (s.stop > block))
        for s in data.stages
    ]
    labels = tuple(replace(a, after=a.after - (a.after > block)) for a in data.labels)
    shorter = replace(shorter, stages=tuple(s for s in stages if s.stop > s.start), labels=labels)
    return Mutant(shorter, f"drop {block}", block)


def blank_block(data, rng):
    """Make a block do nothing, keeping every block's number."""
    tensors, block = editable(data), pick_block(data, rng)
    tensors["w_2"][block] *= 0
    tensors["b_2"][block] *= 0
    tensors["w_o"][tensors["attn_block"] == block] *= 0
    return Mutant(with_tensors(data, tensors), f"blank {block}", block)


def change_score(data, rng):
    """Scale, negate, clear or add one weight of a query or a key."""
    tensors, field = editable(data), str(rng.choice(["w_q", "b_q", "w_k"]))
    used = np.argwhere(tensors[field])
    anywhere = tuple(rng.integers(tensors[field].shape))
    place = tuple(used[rng.integers(len(used))]) if len(used) and rng.random() < 0.7 else anywhere
    step = 2.0 ** -int(rng.integers(0, 22))
    old = tensors[field][place]
    tensors[field][place] = rng.choice([old * (1 + step), -old, 0]) if old else step
    block = int(tensors["attn_block"][place[0]])
    return Mutant(with_tensors(data, tensors), f"{field}{list(place)}", block)


def flip_mask(data, rng):
    """Add the causal mask or take it away, and mostly say so."""
    causal = not data.weights.causal
    problem = replace(data.problem, causal=causal) if rng.random() < 0.8 else data.problem
    return Mutant(
        replace(data, weights=replace(data.weights, causal=causal), problem=problem), "mask"
    )


def lower_bound(data, rng):
    """Claim a smaller bound, with terms that still add up to it."""
    factor, old = float(rng.choice([0.9, 0.5, 0.1, 1e-3])), data.certificate
    terms = {name: share * factor for name, share in old.terms.items()}
    certificate = replace(old, bound=old.bound * factor, terms=terms)
    return Mutant(replace(data, certificate=certificate), f"bound times {factor}")


def widen_domain(data, rng):
    """Move one side of the box outward."""
    problem, share = data.problem, 2.0 ** -int(rng.integers(0, 8))
    step = (problem.hi - problem.lo) * share
    side = {"lo": problem.lo - step} if rng.random() < 0.5 else {"hi": problem.hi + step}
    return Mutant(replace(data, problem=replace(problem, **side)), f"widen {[*side]} by {share}")


def change_formula(data, rng):
    """Scale the function's result, or add a constant to it."""
    nodes = data.problem.graph.nodes
    step = float(rng.choice([-1, 1])) * 2.0 ** -int(rng.integers(0, 6))
    op, value = ("add", step) if rng.random() < 0.5 else ("mul", 1 + step)
    constant = Node("const", (), nodes[-1].shape, value=np.full(nodes[-1].shape, value))
    result = Node(op, (len(nodes) - 1, len(nodes)), nodes[-1].shape)
    problem = replace(data.problem, graph=Graph((*nodes, constant, result)), formula=None)
    return Mutant(replace(data, problem=problem), f"formula {op} {value}")


def falsify_claim(data, rng):
    """Change one number or one character somewhere in the claims, or remove an entry."""
    path = []

    def damaged(value):
        if isinstance(value, dict | list | tuple) and value:
            copy = dict(value) if isinstance(value, dict) else list(value)
            key = (list(copy) if isinstance(copy, dict) else range(len(copy)))[
                rng.integers(len(copy))
            ]
            path.append(key)
            if rng.random() < 0.05:
                del copy[key]
            else:
                copy[key] = damaged(copy[key])
            return copy
        if isinstance(value, bool):
            return not value
        if isinstance(value, int):
            return value + int(rng.choice([-1, 1]))
        if isinstance(value, float):
            return value * float(rng.choice([0, 0.5, 0.999, 2, -1])) if value else 0.125
        if isinstance(value, str) and value:
            at = int(rng.integers(min(len(value), 4)))
            return value[:at] + ("1" if value[at] != "1" else "2") + value[at + 1 :]
        return 0

    return Mutant(replace(data, claims=damaged(dict(data.claims))), f"claim {path}")


WEIGHT_MUTATORS = (change_weight, change_position, swap_blocks, drop_block, blank_block)
STATEMENT_MUTATORS = (lower_bound, widen_domain, change_formula, falsify_claim)
