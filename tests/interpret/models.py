"""The gallery's models that have a circuit, and inputs for them."""

import functools

import epsformer
from epsformer.cli.gallery import GALLERY, Source
from epsformer.rasp import library

TOKENS = list(library.gallery())
NUMBERS = [
    name
    for name, demo in GALLERY.items()
    if demo.method == "auto" and isinstance(demo.f, str | Source) and name not in TOKENS
]


@functools.cache
def gallery(name, **changes):
    if name in TOKENS:
        example = library.gallery()[name]
        request = {"vocab": example.vocab, "tokens": example.tokens, "causal": example.causal}
        return epsformer.compile(example.program, **request | changes)
    demo = GALLERY[name]
    f = demo.f
    if isinstance(f, Source):
        exec(f.text, scope := {})
        f = scope[f.name]
    keys = ("tokens", "features", "domain", "eps", "architecture")
    return epsformer.compile(f, **{key: getattr(demo, key) for key in keys} | changes)


@functools.cache
def formula(f, architecture="narrow", **changes):
    request = {"tokens": 4, "domain": (-1, 1), "eps": 1e-4, "architecture": architecture}
    return epsformer.compile(f, **request | changes)


def inputs(model, rng, count):
    """Numbers (count, n, d), or ids with the start token first."""
    problem = model.data.problem
    if model.vocab is None:
        return rng.uniform(problem.lo, problem.hi, (count, *problem.lo.shape))
    ids = rng.integers(len(model.vocab), size=(count, model.tokens + 1))
    if model.vocab == tuple("()[]"):  # few random ones are ever balanced
        for row in ids[: count // 2 * 2 : 2]:
            waiting = []
            for place in range(1, len(row)):
                closing = waiting and rng.random() < 0.6
                row[place] = waiting.pop() + 1 if closing else 2 * rng.integers(2)
                waiting += [] if closing else [row[place]]
    ids[:, 0] = len(model.vocab)
    return ids
