"""Named programs, at sizes small enough to try every sequence."""

from dataclasses import dataclass

import epsformer
from epsformer import rasp
from epsformer.rasp import Aggregate, First, Last, Select, SelectorWidth, indices, library, tokens

EQ, LT, LEQ, GT, NEQ, TRUE = (rasp.Comparison[c] for c in ("EQ", "LT", "LEQ", "GT", "NEQ", "TRUE"))
SAME, EARLIER = Select(tokens, tokens, EQ), Select(indices, indices, LT)
SHARE = library.fraction(tokens == "a")
MEAN = rasp.numerical(Aggregate(Select(indices, indices, LEQ), tokens, 0))


@dataclass(frozen=True)
class Case:
    program: rasp.SOp
    vocab: object = "abc"
    tokens: int = 4
    causal: bool = False
    doubts: int = 0

    def compile(self, **options):
        sizes = {"vocab": self.vocab, "tokens": self.tokens, "causal": self.causal}
        return epsformer.compile(self.program, **sizes | options)


CASES = {
    "tokens": Case(tokens),
    "indices": Case(rasp.numerical(indices)),
    "one token": Case(library.reverse(), "a", 1),
    "constant": Case(rasp.Full("x").named("always")),
    "length": Case(library.length()),
    "reverse": Case(library.reverse()),
    "histogram": Case(library.histogram()),
    "running histogram": Case(library.histogram(), causal=True),
    "sort": Case(library.sort()),
    "sort by frequency": Case(library.sort(tokens, -library.histogram())),
    "shift": Case(library.shift(-2)),
    "fraction": Case(SHARE),
    "pattern": Case(library.detect("aba"), "ab", 6, True),
    "dyck": Case(library.dyck(), "()[]", 4),
    "causal dyck": Case(library.dyck(["()"]), "()x", 5, True),
    "induction": Case(library.induction("a"), "abc", 5, True),
    "adder": Case(library.adder(1), "09+=", 5, True),
    "and": Case(SelectorWidth(SAME & EARLIER)),
    "or": Case(SelectorWidth(SAME | EARLIER)),
    "not": Case(First(~(SAME & EARLIER) & Select(indices, indices, GT), tokens, "none")),
    "nothing selected": Case(Last(Select(tokens, tokens, rasp.Comparison.FALSE), tokens, 7)),
    "last other": Case(Last(Select(tokens, tokens, NEQ), indices, -1), causal=True),
    "tuples": Case(rasp.SequenceMap(lambda t, i: (t, i % 2), tokens, indices)),
    "words": Case(library.shift(1, default="end"), ["one", "two", "end"], causal=True),
    "mean of any numbers": Case(MEAN, [-1.7, 0.1, 1 / 3, 25]),
    "mean with a default": Case(rasp.numerical(Aggregate(EARLIER, tokens, 9.5)), [1, 2, 4]),
    "mean of means": Case(library.fraction(SHARE).named("again")),
    "difference of means": Case(
        rasp.numerical(rasp.LinearSequenceMap(SHARE, library.fraction(tokens == "b"), 2, -1))
    ),
    "selector on a mean": Case(SelectorWidth(Select(SHARE, SHARE, LT))),
    "product of means": Case(rasp.numerical(MEAN * library.fraction(tokens == 2)), [1, 2, 4]),
    "mean against token": Case(tokens > MEAN, [1, 2, 4]),
    "close floats by origin": Case(tokens + library.shift(1, default=0), [0, 0.1, 0.2, 0.3], 3),
    "mixed aggregate": Case(Aggregate(EARLIER, tokens, "c").named("before"), doubts=1),
    "partial map": Case(rasp.Map(lambda x: 6 // x, tokens - indices), [0, 1, 2], doubts=1),
    "mean of nothing": Case(
        rasp.numerical(Aggregate(Select(indices, tokens, LEQ), indices)), [-1, 0, 2], doubts=1
    ),
}
