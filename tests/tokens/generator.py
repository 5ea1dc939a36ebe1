"""Seeded random programs on small numbers, written with either RASP module."""

import operator
import random

UNARY = (
    lambda x: x + 1,
    lambda x: 2 * x - 1,
    lambda x: x * x,
    lambda x: x > 0.6,
    lambda x: x == 1,
    lambda x: int(x) % 2,
    lambda x: 1,
    lambda x: 4 // round(x),  # undefined near 0
    lambda x: None if x > 1.6 else x,
    abs,
)
BINARY = (
    operator.add,
    operator.sub,
    operator.mul,
    max,
    lambda x, y: x < y + 0.01,
    lambda x, y: round(x + 2 * y + 0.01) % 3,
    lambda x, y: y,
)
PREDICATES = (
    lambda k, q: k == q - 1,
    lambda k, q: k > 0.6,
    lambda k, q: q > 0.6,
    lambda k, q: abs(k - q) < 1.1,
    lambda k, q: round(k + q + 0.01) % 2,
)


def random_program(rasp, seed, steps=5, tracr=False):
    """With ``tracr``, only what Tracr's interpreter has too."""
    rng = random.Random(seed)
    pool = [rasp.tokens, rasp.indices]

    def value():
        return pool[-1] if rng.random() < 0.5 else rng.choice(pool)

    def selector(depth=0):
        kind = rng.random()
        if depth > 1 or kind < 0.6:
            predicate = rng.choice([*rasp.Comparison, rasp.Comparison.EQ, *PREDICATES])
            return rasp.Select(rng.choice(pool), value(), predicate)
        if kind < 0.7:
            return ~selector(depth + 1)
        return rng.choice([operator.and_, operator.or_])(selector(depth + 1), selector(depth + 1))

    def gather(kind):
        return lambda: kind(selector(), value(), default=rng.choice([0, 0, 1, -2, None]))

    makers = [
        lambda: rasp.Map(rng.choice(UNARY), value()),
        lambda: rasp.SequenceMap(rng.choice(BINARY), value(), rng.choice(pool)),
        lambda: rasp.SequenceMap(rng.choice(BINARY), rng.choice(pool), value()),
        lambda: rasp.numerical(rasp.LinearSequenceMap(value(), rng.choice(pool), 0.5, -2)),
        lambda: rasp.SelectorWidth(selector()),
        lambda: rasp.numerical(gather(rasp.Aggregate)()),
        gather(rasp.Aggregate),
        *([] if tracr else map(gather, (rasp.First, rasp.Last))),
    ]
    for number in range(steps):
        sop = rng.choice(makers)()
        pool.append(sop.named(f"s{number}") if rng.random() < 0.4 else sop)
    return pool[-1]
